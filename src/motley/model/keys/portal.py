"""The web portal."""

from typing import Annotated

from motley.model import values as v
from motley.model.keys.section import Section

Folder = Annotated[
    str,
    v.matching(r"(/(?!\.\.?(/|$))([\w.+@-]|\{user\})+)+/?", "a folder", "write it like /scratch/{user}"),
    v.STRING,
]
ModuleName = Annotated[str, v.matching(r"\w[\w.+/-]*", "a module", "write it like paraview/5.13"), v.STRING]


class Desktop(Section):
    command: v.Text
    """A shell command that opens the application."""
    partition: v.Name
    """Where it runs. Those nodes get TigerVNC."""
    packages: v.Words[v.Package] = ()
    """What those nodes need for it."""
    modules: v.Words[ModuleName] = ()
    """Loaded before it."""


class Portal(Section):
    port: v.Port = 443
    """For HTTPS."""
    certificate: v.HostPath | None = None
    """Its file on the host, with the chain. Default: a self-signed one, of which browsers warn."""
    key: v.HostPath | None = None
    """The file of the certificate's key, on the host."""
    folders: v.Words[Folder] = ()
    """What users may browse beside their homes. `{user}` stands for their name."""
    max_upload: v.Size = 1024
    """The most in one upload. Default: 1G."""
    desktops: dict[v.Name, Desktop] = {}
    """Graphical applications, by the name that users see."""
    rest: bool = False
    """True: slurmrestd answers at the same address, to those with a token. Needs `access.tokens`."""
    uid: v.Id = 64033
    """The uid and gid of motley-portal, who runs the web process."""
