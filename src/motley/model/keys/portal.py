"""The web portal."""

from typing import Annotated

from motley.model import values as v
from motley.model.keys.section import Section

Folder = Annotated[
    str, v.matching(r"(/(?!\.\.?(/|$))([\w.+@-]|\{user\})+)+/?", "a folder", "write it like /scratch/{user}")
]
ModuleName = Annotated[str, v.matching(r"\w[\w.+/-]*", "a module", "write it like paraview/5.13")]


class Desktop(Section):
    command: v.Text
    """A shell command that opens the application."""
    partition: v.Name
    """The partition that it runs in. Those nodes get TigerVNC."""
    packages: v.Words[v.Package] = ()
    """Packages that those nodes need for it."""
    modules: v.Words[ModuleName] = ()
    """Modules to load before `command`."""


class Portal(Section):
    port: v.Port = 443
    """The HTTPS port."""
    certificate: v.HostPath | None = None
    """The TLS certificate and its chain, on the host. Default: self-signed, so browsers warn."""
    key: v.HostPath | None = None
    """The file of the certificate's key, on the host."""
    folders: v.Words[Folder] = ()
    """Folders that users may browse besides their homes. `{user}` stands for the user's name."""
    max_upload: v.Size = 1024
    """The largest upload. Default: 1G."""
    desktops: dict[v.Name, Desktop] = {}
    """Graphical applications, by the name that users see."""
    rest: bool = False
    """True: slurmrestd is served at the same address, to users with a token. Needs `access.tokens`."""
    uid: v.Id = 64033
    """The uid and gid of motley-portal, the user that runs the web process."""
