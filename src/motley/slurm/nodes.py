"""Nodes as sinfo lists them."""

import re
from dataclasses import dataclass

# Only the last may hold a `|`.
FIELDS = "NodeList,PartitionName,StateLong,CPUs,CPUsState,Memory,Weight,Features,Gres,GresUsed,Reason"
NODE_FORMAT = f"{FIELDS.replace(',', ':|,')}:"
# How the reasons start that no person gave.
AUTOMATIC = ("motley", "Not responding", "Node unexpectedly rebooted")


@dataclass(frozen=True)
class Node:
    partitions: list[str]
    state: str
    cpus: int
    cpus_used: int
    memory: int
    weight: int
    features: set[str]
    # Each like gpu:a100:2.
    gres: set[str]
    gres_used: set[str]
    reason: str

    @property
    def is_out(self) -> bool:
        return self.state.startswith(("drain", "down", "fail", "inval"))

    @property
    def is_held_by_person(self) -> bool:
        return self.is_out and not self.reason.startswith(AUTOMATIC)

    @property
    def responds(self) -> bool:
        return not self.state.startswith("unknown") and not self.state.endswith("*")

    @property
    def takes_jobs(self) -> bool:
        return self.responds and not self.is_out


def read_nodes(listing: str) -> dict[str, Node]:
    """sinfo prints a node once for each of its partitions."""
    nodes: dict[str, Node] = {}
    for line in listing.splitlines():
        cells = [cell.strip() for cell in line.split("|", FIELDS.count(","))]
        name, partition, state, cpus, by_state, memory, weight, features, gres, used, reason = cells
        numbers = int(cpus), int(by_state.partition("/")[0]), int(memory), int(weight)
        node = Node([], state, *numbers, {*features.split(",")}, _gres(gres), _gres(used), reason)
        nodes.setdefault(name, node).partitions.append(partition)
    return nodes


def _gres(text: str) -> set[str]:
    """Without sockets and indexes. Some releases print a missing type as (null)."""
    return {*filter(None, re.sub(r"\(.*?\)", "", text.replace(":(null)", "")).split(","))}


def gpus_by_type(gres: set[str]) -> dict[str, int]:
    matches = (re.fullmatch(r"gpu:(?:([\w.-]+):)?(\d+)", each) for each in gres)
    return {match[1] or "gpu": int(match[2]) for match in matches if match}
