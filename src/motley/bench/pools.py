"""Nodes that should be equally fast, and the partition in which a job gets them."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from motley.derive.nodes import node_types
from motley.model.hostlist import brief, in_order
from motley.model.keys.slurm import Partition
from motley.model.site import Host, Site
from motley.model.units import Arch
from motley.slurm.admission import Submitter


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
    # Of the job, where the partition does not admit the usual account or QOS.
    account: str = ""
    qos: str = ""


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
    """`way_in` takes a partition, and `counts` gives the node counts that it allows a job."""

    def __init__(
        self,
        site: Site,
        way_in: Callable[[str], Submitter | None] = lambda _: Submitter(""),
        counts: Callable[[str], range] = lambda _: range(2**32),
    ) -> None:
        self._site, named = site, site.description.benchmarks.partition
        self.members = {name: set(nodes) for name, nodes in site.partitions.items() if named in (None, name)}
        self._ways, self.counts = {name: way_in(name) for name in self.members}, counts

    def best(self, nodes: Collection[str], count: int, seconds: float) -> Place:
        """It has fewer nodes than `count` where no partition gives the user so many."""

        def stated(name: str) -> Partition:
            return self._site.description.partitions.get(name, Partition())

        def granted(name: str) -> int:
            allowed = self.counts(name)
            most = min(len(self.members[name].intersection(nodes)), count, allowed.stop - 1)
            return most if self._ways[name] and most in allowed else 0

        def rank(name: str) -> tuple[float, ...]:
            time = min(stated(name).max_time or math.inf, seconds)
            # A job of a higher tier could push users' jobs out.
            return -granted(name), stated(name).tier or 1, -time, name != self._site.default_partition

        name = min(self.members, key=rank)
        inside = [node for node in nodes if node in self.members[name]]
        inside = inside[: granted(name)] if granted(name) < count else inside
        others = list(self.members[name].difference(nodes)) if len(inside) > count else []
        way = self._ways[name] or Submitter("")
        longest = min(stated(name).max_time or math.inf, seconds)
        return Place(name, inside, others, longest, way.account, way.qos)
