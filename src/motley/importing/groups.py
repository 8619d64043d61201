"""Sorts hosts into few groups, with overrides for what is left."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Mapping
from ipaddress import IPv4Address

from motley.grouping import grouped
from motley.importing.addresses import Reach
from motley.importing.conversion import Keys
from motley.importing.nodes import Node
from motley.importing.partitions import Offer
from motley.model.hostlist import DIGITS, fold, fold_in_order, in_order, split_number
from motley.model.slurm_values import per_node_text

NETWORK = "cluster"
# Nodes that differ in these are of different types.
TYPE_KEYS = ("managed", "arch", "cpu", "gpus")
RESERVED_GROUPS = ("all", "ungrouped", "localhost")


class Grouping:
    def __init__(self, nodes: Mapping[str, Node], reach: Reach) -> None:
        self._nodes, self._reach = nodes, reach
        self._taken = {*RESERVED_GROUPS, *nodes, *reach.controllers}
        self._members: dict[str, set[str]] = {}
        self.groups: dict[str, Keys] = {}
        self.overrides: dict[str, Keys] = {}
        # The controllers keep their order, as the first is the primary.
        for _, run in itertools.groupby(reach.controllers, self._node_type):
            self._add("head", list(run), ["controller", "login"])
        others = (name for name in nodes if name not in reach.controllers)
        for names in grouped(others, self._node_type).values():
            self._add(_stem(names), in_order(names), [])

    def partition(self, offer: Offer) -> Keys:
        if offer.nodes is None or (not offer.nodes and "node_sets" in offer.keys):
            return offer.keys
        whole = [name for name, members in self._members.items() if members <= offer.nodes]
        rest = offer.nodes.difference(*(self._members[name] for name in whole))
        named: Keys = {"groups": whole} if whole or not rest else {}
        return named | ({"hosts": fold(rest)} if rest else {}) | offer.keys

    def _node_type(self, name: str) -> str:
        keys = self._nodes[name].keys if name in self._nodes else {}
        own = sorted(self._nodes[name].own) if name in self._nodes else []
        return repr([name in self._reach.addresses, own, *map(keys.get, TYPE_KEYS)])

    def _add(self, stem: str, names: list[str], roles: list[str]) -> None:
        stem += "_group" * (stem in names)
        spellings = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        self._taken.add(name := next(each for each in spellings if each not in self._taken))
        group = self.groups[name] = {"hosts": fold_in_order(names), "roles": roles}
        if names[0] in self._reach.addresses:
            group["interfaces"] = {NETWORK: _interface({each: self._reach.addresses[each] for each in names})}
        if names[0] not in self._nodes:
            return
        roles.append("compute")
        self._members[name] = set(names)
        for each in names if "controller" in roles else ():
            # A controller is set up even where it takes no jobs.
            self._nodes[each].keys.pop("offline", None)
        group |= (shared := _shared([self._nodes[each].keys for each in names]))
        if own := self._nodes[names[0]].own:
            lists = {key: per_node_text(key, [self._nodes[each].own[key] for each in names]) for key in own}
            group["slurm"] = lists | shared.get("slurm", {})
        exceptions: dict[str, tuple[Keys, list[str]]] = {}
        for each in names:
            if rest := _beyond(self._nodes[each].keys, shared):
                exceptions.setdefault(repr(rest), (rest, []))[1].append(each)
        self.overrides |= {fold(hosts): rest for rest, hosts in exceptions.values()}


def _stem(names: list[str]) -> str:
    common = os.path.commonprefix([name.rstrip(DIGITS) for name in names])  # noqa: RUF071
    stem = re.sub(r"\W", "_", common).strip("_")
    return stem[:50] if len(stem) > 1 and stem.isidentifier() and not stem.startswith("motley") else "nodes"


def _interface(addresses: Mapping[str, IPv4Address]) -> Keys:
    numbers = [split_number(name)[1] for name in addresses]
    bases = {
        int(address) - int(number or 0) for number, address in zip(numbers, addresses.values(), strict=True)
    }
    if len(addresses) > 1 and all(numbers) and len(bases) == 1 and min(bases) > 0:
        return {"base": str(IPv4Address(min(bases)))}
    return {"ip": fold_in_order(map(str, addresses.values()))}


def _shared(layers: list[Keys]) -> Keys:
    """An override can add to a group's keys and replace them, but cannot take one away."""
    shared: Keys = {}
    for key in (key for key in layers[0] if all(key in layer for layer in layers)):
        values = [layer[key] for layer in layers]
        if key == "features":
            shared[key] = [feature for feature in values[0] if all(feature in each for each in values)]
        elif key == "slurm":
            shared[key] = _shared(values)
        else:
            commonest = Counter(map(repr, values)).most_common(1)[0][0]
            shared[key] = next(value for value in values if repr(value) == commonest)
    return _without_empty(shared)


def _beyond(keys: Keys, shared: Keys) -> Keys:
    rest = {key: value for key, value in keys.items() if key not in shared or value != shared[key]}
    if "features" in rest:
        rest["features"] = [each for each in rest["features"] if each not in shared.get("features", ())]
    if "slurm" in rest:
        rest["slurm"] = _beyond(rest["slurm"], shared.get("slurm", {}))
    return _without_empty(rest)


def _without_empty(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if value or key not in ("features", "slurm")}
