"""PartitionName and NodeSet lines."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from motley.importing.conversion import Conversion, Keys, Record, check_new_name, number, words
from motley.importing.nodes import Node, known_nodes
from motley.model.errors import quoted
from motley.model.hostlist import brief, fold
from motley.model.slurm_conf import Line, Setting
from motley.model.slurm_keys import PARTITION_KEYS
from motley.model.slurm_values import NO, PARTITION_WORDS, YES, parse_minutes

HIGHEST_TIER = 65_533
UNINHERITED = ("disablerootjobs", "exclusivetopo", "exclusiveuser", "powerdownonidle", "selecttypeparameters")


@dataclass
class Offer:
    # The nodes other than those of its node sets. None for all.
    nodes: set[str] | None
    keys: Keys


def read_node_sets(conversion: Conversion, lines: list[Line], nodes: Mapping[str, Node]) -> dict[str, Keys]:
    sets: dict[str, Keys] = {}
    for record in conversion.records(lines, "nodeset"):
        head, feature, named = record["nodeset"], record.get("feature"), record.get("nodes")
        check_new_name(head, "node set", {*sets, *nodes})
        conversion.model("node_sets", head, feature, named)
        members = {*nodes} if named and named.value.upper() == "ALL" else {*conversion.names(named)}
        if unknown := members - nodes.keys():
            conversion.drop(f"for {brief(unknown)}, which no NodeName line has", named)
        keys: Keys = {"feature": feature.value} if feature else {}
        if feature:
            conversion.mention(head, len(nodes))
            having = {
                name for name, node in nodes.items() if feature.value in words(node.line.get("features"))
            }
            if any(feature.value in _derived_features(nodes[name]) for name in nodes.keys() - having):
                conversion.to_confirm(
                    f"Motley gives more nodes the feature {feature.value}, so {head.value} lists its nodes."
                )
                keys, members = {}, members | having
        sets[head.value] = ({"hosts": fold(members - unknown)} if members - unknown else {}) | keys
    return sets


def _derived_features(node: Node) -> set[str]:
    return {node.keys["arch"], *(gpu.get("type") for gpu in node.keys.get("gpus", ()))}


def read_partitions(
    conversion: Conversion, lines: list[Line], nodes: Mapping[str, Node], sets: Mapping[str, Keys]
) -> dict[str, Offer]:
    offers: dict[str, Offer] = {}
    default: tuple[Setting, Offer] | None = None
    for record in conversion.records(lines, "partitionname", UNINHERITED):
        left = {**record}
        head, named, marked = left.pop("partitionname"), left.pop("nodes", None), left.pop("default", None)
        check_new_name(head, "partition", offers)
        offer = offers[head.value] = _offer(conversion, named, nodes, sets)
        offer.keys |= _keys(conversion, left)
        conversion.model("partitions", head, named, marked)
        if marked and marked.value.lower() not in YES + NO:
            raise marked.refusal(f"{quoted(marked.value)} is neither YES nor NO", "write one of them")
        if marked and marked.value.lower() in YES:
            if default and default[0] is not marked:
                conversion.drop(f"Slurm takes the last default, {head.value}", default[0])
            default = marked, offer
    if default:
        default[1].keys = {"default": True} | default[1].keys
    return offers


def _offer(
    conversion: Conversion, setting: Setting | None, nodes: Mapping[str, Node], sets: Mapping[str, Keys]
) -> Offer:
    if not setting:
        return Offer(set(), {})
    if setting.value.upper() == "ALL":
        return Offer(None, {})
    names = dict.fromkeys(conversion.names(setting))
    named_sets = [name for name in names if name in sets]
    own = known_nodes(setting, names.keys() - sets.keys(), nodes)
    return Offer({*own}, {"node_sets": named_sets} if named_sets else {})


def _keys(conversion: Conversion, left: Record) -> Keys:
    keys: Keys = {}
    longest, usual = (_minutes(left.get(key)) for key in ("maxtime", "defaulttime"))
    if longest and usual and longest < usual:
        conversion.drop("it is longer than MaxTime, so Slurm ignores it", left.pop("defaulttime"))
    if "defaulttime" in left and usual is None:
        conversion.model("Slurm's default", left.pop("defaulttime"))
    for key, where, minutes in (("maxtime", "max_time", longest), ("defaulttime", "default_time", usual)):
        if key in left and minutes != 0:
            conversion.model(where, left.pop(key))
            if minutes and not (key == "maxtime" and math.isinf(minutes)):
                keys[where] = _duration(minutes)
    if old := left.pop("priority", None):
        conversion.model("tier, and PriorityJobFactor", old)
        for key in ("PriorityTier", "PriorityJobFactor"):
            conversion.drop("Slurm takes Priority in its place", left.get(key.lower()))
            left[key.lower()] = replace(old, key=key)
    if 0 < (tier := number(left.get("prioritytier"), 0)) <= HIGHEST_TIER:
        conversion.model("tier", left.pop("prioritytier"))
        keys |= {"tier": tier} if tier > 1 else {}
    conversion.prefer(left, "oversubscribe", "shared")
    if "oversubscribe" in left and left["oversubscribe"].value.upper() == "EXCLUSIVE":
        conversion.model("exclusive", left.pop("oversubscribe"))
        keys["exclusive"] = True
    if "state" in left and left["state"].value.upper() == "UP":
        conversion.model("Slurm's default", left.pop("state"))
    passed = conversion.passed("the partition's `slurm`", left.values(), PARTITION_KEYS, PARTITION_WORDS)
    return keys | ({"slurm": passed} if passed else {})


def _minutes(setting: Setting | None) -> float | None:
    if not setting or setting.value.upper() == "NONE":
        return None
    with setting.refusing():
        return parse_minutes(setting.value)


def _duration(minutes: float) -> str:
    if math.isinf(minutes):
        return "unlimited"
    unit, size = next(each for each in (("d", 1440), ("h", 60), ("m", 1)) if minutes % each[1] == 0)
    return f"{int(minutes // size)}{unit}"
