"""Nodes, partitions and licences."""

import re
from collections import Counter
from dataclasses import dataclass

from motley_portal.gate_client import survey
from motley_portal.slurm.cache import Shared
from motley_portal.slurm.records import known, new_divider, pairs, rows, words

ARCHITECTURES = ("x86_64", "aarch64")
NODE_FIELDS = "NodeList Partition StateLong CPUsState Memory AllocMem Features Gres GresUsed Reason"
# The condition that the cluster page shows, by the start of Slurm's node state.
CONDITIONS = {"idle": "idle", "planned": "idle", "mix": "mixed", "alloc": "full", "comp": "full"}
CONDITIONS |= {"drain": "drained", "maint": "drained", "reserved": "drained", "fail": "drained"}


@dataclass(frozen=True)
class Node:
    name: str
    partitions: list[str]
    state: str
    cores: int
    used_cores: int
    memory: int
    used_memory: int
    features: list[str]
    gpus: Counter[str]
    used_gpus: Counter[str]
    reason: str

    @property
    def arch(self) -> str:
        return next((name for name in ARCHITECTURES if name in self.features), "")

    @property
    def condition(self) -> str:
        fitting = (name for start, name in CONDITIONS.items() if self.state.startswith(start))
        return "down" if self.state.endswith("*") else next(fitting, "down")


def count_gpus(gres: str) -> Counter[str]:
    """The number of GPUs of each type. The type may be empty."""
    counts: Counter[str] = Counter()
    for word in re.sub(r"\([^)]*\)", "", gres).split(","):
        if found := re.fullmatch(r"gpu:(?:(.*):)?(\d+)", word):
            counts[found[1] or ""] += int(found[2])
    return counts


def _fetch_nodes() -> dict[str, Node]:
    divider, fields = new_divider(), NODE_FIELDS.split()
    layout = ",".join(f"{field}:{divider}" for field in fields)
    text = survey("sinfo", "--all", "--Node", "--noheader", f"--Format={layout}")
    found: dict[str, Node] = {}
    for name, partition, state, cpus, memory, taken, features, gres, used, reason in rows(
        text, divider, len(fields)
    ):
        if name not in found:
            busy, *_, cores = map(int, cpus.split("/"))
            sizes = (cores, busy, int(memory), int(taken))
            found[name] = Node(
                name, [], state, *sizes, words(features), count_gpus(gres), count_gpus(used), known(reason)
            )
        found[name].partitions.append(partition.removesuffix("*"))
    return found


def _fetch_hidden() -> set[str]:
    found = re.search(r"(?m)^PrivateData\s*= (.*)", survey("scontrol", "config"))
    return set(words(found[1] if found else ""))


nodes = Shared(_fetch_nodes, 10)
partitions = Shared(lambda: pairs(survey("scontrol", "partition")), 10)
licences = Shared(lambda: pairs(survey("scontrol", "licenses")), 10)
# What users may not see of each other: Slurm's PrivateData.
hidden = Shared(_fetch_hidden, 60)
