"""Parses lscpu's summary, as text or JSON, in the layouts of its many releases."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from motley.model.errors import BadValue, Unreadable
from motley.model.keys.nodes import Cpu
from motley.model.units import Arch, parse_arch

HISILICON = ("0x48", "HiSilicon")
VENDORS_ARCH = {"GenuineIntel": "x86_64", "AuthenticAMD": "x86_64"} | dict.fromkeys(
    ("ARM", *HISILICON), "aarch64"
)
# The Kunpeng 920's core, as lscpu has named it; or no name.
KUNPENG_920 = re.compile(r"kunpeng.?920.*|taishan.?v110|tsv110|", re.IGNORECASE)
MOST_SOCKETS = 8


@dataclass(frozen=True)
class Processor:
    arch: Arch
    model: str
    layout: Cpu
    # More than the layout has, where only some cores have threads.
    cpus: int
    numa_nodes: int | None
    # Each CPU's socket, if `lscpu -p=CPU,SOCKET` follows the summary.
    sockets: dict[int, int]


def cpu_numbers(text: str) -> set[int]:
    """Parses a list like 0-23,48-71."""
    spans = re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", text)
    return {number for first, last in spans for number in range(int(first), int(last or first) + 1)}


def read_lscpu(text: str, slurmd_parameters: str = "") -> Processor:
    """Sockets are counted as slurmd does with these SlurmdParameters."""
    pairs = [
        (key.strip(" :"), value) for key, raw in _pairs(text) if (value := " ".join(raw.split())).strip("-")
    ]
    # Cores of several types repeat the keys; the first stands for all.
    fields = dict(reversed(pairs))

    def number(key: str) -> int:
        return int(fields[key]) if re.fullmatch(r"[0-9]{1,4}", fields.get(key, "")) else 0

    cpus = len(cpu_numbers(fields.get("On-line CPU(s) list", "").partition("0x")[0])) or number("CPU(s)")
    if not cpus:
        raise Unreadable("it has no line `CPU(s):`; give what `LC_ALL=C lscpu` prints")
    threads, clusters = number("Thread(s) per core") or 1, number("Cluster(s)")
    # Without sockets from the firmware, lscpu calls each package a cluster.
    sockets = number("Socket(s)") or (clusters if 0 < clusters <= MOST_SOCKETS else 1)
    cores = cpus // threads // sockets
    if cores < number("Core(s) per socket") and sockets * number("Core(s) per socket") <= cpus:
        cores, threads = number("Core(s) per socket"), 1
    if not cores or (threads > 1 and cpus % (threads * sockets)):
        raise Unreadable(f"its {cpus} CPUs do not fit {sockets} sockets with {threads} threads a core")
    of_cpus = {int(cpu): int(socket) for cpu, socket in re.findall(r"^(\d+),(\d+)$", text, re.MULTILINE)}
    if other := _other_sockets(fields, slurmd_parameters.lower()):
        if sockets * cores % other[0]:
            raise Unreadable(
                f"its {sockets * cores} cores do not divide into the {other[0]} sockets of SlurmdParameters"
            )
        cores, (sockets, of_cpus) = sockets * cores // other[0], other
    return Processor(
        _arch(fields),
        _model(fields, [value for key, value in pairs if key == "Model name"]),
        Cpu.model_construct(sockets=sockets, cores=cores, threads=threads),
        cpus,
        number("NUMA node(s)") or None,
        of_cpus,
    )


def _other_sockets(fields: dict[str, str], parameters: str) -> tuple[int, dict[int, int]] | None:
    """With L3 caches or NUMA nodes as sockets: their number, and each CPU's socket if lscpu shows it."""
    if "l3cache_as_socket" in parameters:
        caches = fields.get("L3 cache") or fields.get("L3", "")
        if not (match := re.search(r"\(([1-9]\d{0,3}) instance", caches)):
            raise Unreadable("it does not count the L3 caches, which the site takes for sockets; state `cpu`")
        return int(match[1]), {}
    if "numa_node_as_socket" not in parameters:
        return None
    # A node of memory alone has no line, or an empty one.
    nodes = [cpu_numbers(cpus) for key, cpus in fields.items() if re.fullmatch(r"NUMA node\d+ CPU\(s\)", key)]
    count = len(nodes) or int("".join(re.findall(r"^[0-9]{1,4}$", fields.get("NUMA node(s)", ""))) or 0)
    if not count:
        raise Unreadable("it does not count the NUMA nodes, which the site takes for sockets; state `cpu`")
    return count, {cpu: node for node, cpus in enumerate(nodes) for cpu in cpus}


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    def nested(entries: Any) -> Iterator[tuple[str, str]]:
        for entry in entries:
            yield str(entry["field"]), str(entry["data"] or "")
            yield from nested(entry.get("children", ()))

    if not text.lstrip().startswith("{"):
        yield from re.findall(r"^([^:\n]+):(.*)$", text.replace("\xa0", " "), re.MULTILINE)
        return
    try:
        yield from nested(json.loads(text)["lscpu"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Unreadable("it is not the whole output of `lscpu --json`") from None


def _arch(fields: dict[str, str]) -> Arch:
    if not (name := fields.get("Architecture") or VENDORS_ARCH.get(fields.get("Vendor ID", ""))):
        raise Unreadable("it has no line `Architecture:`")
    try:
        return parse_arch(name)
    except BadValue as error:
        raise Unreadable(str(error)) from None


def _model(fields: dict[str, str], names: list[str]) -> str:
    name, firmware = " + ".join(dict.fromkeys(names)), fields.get("BIOS Model name", "")
    is_hisilicon = fields.get("Vendor ID") in HISILICON and KUNPENG_920.fullmatch(name)
    if is_hisilicon or re.search(r"kunpeng.?920", f"{name} {firmware}", re.IGNORECASE):
        return "Kunpeng 920"
    return "".join(filter(str.isprintable, name or firmware))[:200]
