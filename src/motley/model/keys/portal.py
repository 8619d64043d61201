"""The web portal."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from motley.model import values as v
from motley.model.keys.job_templates import JobTemplate, TemplateName
from motley.model.keys.section import Section
from motley.model.keys.sign_in import SignIn
from motley.model.keys.software import by_name

Folder = Annotated[
    str, v.matching(r"(/(?!\.\.?(/|$))([\w.+@-]|\{user\})+)+/?", "a folder", "write it like /scratch/{user}")
]
Page = Annotated[str, v.matching(r"(?!/)[!-~]{0,1000}", "a page", "write it like lab, without a first /")]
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


class App(Section):
    needs_value = ("partitions",)

    title: v.Text = ""
    """The name that users see. Default: its key."""
    command: v.Text = ""
    """A shell command that serves HTTP on the Unix socket $MOTLEY_APP_SOCKET."""
    modules: v.Words[ModuleName] = ()
    """Modules to load before `command`."""
    page: Page = ""
    """The page to open first, like lab."""
    full_path: bool = False
    """True: it serves below the path $MOTLEY_APP_PATH. Else it serves /, and its links are relative."""
    partitions: v.Words[v.PartitionName] = ()
    """The partitions that it may run in; the first is the default. Default: all."""
    idle: v.Duration = 3600
    """It ends once it has been idle for so long, or never with unlimited. Default: 1h."""


class Portal(Section):
    port: v.Port = 443
    """The HTTPS port."""
    certificate: v.HostPath | None = None
    """The TLS certificate and its chain, on the host. Default: self-signed, so browsers warn."""
    key: v.HostPath | None = None
    """The file of the certificate's key, on the host."""
    sign_in: SignIn = SignIn()
    """Passwords, one-time codes and single sign-on."""
    folders: v.Words[Folder] = ()
    """Folders that users may browse besides their homes. `{user}` stands for the user's name."""
    max_upload: v.Size = 1024
    """The largest upload. Default: 1G."""
    desktops: dict[v.Name, Desktop] = {}
    """Graphical applications, by the name that users see."""
    apps: Annotated[
        dict[v.Name, App],
        BeforeValidator(by_name),
        Field(json_schema_extra={"type": ["object", "array", "string"]}),
    ] = {}
    """Web applications, by name. jupyterlab, terminal and code-server need no keys."""
    apps_port: v.Port = 446
    """The HTTPS port of `apps`. On a port of their own, their pages cannot act on the portal."""
    templates: dict[TemplateName, JobTemplate] = {}
    """Forms that users can start a job from, by the name that they see."""
    rest: bool = False
    """True: slurmrestd is served at the same address, to users with a token. Needs `access.tokens`."""
    uid: v.Id = 64033
    """The uid and gid of motley-portal, the user that runs the web process."""
