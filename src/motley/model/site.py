"""A checked site, with every host resolved."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Address
from pathlib import Path

from motley.grouping import grouped
from motley.model.description import Description, Group, Override
from motley.model.discovered import HostAddresses, Machine, NodeTypes
from motley.model.errors import BadInput, BadValue, Diagnostic, KeyPath, Place, nearest, parse_flag
from motley.model.folders import is_within
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.keys.backups import Backup
from motley.model.keys.lustre import LustreFilesystem
from motley.model.keys.networks import Network, Switch
from motley.model.keys.repositories import Mirrors, Repository
from motley.model.keys.shares import Share
from motley.model.keys.software import Application
from motley.model.lustre_shares import LustreSource, lustre_source
from motley.model.macs import by_host
from motley.model.slurm_keys import NEWEST_KNOWN
from motley.model.slurm_values import listed, stated_value
from motley.model.systems import RELEASES, System, distribution, uses_rpm
from motley.model.units import LIVE_RECONFIGURE, Arch, SlurmVersion

SITE_FILE = "cluster.yml"
LAB_SSH_CONFIG = "/var/lib/motley-lab/ssh_config"
SLURM_ROLES = frozenset({"controller", "login", "compute"})


@dataclass(frozen=True, eq=False)
class Profile:
    """The settings that hosts of one type share: their group's keys, merged with hardware and overrides."""

    group_name: str
    group: Group
    settings: Override
    os: System
    # Where each key was last set, for messages.
    origins: Mapping[str, KeyPath]
    # The hardware that `discover` stored for these hosts, and the name of its node type.
    machine: Machine | None = None
    measured_type: str = ""
    # The keys of `settings` that cluster.yml left to `discover`.
    unstated: frozenset[str] = frozenset()

    @property
    def hardware_name(self) -> str:
        return self.settings.hardware or (self.measured_type if "cpu" in self.unstated else "")

    @property
    def node_type(self) -> str:
        return self.hardware_name or self.group_name

    @property
    def kernel(self) -> str:
        """The kernel that the site pins or states; empty if it does neither."""
        return self.settings.pinned_kernel or self.settings.kernel or ""

    @property
    def has_nvidia_gpus(self) -> bool:
        """Includes GPUs that have no driver yet."""
        if self.settings.gpus is None:
            return bool(self.machine and self.machine.unread_gpus)
        return any(gpu.is_nvidia for gpu in self.settings.gpus)

    @property
    def has_amd_gpus(self) -> bool:
        return any(gpu.vendor == "amd" for gpu in self.settings.gpus or ())

    @property
    def has_fabric_manager(self) -> bool:
        """By the site's files. A host with NVSwitch also gets Fabric Manager before it is discovered."""
        stated = self.settings.nvidia.fabric_manager
        return bool(self.machine and self.machine.nvswitch) if stated is None else stated

    def features(self, description: Description) -> list[str]:
        """The node's Slurm features."""
        networks = (description.networks.get(name) for name in self.group.network_of.values())
        fabrics = [network.kind for network in networks if network and network.is_fabric]
        gpu_types = [gpu.type for gpu in self.settings.gpus or ()]
        passed = listed(stated_value(self.settings.slurm, "Features"))
        derived = [self.settings.arch, self.hardware_name, *fabrics, *gpu_types]
        return [feature for feature in dict.fromkeys([*derived, *self.settings.features, *passed]) if feature]

    def has(self, role: str) -> bool:
        return role in self.group.roles

    @property
    def uses_slurm(self) -> bool:
        return not SLURM_ROLES.isdisjoint(self.group.roles)

    @property
    def runs_software(self) -> bool:
        return self.has("login") or self.has("compute")

    @property
    def is_in_service(self) -> bool:
        """Whether Motley connects to it."""
        return self.group.managed and not self.settings.offline

    def mounts(self, share: Share) -> bool:
        return self.uses_slurm if share.clients is None else self.group_name in share.clients


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    profile: Profile
    # By interface. The first interface on each network has that network's name.
    addresses: Mapping[str, IPv4Address]
    # This node's own value of each per-node key of slurm.conf, like NodeAddr.
    slurm: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Site:
    folder: Path
    description: Description
    hosts: Mapping[str, Host]
    # The compute nodes of each partition.
    partitions: Mapping[str, tuple[str, ...]]
    place_of: Callable[[KeyPath], Place]
    # The switches that `discover` stored, by network.
    discovered: Mapping[str, Mapping[str, Switch]] = field(default_factory=dict)
    # The node types that `discover` stored, by name.
    node_types: NodeTypes = field(default_factory=dict)
    # What `provision` stored, by host.
    stored_addresses: Mapping[str, HostAddresses] = field(default_factory=dict)
    # True when loaded for `discover`: hardware that is not known has a placeholder.
    is_sketch: bool = False
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def file(self) -> Path:
        return self.folder / SITE_FILE

    @property
    def files(self) -> list[Path]:
        """cluster.yml, and those that it includes."""
        return [self.file, *map(self.path, self.description.include)]

    def path(self, written: str) -> Path:
        """A file that the description names."""
        return self.folder / os.path.expanduser(written)

    @property
    def network(self) -> str | None:
        return self.description.network or next(iter(self.description.networks), None)

    def address(self, host: Host) -> IPv4Address | None:
        return host.addresses.get(self.network or "")

    def fabrics_of(self, profile: Profile) -> dict[str, Network]:
        """The InfiniBand and Omni-Path networks of these hosts, by interface."""
        networks = self.description.networks
        on = {key: networks[name] for key, name in profile.group.network_of.items() if name in networks}
        return {key: network for key, network in on.items() if network.is_fabric}

    def link_of(self, group: Group, key: str) -> str | None:
        """The device that has the interface's address."""
        device, network = group.interfaces[key].device, self.description.networks.get(group.network_of[key])
        return f"{device}.{network.vlan}" if device and network and network.vlan else device

    def ethernet_of(self, group: Group) -> list[str]:
        """The Ethernet interfaces that Motley sets up: all on a device with a bond, a VLAN or a gateway."""
        networks = self.description.networks
        able = {
            key: (group.interfaces[key], network)
            for key, name in group.network_of.items()
            if (network := networks.get(name)) and network.managed and not network.is_fabric
        }
        ours = {
            each.device for each, network in able.values() if each.bond or network.vlan or network.gateway
        }
        return [key for key, (each, _) in able.items() if each.device and each.device in ours]

    @property
    def filesystems(self) -> Mapping[str, LustreFilesystem]:
        return self.description.lustre.filesystems if self.description.lustre else {}

    def filesystems_of(self, profile: Profile) -> dict[str, LustreFilesystem]:
        """The Lustre file systems that these hosts mount."""
        return {name: each for name, each in self.filesystems.items() if profile.group_name in each.clients}

    @property
    def scratch_path(self) -> str:
        """The folder that holds the users' scratch folders; empty if they have none."""
        shares = [each.path for each in self.description.shares.values() if each.user_scratch]
        return next(
            iter(shares + [each.mount for each in self.filesystems.values() if each.user_scratch]), ""
        )

    def has_scratch(self, profile: Profile) -> bool:
        has_share = any(
            each.user_scratch and profile.mounts(each) for each in self.description.shares.values()
        )
        return has_share or any(each.user_scratch for each in self.filesystems_of(profile).values())

    def lustre_shares_of(self, profile: Profile) -> list[tuple[Share, LustreSource]]:
        """The entries of `shares` that these hosts mount through Lustre."""
        shares = self.description.shares.values()
        mounted = (each for each in shares if each.type == "lustre" and profile.mounts(each))
        return [(share, source) for share in mounted if (source := lustre_source(share.source or ""))]

    @cached_property
    def shares(self) -> list[Share]:
        """A Lustre file system counts as a share that the site serves itself."""
        lustre = (
            Share.model_construct(path=each.mount, type="lustre", options=each.options, clients=each.clients)
            for each in self.filesystems.values()
        )
        return [*self.description.shares.values(), *lustre]

    def share_holding(self, path: str, host: Host | None = None) -> Share | None:
        """The innermost share that contains the path. With `host`, of those that it mounts or serves."""
        shares = (
            each for each in self.shares if not host or host.profile.mounts(each) or each.server == host.name
        )
        holding = [share for share in shares if is_within(path, share.path)]
        return max(holding, key=lambda share: len(share.path), default=None)

    def names_of(self, host: Host) -> set[str]:
        """The host's names and addresses in lower case, without those of its BMC."""
        names, network_of = self.description.names, host.profile.group.network_of
        bmc_network = host.profile.settings.bmc.network
        own = {key: address for key, address in host.addresses.items() if network_of[key] != bmc_network}
        short = {host.name, *(f"{host.name}-{key}" for key in own)}
        full = {f"{name}.{names.domain}" for name in short if names.domain}
        extra = {name for name, address in names.extra.items() if address in own.values()}
        return {str(name).lower() for name in (*short, *full, *extra, *own.values())}

    def runs_lnet(self, profile: Profile) -> bool:
        if not (profile.group.lnets and self.description.lustre):
            return False
        is_client = bool(self.filesystems_of(profile) or self.lustre_shares_of(profile))
        return is_client or profile.has("lnet_router") or profile.has("lustre_server")

    @cached_property
    def profiles(self) -> Mapping[Profile, list[Host]]:
        return grouped(self.hosts.values(), lambda host: host.profile)

    def with_role(self, role: str) -> list[Host]:
        return [host for host in self.hosts.values() if host.profile.has(role)]

    @cached_property
    def controllers(self) -> list[Host]:
        """The primary first."""
        return self.with_role("controller")

    @property
    def serving_controller(self) -> Host:
        """The first controller that is in service, or else the primary."""
        in_service = (host for host in self.controllers if host.profile.is_in_service)
        return next(in_service, self.controllers[0])

    @cached_property
    def database_host(self) -> Host | None:
        """Where slurmdbd runs; without one there is no accounting."""
        return next(iter(self.with_role("database")), None)

    @property
    def backups(self) -> Backup | None:
        """Backups are on by default, unless a host's OS does not package `age`, which encrypts them."""
        backup, hosts = self.description.backup, filter(None, (*self.controllers, self.database_host))
        lacks_age = any("age" in RELEASES[host.profile.os].lacks for host in hosts)
        is_stated = "backup" in self.description.model_fields_set
        return backup if backup.managed and (is_stated or not lacks_age) else None

    @property
    def only_with_job(self) -> bool:
        stated = self.description.access.only_with_job
        return bool(self.description.users.ad) if stated is None else stated

    def takes_logins(self, profile: Profile) -> bool:
        """Whether users log in to these hosts to submit their jobs."""
        return profile.has("login") or (profile.has("controller") and not self.with_role("login"))

    def has_private_tmp(self, profile: Profile) -> bool:
        is_on = self.description.scheduler.private_tmp and profile.settings.private_tmp is not False
        return is_on and profile.has("compute")

    @cached_property
    def alerts_host(self) -> Host | None:
        """By default the least busy server that is not a controller, so that it outlives one."""
        if not (alerts := self.description.alerts) or not alerts.managed:
            return None
        if alerts.host:
            return self.hosts.get(alerts.host)
        able = (hosts[0] for profile, hosts in self.profiles.items() if profile.is_in_service)
        return min(able, key=_unfitness_for_alerts, default=None)

    @cached_property
    def alerts_watcher(self) -> Host | None:
        """The host that reports the death of the one above."""
        others = (
            host for hosts in self.profiles.values() for host in hosts[:2] if host is not self.alerts_host
        )
        able = (host for host in others if host.profile.is_in_service and self.alerts_host)
        return min(
            able,
            key=lambda host: (not host.profile.has("controller"), _unfitness_for_alerts(host)),
            default=None,
        )

    @property
    def exports_metrics(self) -> bool:
        """For Prometheus."""
        return self.description.monitoring.prometheus or self.description.alerts is not None

    @cached_property
    def provisioner(self) -> Host | None:
        able = (*self.with_role("provisioner"), *self.controllers) if self.description.provisioning else ()
        return next(iter(able), None)

    @property
    def install_network(self) -> str | None:
        return (self.description.provisioning and self.description.provisioning.network) or self.network

    @cached_property
    def macs(self) -> Mapping[str, str]:
        """By host: its MAC address on the install network."""
        found = {name: each.mac for name, each in self.stored_addresses.items() if each.mac}
        for group in self.description.groups.values():
            if (interface := group.interfaces.get(self.install_network or "")) and interface.mac:
                # `check` reports it.
                with suppress(BadValue):
                    found |= by_host(list(dict.fromkeys(group.hosts)), interface.mac)
        return {name: mac for name, mac in found.items() if name in self.hosts}

    @cached_property
    def architectures(self) -> list[Arch]:
        """The architectures of the compute nodes."""
        stated = (profile.settings.arch for profile in self.profiles if profile.has("compute"))
        return [arch for arch in dict.fromkeys(stated) if arch]

    def arch(self, profile: Profile) -> Arch | None:
        """Jobs follow their submit host's architecture, so in a mixed cluster it defaults to x86_64."""
        is_needed = profile.uses_slurm and len(self.architectures) > 1
        return profile.settings.arch or ("x86_64" if is_needed else None)

    def image_architectures(self, application: Application) -> list[Arch]:
        """The architectures of compute and login nodes that the application can be built for."""
        logins = (self.arch(profile) for profile in self.profiles if profile.has("login"))
        supplied = {each.arch for each in (*application.sif, *application.archive)} or {None}
        return [
            arch
            for arch in dict.fromkeys((*self.architectures, *filter(None, logins)))
            if arch in (application.architectures or (arch,)) and supplied & {arch, None}
        ]

    def takes_cuda_build(self, application: Application, arch: Arch) -> bool:
        """All nodes of an architecture share one image, so that a user's packages fit them all."""
        has_gpus = any(each.has_nvidia_gpus and each.settings.arch == arch for each in self.profiles)
        return has_gpus and application.cuda is not None and arch in application.cuda.architectures

    @property
    def slurm_version(self) -> SlurmVersion:
        system = self.controllers[0].profile.os if self.controllers else self.description.os
        # Where the system has none, `check` asks for a version.
        return self.description.scheduler.version or RELEASES[system].slurm or NEWEST_KNOWN

    def slurm_setting(self, key: str, default: str = "") -> str:
        """The value under the site's `slurm`, in any letter case of the key."""
        return stated_value(self.description.slurm, key, default)

    @property
    def takes_dynamic_nodes(self) -> bool:
        """Whether nodes that are not in slurm.conf may register."""
        return self.description.has_dynamic_nodes

    @property
    def reaches_only_the_lab(self) -> bool:
        return self.description.ssh.config == LAB_SSH_CONFIG

    def runs_slurm_packages(self, profile: Profile) -> bool:
        runs_database = profile.has("database") and self.description.accounting.managed
        is_ours = self.description.scheduler.install and profile.group.managed
        return is_ours and (profile.uses_slurm or runs_database)

    def mirrors(self, system: System) -> Mirrors:
        repositories = self.description.repositories
        is_alike = distribution(system) == distribution(self.description.os)
        return repositories.by_os.get(system, repositories if is_alike else Mirrors())

    def extra_sources(self, system: System, arch: Arch | None) -> dict[str, Repository]:
        is_alike = uses_rpm(system) == uses_rpm(self.description.os)
        return {
            name: each
            for name, each in self.description.repositories.extra.items()
            if (system in each.os if each.os else is_alike) and each.arch in (None, arch or "x86_64")
        }

    @property
    def is_configless(self) -> bool:
        stated = self.description.scheduler.configless
        return self.slurm_version >= LIVE_RECONFIGURE if stated is None else stated

    @property
    def default_partition(self) -> str | None:
        partitions = self.description.partitions
        said = {name: each.default for name, each in partitions.items() if "default" in each.model_fields_set}
        able = (*filter(said.get, said), *(name for name in self.partitions if name not in said))
        return next(iter(able), None) if self.description.scheduler.default_partition else None

    def nodes_of(self, names: Iterable[str]) -> list[str]:
        """The compute nodes among these hosts and groups."""
        named = set(names)
        return [
            host.name for host in self.with_role("compute") if {host.name, host.profile.group_name} & named
        ]

    def select(self, text: str | None) -> list[Host]:
        """The hosts that `--hosts` names: a hostlist, in which groups may stand too."""
        if text is None:
            return list(self.hosts.values())
        names = set(parse_flag("hosts", Hostlist.parse, text))
        if unknown := names - self.hosts.keys() - self.description.groups.keys():
            meant = nearest(min(unknown), [*self.description.groups, *self.hosts])
            hint = f'did you mean "{meant}"?' if meant else "`motley show` lists them"
            if (name := min(unknown)) in self.partitions:
                hint = f"{name} is a partition, with the nodes {fold(self.partitions[name])}"
            raise BadInput(f"--hosts: no host or group {brief(unknown)} in {self.name}; {hint}")
        if not names:
            raise BadInput("--hosts is empty; give a hostlist or a group, or leave the flag out")
        return [host for host in self.hosts.values() if {host.name, host.profile.group_name} & names]


def _unfitness_for_alerts(host: Host) -> tuple[bool, ...]:
    roles = ("controller", "compute", "lustre_server", "lnet_router", "login")
    return (*map(host.profile.has, roles), not host.profile.has("monitor"))
