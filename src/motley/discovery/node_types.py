"""Sorts measured machines into node types. A host that lost a part is reported, and keeps its type."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from motley.derive.nodes import real_memory
from motley.grouping import by_key
from motley.model.discovered import Machine, MeasuredType, plain
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.keys.gpus import Gpu
from motley.model.site import Profile, Site
from motley.model.units import counted

# The kernel's share differs a little from host to host. One DIMM of 48 is 2%.
MEMORY_TOLERANCE = 0.01
FILLER = r"\((r|tm)\)|@.*|\d+-core|\d+th gen|\b(intel|amd|cpu|processor|platinum|gold|silver|bronze)\b"
ACCEPT = "if it is meant, run `discover --accept` for it"


@dataclass
class Sorting:
    types: dict[str, Machine]
    type_of: dict[str, str]
    # Each is a host and a message.
    findings: list[tuple[str, str]] = field(default_factory=list)

    def stored(self) -> dict[str, MeasuredType]:
        members = by_key((name, host) for host, name in self.type_of.items())
        return {
            name: MeasuredType.model_construct(
                **{**dict(self.types[name]), "hosts": Hostlist.parse(fold(hosts))}
            )
            for name, hosts in members.items()
        }


def _cpus(machine: Machine) -> int:
    return machine.cpu.sockets * machine.cpu.cores * machine.cpu.threads if machine.cpu else 0


def _gpu_words(gpu: Gpu) -> str:
    near = f" near cores {gpu.cores}" if gpu.cores else ""
    slices = f" cut into {'+'.join(gpu.mig)}" if gpu.mig else ""
    return f"{gpu.count} {gpu.type} on {','.join(gpu.files)}{near}{slices}"


def words(machine: Machine) -> dict[str, str]:
    cpu = machine.cpu
    gpus = map(_gpu_words, machine.gpus or ())
    unread = [f"{counted(machine.unread_gpus, 'GPU')} without a driver"] if machine.unread_gpus else []
    return {
        "model": " ".join(filter(None, (machine.arch, machine.model))),
        "cpu": f"{cpu.sockets}x{cpu.cores}x{cpu.threads} CPUs" if cpu else "",
        "numa": counted(machine.numa_nodes, "NUMA node") if machine.numa_nodes else "",
        "memory": f"{machine.memory / 1024:.1f} GiB" if machine.memory else "",
        "pages": f"{machine.page_size >> 10} KiB pages" if machine.page_size else "",
        "gpus": " and ".join([*gpus, *unread]),
        "GPU memory": "+".join(map(str, machine.gpu_memory)) + " GiB a GPU" if machine.gpu_memory else "",
        "GPU generation": " and ".join(machine.gpu_generations),
        "NVSwitch": {None: "", "pci": "NVSwitch", "nvlink5": "NVSwitch (NVLink 5)"}[machine.nvswitch],
        "cards": counted(len(machine.cards), "fabric card") if machine.cards else "",
    }


def differences(one: Machine, other: Machine) -> str:
    """How one machine differs from the other. Empty for machines of one type."""
    ours, theirs = words(one), words(other)
    if one.memory and other.memory and abs(one.memory / other.memory - 1) <= MEMORY_TOLERANCE:
        del ours["memory"]
    return "; ".join(
        f"{text or f'no {key}'} in place of {theirs[key] or 'none'}"
        for key, text in ours.items()
        if text != theirs[key]
    )


def _is_short_of(one: Machine, other: Machine) -> bool:
    gaps = [
        _cpus(other) - _cpus(one),
        int(((other.memory or 0) - (one.memory or 0)) / ((other.memory or 1) * MEMORY_TOLERANCE)),
        other.gpu_total + other.unread_gpus - one.gpu_total - one.unread_gpus,
        other.gpu_total - one.gpu_total,
        len(other.cards) - len(one.cards),
        bool(other.nvswitch) - bool(one.nvswitch),
    ]
    return (one.arch, one.model) == (other.arch, other.model) and min(gaps) >= 0 and any(gaps)


def type_name(machine: Machine) -> str:
    """Like kunpeng920-128c-510g."""
    model = re.sub(r"[^a-z0-9]", "", re.sub(FILLER, "", machine.model.lower()))[:20]
    counts = Counter(gpu.type for gpu in machine.gpus or () for _ in range(gpu.count))
    parts = [
        model or machine.arch or "machine",
        f"{machine.cpu.sockets * machine.cpu.cores}c" if machine.cpu else "",
        f"{round(machine.memory / 1024)}g" if machine.memory else "",
        *(f"{count}x{gpu}" for gpu, count in counts.items()),
    ]
    return "-".join(filter(None, parts))[:56]


def sort_machines(site: Site, measured: Mapping[str, Machine], accepts: bool) -> Sorting:
    stored = dict[str, Machine](site.node_types)
    known = {host: name for name in stored for host in site.node_types[name].hosts if host in site.hosts}
    sorting, fresh = Sorting(stored, known), {}
    for host, reading in measured.items():
        before = sorting.types[known[host]] if host in known else Machine()
        machine = before.model_copy(update={key: getattr(reading, key) for key in reading.model_fields_set})
        sorting.findings += [(host, text) for text in _against_the_site(site.hosts[host].profile, machine)]
        change = differences(machine, before)
        if host not in known or (change and (accepts or _only_adds(machine, before))):
            fresh[host] = machine
        elif change:
            sorting.findings.append((host, f"now has {change}; {ACCEPT}"))
    for host in fresh:
        known.pop(host, None)
    in_use = {*known.values()}
    sorting.types = {name: each for name, each in sorting.types.items() if name in in_use}
    # The least memory first, so that every host of a new type has at least its memory.
    for host in sorted(fresh, key=lambda name: fresh[name].memory or 0):
        known[host] = _type_for(fresh[host], sorting.types)
    if not accepts:
        _point_out_odd_ones(site, sorting, fresh)
    return sorting


def _only_adds(machine: Machine, before: Machine) -> bool:
    """Whether the reading only fills in what was unknown, as after the driver is installed."""
    was_unknown = {key: getattr(before, key) for key in plain(machine).keys() - plain(before).keys()}
    if before.unread_gpus and machine.gpu_total == before.gpu_total + before.unread_gpus:
        was_unknown |= {"gpus": before.gpus, "unread_gpus": before.unread_gpus}
    return not differences(machine.model_copy(update=was_unknown), before)


def _type_for(machine: Machine, types: dict[str, Machine]) -> str:
    for name, each in types.items():
        if not differences(machine, each):
            return name
    names = (f"{type_name(machine)}{f'-{number}' if number > 1 else ''}" for number in itertools.count(1))
    types[name := next(name for name in names if name not in types)] = machine
    return name


def _point_out_odd_ones(site: Site, sorting: Sorting, fresh: Mapping[str, Machine]) -> None:
    peers: dict[object, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host, name in sorting.type_of.items():
        profile = site.hosts[host].profile
        peers[profile.group_name, profile.settings.hardware][name].append(host)
    for members in peers.values():
        types = sorting.types
        usual = max(
            members, key=lambda name: (len(members[name]), types[name].gpu_total, types[name].memory or 0)
        )
        for name in members.keys() - {usual}:
            for host in (host for host in members[name] if host in fresh):
                change = differences(fresh[host], types[usual])
                text = f"differs from {brief(members[usual])}: it has {change}"
                is_minority = len(members[name]) < len(members[usual])
                if is_minority and _is_short_of(fresh[host], types[usual]):
                    sorting.type_of[host] = usual
                    text += f". It is stored as one of those; {ACCEPT}"
                sorting.findings.append((host, text))


def _against_the_site(profile: Profile, machine: Machine) -> Iterator[str]:
    def stated(key: str) -> object:
        return None if key in profile.unstated else getattr(profile.settings, key)

    settings = profile.settings
    if machine.arch and stated("arch") not in (None, machine.arch):
        yield f"is {machine.arch}, and cluster.yml says {settings.arch}"
    if machine.cpu and settings.cpu and stated("cpu") and dict(settings.cpu) != dict(machine.cpu):
        yield f"has {words(machine)['cpu']}, and cluster.yml says {'x'.join(str(n) for _, n in settings.cpu)}"
    memory = settings.memory if stated("memory") else None
    if machine.memory and memory and machine.memory < real_memory(memory):
        yield f"has {words(machine)['memory']}, and cluster.yml says {memory / 1024:g}"
    wanted = sum(gpu.count for gpu in settings.gpus or ())
    if stated("gpus") and "gpus" in machine.model_fields_set and machine.gpu_total < wanted:
        yield f"has {counted(machine.gpu_total, 'GPU')} that answer, and cluster.yml says {wanted}"
    if machine.unread_gpus:
        hint = "set `nvidia.driver`, and run `apply` and then `discover` again"
        yield f"has {counted(machine.unread_gpus, 'GPU')} that nvidia-smi does not list; {hint}"
