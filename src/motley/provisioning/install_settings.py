"""What a kickstart, preseed or autoinstall file says of one host."""

import functools
from dataclasses import dataclass
from ipaddress import IPv4Interface
from pathlib import Path
from typing import get_args

from motley.model.errors import BadInput
from motley.model.keys.provisioning import REST, Install, Provisioning
from motley.model.site import Host, Site
from motley.model.systems import System, distribution
from motley.model.units import Arch
from motley.transport.host_keys import identity_files

FAMILIES = {"debian": "preseed", "ubuntu": "autoinstall"}


@dataclass(frozen=True)
class Blank:
    site: Site
    host: Host

    @property
    def install(self) -> Install:
        return self.host.profile.settings.install

    @property
    def network(self) -> Provisioning:
        return self.site.description.provisioning or Provisioning()

    @property
    def system(self) -> System:
        return self.install.os or self.host.profile.os

    @property
    def family(self) -> str:
        return FAMILIES.get(distribution(self.system), "kickstart")

    @property
    def architectures(self) -> tuple[Arch, ...]:
        """Where the site leaves it to `discover`, the machine chooses as it boots."""
        profile = self.host.profile
        is_known = profile.settings.arch and (profile.machine or "arch" not in profile.unstated)
        return (profile.settings.arch,) if is_known and profile.settings.arch else get_args(Arch)

    @property
    def mac(self) -> str:
        return self.site.macs.get(self.host.name, "")

    @property
    def address(self) -> IPv4Interface | None:
        if not (ip := self.host.addresses.get(name := self.site.install_network or "")):
            return None
        return IPv4Interface((ip, self.site.description.networks[name].subnet.prefixlen))

    @property
    def server(self) -> str:
        assert self.site.provisioner
        return f"{self.site.provisioner.addresses[self.site.install_network or '']}:{self.network.port}"

    @property
    def layout(self) -> list[tuple[str, int]]:
        """What takes the rest comes last."""
        return sorted(self.install.layout.items(), key=lambda item: item[1] == REST)

    @property
    def user(self) -> str:
        return self.site.description.ssh.user

    @property
    def uid(self) -> int | None:
        declared = self.site.description.users.local.get(self.user)
        return declared.uid if declared else None

    @property
    def home(self) -> str:
        """Not under /home, where a share would hide the keys."""
        return "/root" if self.user == "root" else f"/var/home/{self.user}"

    @property
    def keys(self) -> tuple[str, ...]:
        return self.install.keys or _offered_keys(self.site, self.host.profile.group_name)


@functools.lru_cache(maxsize=256)
def _offered_keys(site: Site, group: str) -> tuple[str, ...]:
    ssh = site.description.ssh
    if ssh.key:
        private = [site.path(ssh.key)]
    else:
        host = next(host for host in site.hosts.values() if host.profile.group_name == group)
        config = site.path(ssh.config) if ssh.config else None
        private = identity_files(config, str(site.address(host) or host.name))
    public = [Path(f"{file}.pub") for file in private]
    if not (keys := [" ".join(file.read_text().split()[:2]) for file in public if file.is_file()]):
        raise BadInput("no public SSH key was found for the new machines; give it as `install.keys`")
    return tuple(keys)
