"""The nodes' Gres, and gres.conf."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from motley.importing.conversion import Conversion, Keys, Record, number, words
from motley.importing.nodes import Node
from motley.model.errors import BadValue, quoted
from motley.model.gpus import DEVICE, are_whole_sockets, core_indices, device_files, expand_files
from motley.model.hostlist import brief, fold
from motley.model.keys.gpus import Gpu
from motley.model.slurm_conf import Line, Setting
from motley.model.slurm_keys import GRES_KEYS
from motley.model.units import SlurmVersion
from motley.model.values import NAME, split_words

PLAIN_GPU = re.compile(rf"gpu(?::(?!\d+$)({NAME}))?(?::([1-9][0-9]{{0,2}}))?")
MIG_TYPE = re.compile(r"\dg\.\d+gb")
MODELLED = frozenset({"nodename", "name", "type", "file", "count", "cores", "autodetect"})
NEEDS_WHOLE_SOCKETS = SlurmVersion(24, 5)
CORE_LIST = re.compile(r"\d+([,-]\d+)*")


class Device(NamedTuple):
    file: str
    line: Record


def read_gres(
    conversion: Conversion, lines: list[Line] | None, nodes: Mapping[str, Node], is_dynamic: bool
) -> list[Keys]:
    """Adds to the nodes' keys, and gives the lines that must hold for nodes to come.

    `lines` is None without a gres.conf.
    """
    records = [_record(conversion, line) for line in lines or ()]
    everywhere = [index for index, record in enumerate(records) if "nodename" not in record]
    for_all = [records[index] for index in everywhere] if is_dynamic else []
    own = defaultdict(list)
    for index, record in enumerate(records):
        for name in conversion.names(record.get("nodename")):
            own[name].append(index)
    alike: dict[tuple[Setting, tuple[int, ...]], list[Node]] = defaultdict(list)
    for node in (node for node in nodes.values() if "gres" in node.line):
        alike[node.line["nodename"], tuple(own[node.name])].append(node)
    for (_, indices), members in alike.items():
        conversion.mention(members[0].line["gres"], len(everywhere))
        chosen = sorted((*([] if for_all else everywhere), *indices))
        keys, passed = _keys(conversion, members, [records[index] for index in chosen], for_all)
        for node in members:
            node.keys |= keys
            node.pass_on(passed)
    return [_passed_line(conversion, record) for record in for_all]


def _record(conversion: Conversion, line: Line) -> Record:
    record = {each.name: each for each in line}
    for key, other in (("cores", "cpus"), ("file", "files"), ("links", "link")):
        conversion.prefer(record, key, other)
    return record


def _keys(
    conversion: Conversion, members: list[Node], records: list[Record], for_all: list[Record]
) -> tuple[Keys, Keys]:
    stated = members[0].line["gres"]
    entries = words(stated)
    gpus = [entry for entry in entries if entry.partition(":")[0] == "gpu"]
    by_name = defaultdict(list)
    for record in records:
        by_name[_value(record, "name")].append(record)
    keys: Keys = {}
    is_plain = gpus and _are_plain(gpus, by_name["gpu"] + by_name[""])
    if is_plain and not any(_value(each, "name") == "gpu" for each in for_all):
        keys["gpus"] = _gpus(conversion, members, gpus, by_name["gpu"])
    if keys.get("gpus"):
        # AutoDetect stays: it finds the cores and links, and sets the jobs' variables.
        by_name[""] += [
            {"autodetect": each["autodetect"]} for each in by_name["gpu"] if "autodetect" in each
        ][:1]
        entries = [entry for entry in entries if entry not in gpus]
    elif gpus:
        # Without an empty list, `discover` would add them a second time.
        keys["gpus"] = []
        conversion.to_confirm(_question(members, gpus, [*by_name["gpu"], *by_name[""], *for_all]))
    names_left = dict.fromkeys(["", *(entry.partition(":")[0] for entry in entries)])
    if kept := [_passed_line(conversion, record) for name in names_left for record in by_name[name]]:
        keys["gres"] = kept
    if not entries:
        conversion.model("gpus", stated)
        return keys, {}
    conversion.fates[stated] = ("passed", "the nodes' `slurm`")
    return keys, {"Gres": ",".join(entries)}


def _question(members: list[Node], gpus: list[str], records: list[Record]) -> str:
    names, files = brief(node.name for node in members), sum(len(_devices(each)) for each in records)
    wanted = sum(int(match[2] or 1) for match in filter(None, map(PLAIN_GPU.fullmatch, gpus)))
    is_detected = any(
        _value(each, "autodetect") not in ("", "off") or "multiplefiles" in each for each in records
    )
    if files >= wanted or is_detected:
        return (
            f"The GPUs of {names} go to Slurm as they are. "
            "To have Motley monitor them, state them in `gpus`, in place of Gres."
        )
    return (
        f"Which device files are the GPUs of {names}? gres.conf names {files} of {wanted}, "
        "and the node may have a copy of its own. State them in `gpus`, in place of Gres."
    )


def _passed_line(conversion: Conversion, record: Record) -> Keys:
    conversion.model("gres", record.get("nodename"))
    return conversion.passed(
        "gres", (setting for key, setting in record.items() if key != "nodename"), GRES_KEYS
    )


def _are_plain(entries: list[str], records: list[Record]) -> bool:
    """Whether `gpus` can say all that these do."""
    matches = [PLAIN_GPU.fullmatch(entry) for entry in entries]
    return (
        all(match and not MIG_TYPE.search(match[0]) and (match[1] or len(entries) == 1) for match in matches)
        and all(
            record.keys() <= MODELLED and ("file" in record or "name" not in record) for record in records
        )
        and all(DEVICE.fullmatch(each) for record in records if "file" in record for each in _files(record))
        and all(_value(record, "autodetect") in ("", "nvml", "nvidia", "off") for record in records)
    )


def _gpus(
    conversion: Conversion, members: list[Node], entries: list[str], records: list[Record]
) -> list[Keys]:
    """Empty unless gres.conf gives each GPU its file."""
    free, shares = [each for record in records for each in _devices(record)], []
    for match in filter(None, map(PLAIN_GPU.fullmatch, entries)):
        kind, count = match[1] or "", int(match[2] or 1)
        fitting = [each for each in free if not kind or _value(each.line, "type") == kind.lower()][:count]
        if len(fitting) < count:
            return []
        free = [each for each in free if each not in fitting]
        shares.append((kind, fitting))
    cores = {device.file: _cores(members[0], device.line) for _, fitting in shares for device in fitting}
    # Later releases drain a node whose GPUs are near a part of a socket.
    if free or (None in cores.values() and conversion.version < NEEDS_WHOLE_SOCKETS):
        return []
    found = []
    for kind, fitting in shares:
        by_cores = defaultdict(list)
        for device in fitting:
            by_cores[cores[device.file]].append(device.file)
            conversion.model("gpus", *(each for key, each in device.line.items() if key != "autodetect"))
            if not kind:
                conversion.drop("the node's Gres has no type, so Slurm ignores it", device.line.get("type"))
            if cores[device.file] is None:
                problem = f"Slurm {conversion.version} drains a node unless these are whole sockets of it"
                conversion.drop(problem, device.line["cores"])
        found += [
            ({"type": kind} if kind else {})
            | {"count": len(files), "files": fold(files)}
            | ({"cores": near} if near else {})
            for near, files in by_cores.items()
        ]
    return _without_usual_files(found, members[0].line["gres"])


def _without_usual_files(entries: list[Keys], stated: Setting) -> list[Keys]:
    gpus = [Gpu.model_construct(count=each["count"], files=()) for each in entries]
    usual = list(map(fold, device_files(gpus)))
    if all(each.get("files", files) == files for each, files in zip(entries, usual, strict=True)):
        return [{key: value for key, value in each.items() if key != "files"} for each in entries]
    files = [file for each in entries for file in expand_files(each["files"])]
    if len({*files}) < sum(each["count"] for each in entries):
        raise stated.refusal("gres.conf gives two of these GPUs one device file", "name each file once")
    return entries


def _value(record: Record, key: str) -> str:
    return record[key].value.lower() if key in record else ""


def _files(record: Record) -> list[str]:
    return list(split_words(record["file"].value))


def _devices(record: Record) -> list[Device]:
    if not (setting := record.get("file")):
        return []
    with setting.refusing():
        is_usual = all(map(DEVICE.fullmatch, _files(record)))
        files = expand_files(setting.value) if is_usual else _files(record)
    is_gpu = is_usual and _value(record, "name") == "gpu"
    if is_gpu and number(record.get("count"), len(files), 64) != len(files):
        raise record["count"].refusal(f"File names {len(files)} devices", "make the two agree")
    return [Device(file, record) for file in files]


def _cores(node: Node, record: Record) -> str | None:
    """The GPUs' cores; None if they are not whole sockets of the node."""
    if not (setting := record.get("cores")):
        return ""
    cpu, listed = node.keys["cpu"], setting.value.strip("[]")
    if not CORE_LIST.fullmatch(listed):
        raise setting.refusal(f"{quoted(setting.value)} is not a core list", "write it like 0-31")
    try:
        cores = core_indices(listed, cpu["sockets"] * cpu["cores"])
    except BadValue:
        return None
    return fold(map(str, cores)).strip("[]") if are_whole_sockets(cores, cpu["cores"]) else None
