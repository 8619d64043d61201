"""The description of any site, cut down to a host or two of each node type and moved into the lab."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from ipaddress import IPv4Network
from typing import Any

from motley.derive.nodes import node_types
from motley.lab import access, emulator, fabrics, outside, proxy
from motley.lab.containers import STAND_IN_GPUS
from motley.lab.places import SHARED, STATE
from motley.model.description import Override
from motley.model.errors import BadInput
from motley.model.gpus import device_files
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.includes import whole_data
from motley.model.site import Host, Profile, Site
from motley.model.slurm_values import listed
from motley.model.systems import RELEASES, distribution
from motley.model.units import LIVE_RECONFIGURE

Data = dict[str, Any]
MOST_HOSTS, MOST_NETWORKS, MOST_GPUS = 64, 100, len(STAND_IN_GPUS)
HOST_NUMBERS = range(11, 255)
SIZE_KEYS = ("cpu", "memory", "cpus", "real_memory", "reserved_cores", "gpus")
# Slurm's keys that depend on a node's size, or on something outside the cluster.
DROPPED_SLURM_KEY = re.compile(
    r"(accountingstorage|jobcomp|acctgather|suspend|resume|(def|max)memper|memspec|c(pu|ore)spec).*"
    r"|storage.*|dbd.*host|archive.*|tmpdisk|boards|socketsperboard|.*addr|nodehostname|port|plugindir",
    re.IGNORECASE,
)


def sample(site: Site) -> list[Host]:
    """One host of each node type, two where the second matters, and one of each list that needs a host."""
    kept = {host.name for host in site.controllers}
    kept |= {host.name for host in (site.alerts_host, site.alerts_watcher) if host}
    working = [hosts for profile, hosts in site.profiles.items() if profile.is_in_service]
    # Two like nodes run an MPI job.
    pair = next((hosts for hosts in working if hosts[0].profile.has("compute") and hosts[1:]), None)
    for profile, hosts in site.profiles.items():
        has_twin = profile.has("lnet_router") or profile.group.alias
        kept |= {host.name for host in hosts[: 2 if hosts is pair or has_twin else 1]}
    needed: list[Iterable[str]] = [each.mgs for each in site.filesystems.values()]
    needed += [route.via for profile in site.profiles for route in profile.settings.lnet.routes or ()]
    needed += [site.nodes_of(each.hosts) for each in site.description.policy.reservations.values()]
    for members, arch in itertools.product(site.partitions.values(), site.architectures):
        settings = {name: site.hosts[name].profile.settings for name in members}
        needed.append([name for name, each in settings.items() if each.arch == arch and not each.offline])
    for names in ([name for name in each if name in site.hosts] for each in needed):
        kept.update(names[:1] if kept.isdisjoint(names) else ())
    if len(kept) > MOST_HOSTS:
        raise BadInput(f"a miniature of {site.name} needs {len(kept)} hosts, and the lab takes {MOST_HOSTS}")
    if len(site.description.networks) > MOST_NETWORKS:
        raise BadInput(f"{site.name} has over {MOST_NETWORKS} networks, which is the most that the lab takes")
    return [host for host in site.hosts.values() if host.name in kept]


def _section(data: Data, *path: str) -> Data:
    for key in path:
        data[key] = data.get(key) or {}
        data = data[key]
    return data


class Miniature:
    """`data` is its cluster.yml, and `stand_ins` says in sentences where that is not the site's."""

    def __init__(self, site: Site, subnet: IPv4Network, numbers: dict[str, int]) -> None:
        """`numbers` end the addresses that hosts have in the lab already."""
        self._site, self._description, self._subnet = site, site.description, subnet
        self.data: Data = whole_data(site.file)
        self.stand_ins: list[str] = []
        self._hosts = {host.name: host for host in sample(site)}
        free = (number for number in HOST_NUMBERS if number not in numbers.values())
        self._numbers = {name: numbers.get(name) or next(free) for name in self._hosts}
        self._narrow_hosts()
        self._map_networks()
        self._shrink_hardware()
        self._fit_slurm()
        self._fit_systems()
        self._fit_policy()
        self._replace_storage()
        self._replace_sources()
        self._replace_outside()
        self._fence()

    def _narrowed(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self._hosts or name in self._description.groups]

    def _entries(self, key: str) -> list[Data]:
        return [_section(self.data, key, name) for name in self.data.get(key) or {}]

    def _layers(self) -> list[Data]:
        """Wherever a host's settings can stand."""
        keys = ("hardware", "groups", "overrides")
        return [self.data, *(each for key in keys for each in self._entries(key))]

    def _inner(self, key: str) -> list[Data]:
        return [layer[key] for layer in self._layers() if layer.get(key)]

    def _drop(self, sections: Iterable[Data], keys: Iterable[str], stand_in: str = "") -> None:
        dropped = [each.pop(key) for each, key in itertools.product(sections, keys) if key in each]
        self.stand_ins += [stand_in] if stand_in and any(dropped) else []

    def _override(self, names: list[str], settings: Data) -> None:
        overrides, key = _section(self.data, "overrides"), fold(names)
        # Two hostlists may have come down to the same hosts, and a repeated name keeps them apart.
        while key in overrides:
            key += f",{names[0]}"
        overrides[key] = settings

    def _members(self, group: str) -> list[str]:
        return [name for name, host in self._hosts.items() if host.profile.group_name == group]

    def _narrow_hosts(self) -> None:
        description, stated = self._description, self.data.pop("overrides", None) or {}
        self.stand_ins.append(f"hosts: {fold(self._hosts)} stand for all {len(self._site.hosts)}")
        for name, group in description.groups.items():
            self.data["groups"][name]["hosts"] = self._members(name)
            if group.roles and not group.managed:
                self.data["groups"][name]["managed"] = True
                self.stand_ins.append(f"{brief(self._members(name))}: not managed, and set up here")
        layers: list[tuple[Data, Override]] = [
            (self.data["groups"][name], group) for name, group in description.groups.items()
        ]
        for key, override in description.overrides.items():
            if names := self._narrowed(Hostlist.parse(key)):
                self._override(names, stated[key] or {})
                layers.append((stated[key], override))
        for data, settings in layers:
            if routes := settings.lnet.routes:
                data["lnet"]["routes"] = [
                    route.model_dump(exclude_none=True, exclude={"via"}) | {"via": self._narrowed(route.via)}
                    for route in routes
                ]
        for name, partition in description.partitions.items():
            for key in partition.model_fields_set & {"hosts", "exclude"}:
                self.data["partitions"][name][key] = self._narrowed(getattr(partition, key))
        for name, node_set in description.node_sets.items():
            _section(self.data, "node_sets", name)["hosts"] = self._narrowed(node_set.hosts)

    def _map_networks(self) -> None:
        networks, main = self._description.networks, self._site.network
        if not main or networks[main].is_fabric:
            main = next(name for count in itertools.count() if (name := "lab" + "_" * count) not in networks)
        subnets = {name: IPv4Network(f"10.{100 + index}.0.0/16") for index, name in enumerate(networks)}
        subnets[main], self.data["network"] = self._subnet, main
        for name, subnet in subnets.items():
            _section(self.data, "networks", name)["subnet"] = str(subnet)
        for name, network in networks.items():
            for key, switch in network.switches.items():
                _section(self.data, "networks", name, "switches", key)["hosts"] = self._narrowed(switch.hosts)
        self.stand_ins.append(f"addresses: {main} is {self._subnet}")
        if others := [name for name in networks if name != main]:
            self.stand_ins.append(f"{', '.join(others)}: other subnets, on virtual cards without RDMA")
        self._drop(self._entries("networks"), ("mode", "mtu"))
        if any(map(self._site.ethernet_of, self._description.groups.values())):
            self.stand_ins.append("bonds, VLANs and gateways: left out")
        self._drop(self._entries("networks"), ("vlan", "gateway"))
        self._drop(self._entries("networks"), ["subnet_managers"], "subnet managers: none runs")
        for name in self._description.groups:
            self.data["groups"][name]["interfaces"] = self._interfaces(name, main, subnets)

    def _interfaces(self, name: str, main: str, subnets: dict[str, IPv4Network]) -> Data:
        group, members, rails = self._description.groups[name], self._members(name), Counter[str]()
        interfaces = {}
        for key, network in ({main: main} | group.network_of).items():
            if network == main and key != main:
                continue
            first = subnets[network].network_address + 256 * rails[network]
            rails[network] += 1
            mapped: Data = {"ip": {host: str(first + self._numbers[host]) for host in members}}
            if stated := group.interfaces.get(key):
                mapped |= stated.model_dump(mode="json", include={"network", "lnet"}, exclude_defaults=True)
                # That is the one card that a container has.
                link = self._site.link_of(group, key)
                device = "eth0" if key == main else "standin0" if link == "eth0" else link
                mapped |= {"device": device} if stated.device else {}
            interfaces[key] = mapped
        return interfaces

    def _shrink_hardware(self) -> None:
        self._drop(self._layers(), SIZE_KEYS)
        self._drop(self._inner("health"), ("disks", "min_free"))
        self._drop(self._layers(), ["scratch"], "scratch disks: left out, so jobs' /tmp is on the system's")
        self.stand_ins.append("sizes: every node has 2 cores and 2G")
        weights = {name: each.number("Weight") for each in node_types(self._site) for name in each.names}
        for profile, hosts in self._site.profiles.items():
            names, arch = [host.name for host in hosts if host.name in self._hosts], profile.settings.arch
            settings: Data = {"arch": arch} if arch else {}
            if profile.has("compute"):
                settings |= {"cpu": {"cores": 2}, "memory": "2G", "weight": weights[names[0]]}
                settings["features"] = profile.features(self._description)
            if profile.settings.gpus:
                settings["gpus"] = _stand_in_gpus(profile)
                self.stand_ins.append(f"{brief(names)}: at most {MOST_GPUS} GPUs, which are plain devices")
            if not all(profile.group.interfaces[key].device for key in self._site.fabrics_of(profile)):
                settings["health"] = {"skip": [*{"links", *profile.settings.health.skip}]}
            if arch and emulator.is_foreign(arch) and self._site.has_private_tmp(profile):
                settings["private_tmp"] = False
                self.stand_ins.append(f"{brief(names)}: emulated, so its jobs share /tmp")
            if settings:
                self._override(names, settings)

    def _fit_slurm(self) -> None:
        partitions = [each["slurm"] for each in self._entries("partitions") if each.get("slurm")]
        passed = [*self._inner("slurm"), *partitions]
        passed += [each["slurmdbd"] for each in self._inner("accounting") if each.get("slurmdbd")]
        keys = sorted({key for settings in passed for key in settings if DROPPED_SLURM_KEY.fullmatch(key)})
        self._drop(passed, keys, f"Slurm's {', '.join(keys)}: left out")
        layers = [*self._layers(), *self._inner("scheduler")]
        self._drop(layers, ["gres"], "the site's own lines of gres.conf: left out")
        self._drop(self._inner("scheduler"), ("controller_addresses", "power_actions"))
        for settings in passed:
            _leave_out_unbacked_gpus(settings)
        # Every container sees the whole machine.
        stated = self._description.slurm
        key = next((key for key in stated if key.lower() == "slurmdparameters"), "SlurmdParameters")
        _section(self.data, "slurm")[key] = ",".join(filter(None, (stated.get(key), "config_overrides")))

    def _fit_systems(self) -> None:
        """The lab bootstraps only Debian, and takes Slurm from that."""
        stated, system = self._description.scheduler, self._site.controllers[0].profile.os
        others = sorted({each.os for each in self._site.profiles if distribution(each.os) != "debian"})
        if others:
            system = "debian13"
            self._drop(self._layers(), ["packages"])
            self.stand_ins.append(f"{', '.join(others)}: {system}, without the site's `packages`")
        if others or not stated.install or stated.version:
            keys = ("install", "version", "source", "sha256", "openhpc", "prefix", "configless")
            self._drop([_section(self.data, "scheduler")], keys)
            self._drop(self._layers(), ["os"])
            self.data["os"] = system
            self.stand_ins.append(f"Slurm: the {RELEASES[system].slurm} of {system}, which every host runs")
        is_old = (RELEASES[system].slurm or LIVE_RECONFIGURE) < LIVE_RECONFIGURE
        if is_old and any(layer.get("private_tmp") is not None for layer in self._layers()):
            note = "a /tmp for each job: left out, as this Slurm cannot exempt a node"
            self._drop([*self._layers(), *self._inner("scheduler")], ["private_tmp"], note)

    def _fit_policy(self) -> None:
        policy, local = self._description.policy, self._description.users.local
        self._drop(self._inner("accounting"), ("managed", "server"), "the database: MariaDB, in the lab")
        stated = self.data.get("policy") or {}
        licences = [stated["licences"][name] for name, each in policy.licences.items() if each.flexlm]
        self._drop(licences, ("flexlm", "feature"), "FlexLM: never queried, so licences have no @flexlm")
        for name, reservation in policy.reservations.items():
            stated["reservations"][name]["hosts"] = self._narrowed(reservation.hosts)
            if not (local.keys() >= {*reservation.users} or self._has_directory):
                note = f"the reservation {name}: left out, as its users are"
                self._drop([stated["reservations"]], [name], note)

    def _replace_storage(self) -> None:
        site, description = self._site, self._description
        for name, share in description.shares.items():
            self._bind(name, share.path, share.clients)
            if share.user_scratch:
                self.data["shares"][name]["user_scratch"] = True
        if names := ", ".join(description.shares):
            self.stand_ins.append(f"shares: {names} are folders of this machine, not NFS")
        # What the site mounts by itself.
        if description.software and not site.share_holding(path := description.software.path):
            self._bind("standin-software", path)
        if site.controllers[1:] and not site.share_holding(path := description.scheduler.state_dir):
            self._bind("standin-state", path, sorted({host.profile.group_name for host in site.controllers}))
            self.stand_ins.append(f"{path}: shared by the controllers here, which at the site is left to you")
        if description.lustre:
            self._drop(self._inner("lustre"), ("install", "source", "sha256", "configure"))
            for name, filesystem in site.filesystems.items():
                self.data["lustre"]["filesystems"][name]["mgs"] = self._narrowed(filesystem.mgs)
            self.stand_ins.append("Lustre: scripts that pass pings along routes, and bind a shared folder")

    def _bind(self, name: str, path: str, clients: Iterable[str] | None = None) -> None:
        share = {"path": path, "source": f"{SHARED}/shares/{name}", "type": "none", "options": "bind"}
        _section(self.data, "shares")[name] = share | ({} if clients is None else {"clients": list(clients)})

    def _replace_sources(self) -> None:
        data, description = self.data, self._description
        self._drop(self._layers(), ["pinned_kernel"], "pinned kernels: every host runs this machine's")
        self._drop(self._layers(), ["rdma"], "the RDMA stack: the distribution's tools")
        nvidia = ("driver", "branch", "open_modules", "cuda", "fabric_manager", "peermem")
        note = "NVIDIA's driver and CUDA: stand-ins for nvidia-smi and libcuda"
        self._drop(self._inner("nvidia"), nvidia, note)
        self._drop([data], ["repositories"], "package sources: Debian's alone")
        data["repositories"] = {"proxy": proxy.url(self._subnet[1])}
        if description.lustre:
            data["repositories"]["extra"] = {"lustre": {"url": fabrics.PACKAGES_URL}}
        self._drop(self._inner("portal"), ("certificate", "key"), "the portal's certificate: self-signed")
        self._drop(self._inner("monitoring"), ("certificate", "key"), "Ganglia's certificate: self-signed")
        if description.software:
            self._drop([data["software"]], ("builders", "apptainer"))
            able = (name for name, host in self._hosts.items() if _is_quick_builder(host.profile))
            data["software"] |= {"builders": builder} if (builder := next(able, None)) else {}
            self.stand_ins.append("software: not built until you run `software.build --site lab`")

    @property
    def _has_directory(self) -> bool:
        users = self._description.users
        return bool(users.ad or (users.ldap and self._description.policy.follows_groups))

    def _replace_outside(self) -> None:
        data, description = self.data, self._description
        note = "" if self._has_directory else "LDAP: left out, so only local users exist"
        self._drop(self._inner("users"), ["ldap"], note)
        if self._has_directory:
            ad = description.users.ad
            own = (
                ad.model_dump(mode="json", include={"allow", "prefix", "homes"}, exclude_defaults=True)
                if ad
                else {}
            )
            data["users"]["ad"] = {"domain": outside.DOMAIN, "allow": "lab-users"} | own
            _section(data, "access")["only_with_job"] = self._site.only_with_job
            self.stand_ins.append(
                f"the directory: Samba's, as {outside.DOMAIN}, with made-up users in your groups"
            )
        if description.mail:
            data["mail"] = description.mail.model_dump(include={"domain", "sender"}, exclude_none=True)
            data["mail"]["relay"] = str(outside.address_in(self._subnet))
        if has_webhook := description.alerts and description.alerts.webhook:
            data["alerts"]["webhook"] = outside.webhook_url(self._subnet)
        if description.mail or has_webhook:
            self.stand_ins.append(f"mail and webhooks: kept as files in {outside.INBOX}, and sent nowhere")

    def _fence(self) -> None:
        data = self.data
        data.pop("example", None)
        self._drop(self._layers(), ("provisioning", "install", "bmc"), "network install and BMCs: left out")
        for name, group in self._description.groups.items():
            data["groups"][name]["roles"] = [role for role in group.roles if role != "provisioner"]
        _section(data, "names")["managed"] = True
        _section(data, "time")["servers"] = []
        if self._site.with_role("monitor") and self._description.monitoring.ganglia:
            _section(data, "monitoring")["allow"] = f"{self._subnet[1]}/32"
        if trusted := self._description.access.trusted:
            data["access"]["trusted"] = [each for each in trusted if isinstance(each, str)]
        data["ssh"] = {"config": str(access.SSH_CONFIG)}
        data["secrets"] = {"folder": str(STATE / "secrets"), "password_file": str(STATE / "vault-password")}
        kept = {key: value for key, value in _section(data, "benchmarks").items() if key != "folder"}
        data["benchmarks"] = kept | {"results": str(STATE / "results"), "size": "small", "at_once": 1}
        self.stand_ins.append("SSH keys and secrets: the lab's own")


def _is_quick_builder(profile: Profile) -> bool:
    return profile.runs_software and profile.is_in_service and profile.settings.arch != "aarch64"


def _stand_in_gpus(profile: Profile) -> list[Data]:
    """Each type has one before any has two."""
    gpus = profile.settings.gpus or ()
    entries = list(zip(gpus, device_files(gpus), strict=True))
    turns = [(gpu, files[turn]) for turn in range(MOST_GPUS) for gpu, files in entries if files[turn:]]
    return [
        gpu.model_dump(include={"type", "vendor"}, exclude_defaults=True)
        | {"mig": list(gpu.mig), "files": f"/dev/nvidia{n}" if "/nvidia" in file else file}
        for n, (gpu, file) in enumerate(turns[:MOST_GPUS])
    ]


def _leave_out_unbacked_gpus(settings: Data) -> None:
    """Their lines of gres.conf are gone."""
    for key in [key for key in settings if key.lower() == "gres"]:
        entries = listed(",".join(settings[key]) if isinstance(settings[key], list) else settings[key] or "")
        settings[key] = [each for each in entries if each.partition(":")[0] not in ("gpu", "shard", "mps")]
