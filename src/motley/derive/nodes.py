"""What Slurm is told of each type of compute node."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from motley.derive.gpus import gres_counts, gres_lines
from motley.derive.slurm_settings import merge, states
from motley.model.hostlist import in_order
from motley.model.site import Profile, Site
from motley.model.slurm_keys import PER_NODE_KEYS
from motley.model.slurm_values import listed, parse_number, stated_value
from motley.model.units import Arch

HEADROOM_SHARE = 0.05
LEAST_HEADROOM_MIB = 512
# More than any node's memory in GiB, so a GPU node always comes after a big-memory one.
GPU_WEIGHT = 100_000


@dataclass(frozen=True, eq=False)
class NodeType:
    """Compute nodes that Slurm cannot tell apart."""

    arch: Arch
    names: list[str]
    # The NodeName line, without names and addresses.
    settings: Mapping[str, str]
    # The lines of gres.conf, without names.
    devices: list[dict[str, str]]

    @property
    def features(self) -> list[str]:
        return self.settings["Features"].split(",")

    @property
    def gres(self) -> list[str]:
        return list(filter(None, self.settings.get("Gres", "").split(",")))

    def number(self, key: str) -> int:
        return _number(self.settings, key)

    @property
    def cpus(self) -> int:
        """Slurm counts every thread where CPUs fits no layout."""
        sockets, cores = _sockets(self.settings), self.number("CoresPerSocket") or 1
        fitting = (sockets, sockets * cores, sockets * cores * (self.number("ThreadsPerCore") or 1))
        return self.number("CPUs") if self.number("CPUs") in fitting else fitting[-1]

    @property
    def memory(self) -> int:
        """What jobs can have, in MiB."""
        total, reserved = self.number("RealMemory") or 1, self.number("MemSpecLimit")
        return total - reserved if reserved < total else total

    def lacks_gpu_files(self, site: Site) -> bool:
        """slurmd would find fewer GPUs than slurm.conf says, and Slurm drain the node."""
        lines = [*site.description.scheduler.gres, *self.devices]
        is_detected = any(stated_value(line, "AutoDetect").lower() not in ("", "off") for line in lines)
        has_lines = any(stated_value(line, "Name") == "gpu" for line in lines)
        has_gpus = any(each.partition(":")[0] == "gpu" and not each.endswith(":0") for each in self.gres)
        return has_gpus and not (is_detected or has_lines or stated_value(self.settings, "GresConf"))


def _number(settings: Mapping[str, str], key: str) -> int:
    return parse_number(stated_value(settings, key) or "0")


def _sockets(settings: Mapping[str, str]) -> int:
    on_boards = _number(settings, "SocketsPerBoard") * (_number(settings, "Boards") or 1)
    return on_boards or _number(settings, "Sockets") or 1


def real_memory(fitted: int) -> int:
    """The kernel's share differs from boot to boot, and Slurm drains a node that is 1 MiB short."""
    headroom = max(int(fitted * HEADROOM_SHARE), LEAST_HEADROOM_MIB)
    return fitted - min(headroom, fitted // 2)


def node_type(site: Site, profile: Profile) -> NodeType:
    """Without its names."""
    assert profile.settings.arch, "check refuses a compute node without an architecture"
    return NodeType(profile.settings.arch, [], _settings(site, profile), gres_lines(profile))


def node_types(site: Site) -> list[NodeType]:
    types: dict[str, NodeType] = {}
    for profile, hosts in site.profiles.items():
        if profile.has("compute") and profile.settings.arch:
            found = node_type(site, profile)
            types.setdefault(repr(found), found).names.extend(host.name for host in hosts)
    for found in types.values():
        found.names[:] = in_order(found.names)
    return list(types.values())


def _settings(site: Site, profile: Profile) -> dict[str, str]:
    stated, cpu, gpus = profile.settings, profile.settings.cpu, gres_counts(profile)
    memory = stated.memory or stated.real_memory
    assert cpu, "check refuses a compute node without a CPU layout"
    assert memory, "check refuses a compute node without memory"
    weight = 1 + memory // 1024 + GPU_WEIGHT * sum(gpu.count for gpu in stated.gpus or ())
    per_node = {key.lower() for key in PER_NODE_KEYS}
    passed = {key: value for key, value in stated.slurm.items() if key.lower() not in per_node}
    if not states(passed, "CPUs") and (procs := stated_value(passed, "Procs")):
        passed = {key: value for key, value in passed.items() if key.lower() != "procs"} | {"CPUs": procs}
    layout = {"Sockets": cpu.sockets, "CoresPerSocket": cpu.cores, "ThreadsPerCore": cpu.threads}
    told = merge(layout, passed)
    threads = _sockets(told) * (_number(told, "CoresPerSocket") or 1) * (_number(told, "ThreadsPerCore") or 1)
    if any(re.fullmatch(r"gpu(:\d+)?(\(.*)?", each) for each in listed(stated_value(passed, "Gres"))):
        gpus.clear()
    derived = {
        "CPUs": stated.cpus or threads,
        **layout,
        "RealMemory": stated.real_memory or real_memory(memory),
        "CoreSpecCount": stated.reserved_cores or None,
        "Gres": ",".join(f"gpu:{name}:{count}" if name else f"gpu:{count}" for name, count in gpus.items()),
        "Features": ",".join(profile.features(site.description)),
        "Weight": weight if stated.weight is None else stated.weight,
    }
    return merge(derived, passed)
