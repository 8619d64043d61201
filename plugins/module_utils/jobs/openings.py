"""The changes with which a waiting job would fit the nodes that are free now."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from ..slurm.commands import Slurm
from .fit import misfit
from .offer import Node, Offer, shown
from .queue import Job, amount, read_gres

OUT = re.compile("DOWN|DRAIN|FAIL|NOT_RESPONDING|INVALID|FUTURE")
ARCHITECTURES = {"x86_64", "aarch64"}


class Openings:
    def __init__(self, slurm: Slurm, job: Job, offer: Offer, wants_whole_nodes: bool) -> None:
        self._job, self._offer, self._expand = job, offer, functools.lru_cache(maxsize=None)(slurm.expand)
        self._rows = {row["nodename"]: row for row in shown(slurm, "node", "--details")}
        self._whole = wants_whole_nodes
        self._free = self._with_nodes(lambda row: not OUT.search(row["state"]))

    @property
    def lack(self) -> str:
        """What is not free. Empty if the job fits."""
        return misfit(self._job, self._free, self._expand)

    @property
    def nodes_out(self) -> list[str]:
        """Those of its partitions, if it would fit with them."""
        if not self.lack or misfit(self._job, self._with_nodes(lambda row: True), self._expand):
            return []
        offered = {node for name in self._job.partitions for node in self._offer.partitions[name].nodes}
        return sorted(
            self._expand(self._job.required) - self._free.nodes.keys() or offered - self._free.nodes.keys()
        )

    def changes(self) -> Iterator[tuple[str, str]]:
        """Each is in words, and as the arguments of `scontrol update`."""
        job = self._job
        # Its programs may run on no other kind of CPU, and it should keep no job from a GPU.
        own = self._kinds(job.partitions)
        for name in (name for name in self._offer.partitions if name not in job.partitions):
            if self._kinds([name]) <= own and self._fits(replace(job, partitions=[name])):
                yield f"in the partition {name}", f"Partition={name}"
        if not self.lack:
            return
        if job.required and self._fits(replace(job, required="")):
            yield f"without asking for {job.required}", "ReqNodeList="
        longest = int(min(job.minutes, 365 * 1440))
        if minutes := self._most(longest, lambda n: replace(job, minutes=n)):
            # It takes a moment to read this and act on it.
            minutes = max(minutes - 1 - minutes // 50, 1)
            yield (
                f"with a time limit of {minutes} minutes, which ends before a reservation",
                f"TimeLimit={minutes}",
            )
        for field, key in (("memory_per_node", "MinMemoryNode"), ("memory_per_cpu", "MinMemoryCPU")):
            if size := self._most(getattr(job, field), lambda n, field=field: replace(job, **{field: n})):  # type: ignore[misc]
                yield (
                    f"with {size} MiB for each {field.rpartition('_')[2].replace('cpu', 'CPU')}",
                    f"{key}={size}",
                )
        if cpus := self._most(job.cpus, functools.partial(_with_cpus, job)):
            yield f"if it is submitted again with {cpus} of its {job.cpus} CPUs", ""

    def _kinds(self, partitions: list[str]) -> set[tuple[frozenset[str], bool]]:
        """Of their nodes: the architecture, and whether it has GPUs or the like."""
        offer = self._offer
        nodes = (offer.nodes[node] for name in partitions for node in offer.partitions[name].nodes)
        return {(node.features & ARCHITECTURES, bool(node.gres)) for node in nodes}

    def _fits(self, job: Job) -> bool:
        return not misfit(job, self._free, self._expand)

    def _most(self, asked: int, changed: Callable[[int], Job]) -> int:
        """The largest amount below `asked` with which it fits. 0 if there is none."""
        low, high = 0, asked - 1
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self._fits(changed(middle)) else (low, middle - 1)
        return low

    def _with_nodes(self, takes: Callable[[dict[str, str]], bool]) -> Offer:
        now = datetime.now()
        rows = {
            name: row
            for name, row in self._rows.items()
            if takes(row) and not (self._whole and amount(row["cpualloc"]))
        }
        nodes = {name: _unused(self._offer.nodes[name], row) for name, row in rows.items()}
        # A job fits before a reservation if it ends by that one's next start.
        reservations = {
            name: replace(each, gap=max(math.floor((each.span[0] - now).total_seconds() / 60), 0))
            for name, each in self._offer.reservations.items()
        }
        return replace(self._offer, nodes=nodes, reservations=reservations)


def _with_cpus(job: Job, cpus: int) -> Job:
    return replace(
        job, cpus=cpus, cpus_per_node=min(job.cpus_per_node, cpus), least_nodes=min(job.least_nodes, cpus)
    )


def _unused(node: Node, row: dict[str, str]) -> Node:
    held = read_gres(row.get("gresused", "").replace(":(null)", ""))
    gres = {key: count - held.get(key, 0) for key, count in node.gres.items()}
    return replace(
        node,
        cpus=node.cpus - amount(row["cpualloc"]),
        memory=node.memory - amount(row["allocmem"]),
        gres=gres,
    )
