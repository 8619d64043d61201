"""NodeName and DownNodes lines."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from motley.importing.conversion import Conversion, Keys, Record, number, words
from motley.model.hostlist import MAX_HOSTS, TooManyHosts, brief, fold_in_order
from motley.model.resolve import is_node_name
from motley.model.slurm_conf import Line, Setting
from motley.model.slurm_keys import NODE_KEYS, PER_NODE_KEYS
from motley.model.slurm_values import NODE_WORDS, per_node
from motley.model.units import ARCH_NAMES, Arch, SlurmVersion
from motley.model.values import NAME

# Other files read these keys, host by host.
OTHERS = ("nodename", *map(str.lower, PER_NODE_KEYS), "gres")
OUT_OF_SERVICE = ("DOWN", "DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING")
NOT_THERE = ("CLOUD", "FUTURE")
ARCH_FEATURES: dict[str, Arch] = {**ARCH_NAMES, "arm": "aarch64", "kunpeng": "aarch64"}
# Before this release, Slurm rounds down the sockets that it infers from CPUs.
WHOLE_SOCKETS_ONLY = SlurmVersion(25, 5)
HEAVIEST = 2**32 - 2


@dataclass
class Node:
    name: str
    line: Record
    # The node's keys in cluster.yml.
    keys: Keys
    # This node's own part of NodeAddr and similar keys.
    own: dict[str, str] = field(default_factory=dict)

    def pass_on(self, settings: Keys) -> None:
        if settings:
            self.keys["slurm"] = self.keys.get("slurm", {}) | settings


def read_nodes(conversion: Conversion, lines: list[Line], arch: Arch) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for record in _records(conversion, lines):
        head = record["nodename"]
        names, keys = conversion.names(head), _keys(conversion, record, arch)
        parts = {
            key: _each(conversion, own, len(names))
            for key in PER_NODE_KEYS
            if (own := record.get(key.lower()))
        }
        conversion.model("groups", head)
        for index, name in enumerate(names):
            if name in nodes:
                first = nodes[name].line["nodename"]
                raise head.refusal(f"{name} is also on line {first.line} of {first.file.name}", "keep one")
            if not is_node_name(name) and name != "localhost":
                raise head.refusal(f"Motley cannot call a node {name}", "give it its short host name")
            nodes[name] = Node(name, record, {**keys}, {key: each[index] for key, each in parts.items()})
        if len(nodes) > MAX_HOSTS:
            raise head.refusal(TooManyHosts().problem, TooManyHosts().hint)
    for record in conversion.records(lines, "downnodes"):
        conversion.model("offline", *map(record.get, ("downnodes", "state", "reason")))
        head = record["downnodes"]
        names = [*nodes] if head.value.upper() == "ALL" else conversion.names(head)
        if unknown := {*names} - nodes.keys():
            conversion.drop(f"for {brief(unknown)}, which no NodeName line has", head)
        down = {"state": replace(head, key="State", value="DOWN")}
        down["reason"] = replace(head, key="Reason", value="Set in slurm.conf")
        stated = [record.get(key, usual) for key, usual in down.items()]
        for name in {*names} & nodes.keys():
            nodes[name].keys["offline"] = _reason(record)
            nodes[name].pass_on(conversion.passed("offline", stated, NODE_KEYS, NODE_WORDS))
    return nodes


def _records(conversion: Conversion, lines: list[Line]) -> Iterator[Record]:
    """A line's own features replace DEFAULT's in either spelling, but DEFAULT's CPUs beat its Procs."""
    for record in conversion.records(lines, "nodename"):
        own, head = {**record}, record["nodename"]
        conversion.prefer(own, "cpus", "procs")
        if (plural := own.get("features")) and (plural.file, plural.line) == (head.file, head.line):
            singular = own.get("feature", plural)
            own |= {} if (singular.file, singular.line) == (head.file, head.line) else {"feature": plural}
        conversion.prefer(own, "feature", "features")
        yield {"features" if key == "feature" else key: setting for key, setting in own.items()}


