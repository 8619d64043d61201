"""Nodes that should be equally fast, and the partition in which a job gets them."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from motley.derive.nodes import node_types
from motley.model.hostlist import brief, in_order
from motley.model.keys.slurm import Partition
from motley.model.site import Host, Site
from motley.model.units import Arch


@dataclass(frozen=True)
class Pool:
    node_type: str
    arch: Arch
    # Of each node, as far as jobs get them.
    cores: int
    cpus_a_core: int
    memory: int
    gpus: int
    clock: float | None
    flops_per_cycle: int | None
    # The type, and the hosts too where they differ from most of their type.
    name: str = ""
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Place:
    partition: str
    # Those of the wanted nodes that it has, and its others.
    nodes: list[str]
    others: list[str]
    longest: float


def pools(site: Site, chosen: list[Host]) -> list[Pool]:
    members: dict[Pool, list[str]] = defaultdict(list)
    for line in node_types(site):
        cpus, fitted = line.number("CPUs"), line.number("Sockets") * line.number("CoresPerSocket")
        cores = max(min(cpus, fitted) - line.number("CoreSpecCount"), 1)
        memory = line.number("RealMemory") - line.number("MemSpecLimit")
        for profile, name in ((site.hosts[name].profile, name) for name in line.names):
            stated = profile.settings
            size = (cores, max(cpus // fitted, 1), memory, sum(gpu.count for gpu in stated.gpus or ()))
            members[Pool(profile.node_type, line.arch, *size, stated.clock, stated.flops_per_cycle)] += [name]
    wanted = {host.name for host in chosen if not host.profile.settings.offline}
    found = []
    for pool, names in members.items():
        alike = (each for each in members if each.node_type == pool.node_type)
        usual = max(alike, key=lambda each: len(members[each]))
        name = pool.node_type if pool == usual else f"{pool.node_type} ({brief(names)})"
        if nodes := tuple(in_order(wanted.intersection(names))):
            found.append(dataclasses.replace(pool, name=name, nodes=nodes))
    return found


class Places:
    def __init__(self, site: Site) -> None:
        self._site, named = site, site.description.benchmarks.partition
        self._members = {name: set(nodes) for name, nodes in site.partitions.items() if named in (None, name)}

    def best(self, nodes: Collection[str], count: int, seconds: float) -> Place:
        """It has fewer nodes than `count` where no partition has so many."""

        def stated(name: str) -> Partition:
            return self._site.description.partitions.get(name, Partition())

        def rank(name: str) -> tuple[float, ...]:
            has = min(len(self._members[name].intersection(nodes)), count)
            time = min(stated(name).max_time or math.inf, seconds)
            # A job of a higher tier could push users' jobs out.
            return -has, stated(name).tier or 1, -time, name != self._site.default_partition

        name = min(self._members, key=rank)
        inside = [node for node in nodes if node in self._members[name]]
        others = list(self._members[name].difference(nodes)) if len(inside) > count else []
        return Place(name, inside, others, min(stated(name).max_time or math.inf, seconds))
