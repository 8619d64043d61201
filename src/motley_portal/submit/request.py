"""How much a script asks for, to compare with what the cluster has and allows."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from motley_portal.slurm import cluster
from motley_portal.slurm.records import mebibytes
from motley_portal.submit.options import gpus_in, minutes_in, options_of


@dataclass(frozen=True)
class Request:
    """Where the script leaves Slurm a choice, a figure is the least that would do. Memory is in MiB."""

    options: dict[str, str]
    partitions: list[dict[str, str]]

    @property
    def nodes(self) -> int:
        """0 where Slurm chooses."""
        return self._number("nodes")

    @property
    def tasks(self) -> int:
        return self._number("ntasks") or max(1, self.nodes) * max(1, self._number("ntasks-per-node"))

    @property
    def cores(self) -> int:
        return max(
            self.tasks * max(1, self._number("cpus-per-task")), self.gpus * self._number("cpus-per-gpu")
        )

    @property
    def node_cores(self) -> int:
        return max(self._node_tasks * max(1, self._number("cpus-per-task")), self._number("mincpus"))

    @property
    def gpu_type(self) -> str:
        return next((each.type for each in gpus_in(self.options)), "")

    @property
    def gpus(self) -> int:
        times = {"gpus": 1, "gpus-per-task": self.tasks}
        return sum(each.number * times.get(each.option, max(1, self.nodes)) for each in gpus_in(self.options))

    @property
    def node_gpus(self) -> int:
        def on_a_node(option: str, number: int) -> int:
            if option == "gpus":
                return math.ceil(number / self.nodes) if self.nodes else min(1, number)
            return number * (self._node_tasks if option == "gpus-per-task" else 1)

        return sum(on_a_node(each.option, each.number) for each in gpus_in(self.options))

    @property
    def core_memory(self) -> float:
        return self._size("mem-per-cpu")

    @property
    def node_memory(self) -> float:
        return (
            self._size("mem")
            or self.core_memory * self.node_cores
            or self._size("mem-per-gpu") * self.node_gpus
        )

    @property
    def minutes(self) -> float:
        return minutes_in(self.options.get("time", "")) or math.inf

    @property
    def resources(self) -> dict[str, str]:
        """As Slurm's TRES."""
        nodes, default = (
            max(1, self.nodes),
            next((each.get("DefMemPerCPU", "") for each in self.partitions), ""),
        )
        per_core = self.core_memory or (int(default) if default.isdigit() else 0)
        memory = self._size("mem") * nodes or self._size("mem-per-gpu") * self.gpus or per_core * self.cores
        found: dict[str, object] = {"cpu": self.cores, "node": nodes, "mem": f"{memory:.0f}M"}
        if self.gpus:
            found |= dict.fromkeys(["gres/gpu", f"gres/gpu:{self.gpu_type}".rstrip(":")], self.gpus)
        for name, count in re.findall(r"([^,:*]+)(?:[:*]([0-9]+))?", self.options.get("licenses", "")):
            found[f"license/{name}"] = count or 1
        return {name: str(value) for name, value in found.items()}

    @property
    def _node_tasks(self) -> int:
        if self.nodes:
            return math.ceil(self.tasks / self.nodes)
        return max(1, min(self.tasks, self._number("ntasks-per-node")))

    def _number(self, name: str) -> int:
        return int(found[0]) if (found := re.match("[0-9]{1,9}", self.options.get(name, ""))) else 0

    def _size(self, name: str) -> float:
        found = re.fullmatch("([0-9]{1,15})([KMGT]?)B?", self.options.get(name, "").upper())
        return mebibytes(found[1] + (found[2] or "M")) if found else 0


def request_of(script: str) -> Request:
    options = options_of(script.split("\n"))
    names = options.get("partition", "").split(",")
    return Request(
        options,
        [
            each
            for each in cluster.partitions.get()
            if each["PartitionName"] in names or (names == [""] and each["Default"] == "YES")
        ],
    )