def known_nodes(setting: Setting, names: Iterable[str], nodes: Mapping[str, Node]) -> list[str]:
    named = list(names)
    if unknown := [name for name in named if name not in nodes]:
        raise setting.refusal(f"no NodeName line has {brief(unknown)}", "add one, or correct the name")
    return named


def _each(conversion: Conversion, setting: Setting, count: int) -> list[str]:
    is_hostlist = setting.name != "port" and ":" not in setting.value
    with setting.refusing():
        return per_node(
            setting.key, fold_in_order(conversion.names(setting)) if is_hostlist else setting.value, count
        )


def _reason(record: Record) -> str:
    stated = " ".join(record["reason"].value.split()) if "reason" in record else ""
    # `offline` would read these as a boolean.
    is_word = stated.lower() in ("", "true", "false", "yes", "no", "on", "off")
    return "down in slurm.conf" if is_word else stated


def _keys(conversion: Conversion, record: Record, arch: Arch) -> Keys:
    left = {key: setting for key, setting in record.items() if key not in OTHERS}
    features, passed = list(dict.fromkeys(words(left.get("features")))), Keys()
    named = (ARCH_FEATURES[each.lower()] for each in features if each.lower() in ARCH_FEATURES)
    keys: Keys = {"arch": next(named, arch), **_layout(conversion, left, passed)}
    keys["real_memory"] = number(left.get("realmemory"), 1, 64) or 1
    keys["weight"] = min(number(left.get("weight"), 1, 32), HEAVIEST)
    if reserved := number(left.get("corespeccount"), 0):
        if reserved >= keys["cpu"]["sockets"] * keys["cpu"]["cores"]:
            passed["CoreSpecCount"] = reserved
        else:
            keys["reserved_cores"] = reserved
    keys["features"] = [each for each in features if re.fullmatch(NAME, each) and each != keys["arch"]]
    if unusual := [each for each in features if not re.fullmatch(NAME, each)]:
        passed["Features"] = ",".join(unusual)
    wheres = {"realmemory": "real_memory", "corespeccount": "reserved_cores"}
    for key in (*wheres, "weight", "features"):
        conversion.model(wheres.get(key, key), left.pop(key, None))
    state = left["state"].value.upper() if "state" in left else ""
    if state in OUT_OF_SERVICE:
        keys["offline"] = _reason(left)
        conversion.model("offline", left["state"], left.get("reason"))
    elif state == "UNKNOWN":
        conversion.model("Slurm's default", left.pop("state"))
    elif state in NOT_THERE:
        keys["managed"] = False
    passed |= conversion.passed("the nodes' `slurm`", left.values(), NODE_KEYS, NODE_WORDS)
    return keys | ({"slurm": passed} if passed else {})


def _layout(conversion: Conversion, left: Record, passed: Keys) -> Keys:
    """The CPU layout, completed and corrected as slurmctld does it."""
    counts = ("boards", "socketsperboard", "sockets", "corespersocket", "threadspercore", "cpus")
    stated = {key: left.pop(key) for key in counts if key in left}
    boards, per_board, sockets, cores, threads, cpus = (number(stated.get(key), 1) or 1 for key in counts)
    if "socketsperboard" in stated:
        sockets = boards * per_board
        stated.pop("sockets", None)
    elif "sockets" not in stated:
        is_whole = not cpus % (cores * threads) or conversion.version < WHOLE_SOCKETS_ONLY
        sockets = ("cpus" in stated and is_whole and cpus // (cores * threads)) or boards
    conversion.model("cpu", *stated.values())
    if 1 < boards <= sockets:
        passed["Boards"] = boards
    keys: Keys = {"cpu": {"sockets": sockets, "cores": cores} | ({"threads": threads} if threads > 1 else {})}
    every = sockets * cores * threads
    if "cpus" not in stated or cpus == every:
        return keys
    if cpus == sockets * cores:
        return keys | {"cpus": cpus}
    if cpus == sockets:
        passed["CPUs"] = cpus
    else:
        layout = f"{sockets} sockets of {cores} cores with {threads} threads"
        conversion.drop(f"it does not fit {layout}, so Slurm counts {every}", stated["cpus"])
    return keys
