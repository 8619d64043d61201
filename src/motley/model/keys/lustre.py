"""Lustre file systems, and the client's software."""

from typing import Literal

from motley.model import values as v
from motley.model.keys.lnet import GlobalName, Setting, Tunables
from motley.model.keys.section import Section

InstallName = Literal["packages", "dkms", "source", "none"]


class LustreSoftware(Section):
    version: v.Version | None = None
    """Lustre's version, like 2.17.0."""
    install: v.Choice[InstallName] | None = None
    """packages, dkms, source, or none where the site installs it. Default: source if given, else packages."""
    source: v.Text | None = None
    """A source archive: a file on the admin's machine, or a URL that it can reach."""
    sha256: v.Sha256 | None = None
    """The archive's checksum."""
    configure: v.Several[v.ConfigureOption] = ()
    """Further options for the archive's configure."""

    @property
    def method(self) -> InstallName:
        return self.install or ("source" if self.source else "packages")

    @property
    def release(self) -> tuple[int, int]:
        return major_minor(self.version or "0.0")


def major_minor(version: str) -> tuple[int, int]:
    major, minor, *_ = version.replace("-", ".").replace("_", ".").replace("+", ".").split(".")
    return int(major), int(minor)


class LustreFilesystem(Section):
    servers: v.Words[v.Name]
    """Groups that serve it."""
    mgs: v.Hosts
    """The MGS, then its failover hosts."""
    mount: v.HostPath
    """Where it is mounted."""
    clients: v.Words[v.Name] = ()
    """Groups that mount it."""
    options: v.Options = "flock"
    """Mount options. nosuid and nodev are added, unless the options include `suid` or `dev`."""
    user_scratch: bool = False
    """True: each user gets a private folder in it, named after them, and `$SCRATCH` points there."""


class Lustre(LustreSoftware):
    version: v.Version
    """Lustre's version, like 2.17.0. Servers are taken to run it too, unless their group states another."""
    filesystems: dict[v.FilesystemName, LustreFilesystem] = {}
    """By file system name, or like tank/projects to mount only that subdirectory."""
    tunables: dict[v.LnetName, Tunables] = {}
    """Tunables by LNet, for all its hosts. On Lustre 2.17, a host's o2ib LNets share some of them."""
    settings: dict[v.Choice[GlobalName], Setting] = {}
    """LNet's global settings, like `discovery: 0`."""
