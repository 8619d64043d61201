"""Lustre file systems, the client's software, and LNet."""

from typing import Annotated, Literal

from motley.model import values as v
from motley.model.keys.lnet import GlobalName, Setting, Tunables
from motley.model.keys.section import Section

InstallName = Literal["packages", "dkms", "source", "none"]


class LustreSoftware(Section):
    version: v.Version | None = None
    """Like 2.17.0."""
    install: Annotated[InstallName, v.OneOf(InstallName)] | None = None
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
    """Mount options. nosuid and nodev are added, unless they have `suid` or `dev`."""


class Lustre(LustreSoftware):
    version: v.Version
    """Like 2.17.0. Also the servers', unless their group states another."""
    filesystems: dict[v.FilesystemName, LustreFilesystem] = {}
    """By file system name, or like tank/projects to mount only that subdirectory."""
    tunables: dict[v.LnetName, Tunables] = {}
    """By LNet, for all of its hosts. On 2.17, the LNets of one host share some of o2ib's."""
    settings: dict[Annotated[GlobalName, v.OneOf(GlobalName)], Setting] = {}
    """LNet's global settings, like `discovery: 0`."""
