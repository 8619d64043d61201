# Managed by Motley. Changes made here are lost.
"""Turns chunks into Slurm's nodes, tasks, memory and GPUs."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from .chunks import Chunk
from .cluster import Cluster, Node
from .job import Layout, Share
from .values import Refused

ARCHITECTURES = ("x86_64", "aarch64")


@dataclass
class Needs:
    """All that -l and -L require of the nodes. Memory is in MiB, and 0 is not stated."""

    chunks: list[Chunk]
    arrangement: str = "scatter"  # a node for each chunk; pack: one for all; free: any
    partition: str = ""
    memory: int = 0
    virtual_memory: int = 0
    core_memory: int = 0
    core_virtual_memory: int = 0
    gpus: int = 0
    hosts: list[str] = field(default_factory=list)
    excluded: set[str] = field(default_factory=set)
    gres: list[str] = field(default_factory=list)


def place(needs: Needs, cluster: Cluster, notices: list[str]) -> tuple[dict[str, str], Layout]:
    first = needs.chunks[0]
    for chunk in needs.chunks:
        lacked = {feature[1:] for feature in chunk.features if feature.startswith("!")}
        chunk.features = list(dict.fromkeys(each for each in chunk.features if not each.startswith("!")))
        if lacked:
            needs.excluded |= {node.name for node in cluster.nodes if lacked.intersection(node.features)}
    is_loose = needs.arrangement == "free" and len(needs.chunks) == 1 and first.number > 1
    # Slurm keeps the cores of a task together, and nothing larger. select's ranks are what tasks mean to MPI.
    if is_loose and not (
        first.gpus or first.host or first.is_exclusive or (first.threads and first.ranks > 1)
    ):
        flags, layout = _anywhere(needs, first, cluster)
    else:
        flags, layout = _by_node(needs, _nodes(needs, cluster), cluster, notices)
    flags["exclude"] = ",".join(sorted(needs.excluded))
    return flags, layout


def _anywhere(needs: Needs, chunk: Chunk, cluster: Cluster) -> tuple[dict[str, str], Layout]:
    cores = chunk.number * chunk.cores
    _allow_only(needs, cluster)
    per_core = chunk.memory / chunk.cores or needs.memory / cores or needs.core_memory
    virtual = chunk.virtual_memory / chunk.cores or needs.virtual_memory / cores or needs.core_virtual_memory
    usable = len(cluster.nodes_of(needs.partition)) if virtual else 0
    on_a_node = math.ceil(chunk.number / (usable or 1)) * chunk.cores
    flags = {
        "ntasks": str(chunk.number),
        "cpus-per-task": str(chunk.cores) if chunk.cores > 1 else "",
        "mem-per-cpu": _size(per_core or _at_most_real(virtual, on_a_node, needs, cluster)),
        "gpus": _gpus(chunk.gpu_type, needs.gpus),
        "gres": ",".join(needs.gres),
        "constraint": "&".join(chunk.features),
    }
    return flags, Layout([], chunk.ranks, chunk.threads)


def _nodes(needs: Needs, cluster: Cluster) -> list[Chunk]:
    """A chunk for each node."""
    groups: dict[str, list[Chunk]] = {}
    chunks = [chunk for chunk in needs.chunks for _ in range(chunk.number)]
    together = len(chunks) if needs.arrangement == "pack" else 1
    if needs.arrangement == "free" and len(chunks) > 1:
        usable = [node for node in cluster.nodes_of(needs.partition) if node.name not in needs.excluded]
        fitting = sum(any(_fits(node, chunk) for chunk in needs.chunks) for node in usable)
        together = math.ceil(len(chunks) / (fitting or len(chunks)))
    for index, chunk in enumerate(chunks):
        is_named = chunk.host and needs.arrangement != "pack"
        groups.setdefault(chunk.host if is_named else f"#{index // together}", []).append(chunk)
    return [_joined(group) for group in groups.values()]


def _fits(node: Node, chunk: Chunk) -> bool:
    has_gpus = any(gres.startswith("gpu:") for gres in node.gres)
    return _has(node, chunk.features) and node.cpus >= chunk.cores and (has_gpus or not chunk.gpus)


def _has(node: Node, features: list[str]) -> bool:
    return all(set(term.strip("()").split("|")).intersection(node.features) for term in features)


def _joined(chunks: list[Chunk]) -> Chunk:
    if len(hosts := {chunk.host for chunk in chunks if chunk.host}) > 1:
        raise Refused(f"place=pack is one node, and {' and '.join(sorted(hosts))} are named")
    return replace(
        chunks[0],
        number=1,
        cores=sum(chunk.cores for chunk in chunks),
        ranks=sum(chunk.ranks for chunk in chunks),
        memory=sum(chunk.memory for chunk in chunks),
        virtual_memory=sum(chunk.virtual_memory for chunk in chunks),
        gpus=sum(chunk.gpus for chunk in chunks),
        host="".join(hosts),
        features=list(dict.fromkeys(feature for chunk in chunks for feature in chunk.features)),
    )


def _by_node(
    needs: Needs, nodes: list[Chunk], cluster: Cluster, notices: list[str]
) -> tuple[dict[str, str], Layout]:
    """Slurm gives all nodes of a job the same, so each gets the most that any asks for."""
    for node in nodes:
        node.gpus = node.gpus or math.ceil(needs.gpus / len(nodes))
    cores, gpus = max(node.cores for node in nodes), max(node.gpus for node in nodes)
    ranks = max(node.ranks for node in nodes if node.cores == cores)
    tasks = ranks if ranks and cores % ranks == 0 else cores
    share = cores / sum(node.cores for node in nodes)
    memory = max(node.memory for node in nodes) or needs.memory * share
    virtual = max(node.virtual_memory for node in nodes) or needs.virtual_memory * share
    if not memory and not needs.core_memory:
        memory = _at_most_real(virtual or needs.core_virtual_memory * cores, 1, needs, cluster)
    if len({(node.cores, node.gpus) for node in nodes}) > 1:
        amounts = f"{cores} cores" + f" and {gpus} GPUs" * bool(gpus)
        notices.append(
            f"the nodes differ: Slurm reserves {amounts} on each, and the script sees what it asked for"
        )
    if len(needs.hosts) > len(nodes):
        _allow_only(needs, cluster)
    named = [node.host for node in nodes if node.host] + (
        needs.hosts if len(needs.hosts) <= len(nodes) else []
    )
    gpu_type = next((chunk.gpu_type for chunk in needs.chunks if chunk.gpu_type), "")
    flags = {
        "nodes": str(len(nodes)),
        "nodelist": ",".join(dict.fromkeys(named)),
        "ntasks-per-node": str(tasks),
        "cpus-per-task": str(cores // tasks) if cores > tasks else "",
        "mem": _size(memory),
        "mem-per-cpu": "" if memory else _size(needs.core_memory),
        "gres": ",".join([f"gpu:{_gpus(gpu_type, gpus)}"] * bool(gpus) + needs.gres),
    }
    kinds = {frozenset(node.features) for node in nodes}
    flags |= (
        _mixed_features(nodes, cluster) if len(kinds) > 1 else {"constraint": "&".join(nodes[0].features)}
    )
    eligible = {kind: _names(sorted(kind), cluster) if kind and len(kinds) > 1 else () for kind in kinds}
    shares = Counter(
        (node.ranks, node.gpus, (node.host,) if node.host else eligible[frozenset(node.features)])
        for node in nodes
    )
    layout = [Share(number, lines, devices, [*hosts]) for (lines, devices, hosts), number in shares.items()]
    return flags, Layout(layout, 1, nodes[0].threads)


def _names(features: list[str], cluster: Cluster) -> tuple[str, ...]:
    return tuple({node.name for node in cluster.nodes if _has(node, features)})


def _mixed_features(nodes: list[Chunk], cluster: Cluster) -> dict[str, str]:
    wanted = next(node.features for node in nodes if node.features)
    if any("|" in feature for node in nodes for feature in node.features):
        raise Refused("Slurm takes no choice of features, with |, where the nodes differ in theirs")
    # Slurm finds no nodes unless every one is counted, so the plain ones are, by their architecture.
    like = next((node.features for node in cluster.nodes if _has(node, wanted)), [])
    plain = [feature for feature in like if feature in ARCHITECTURES]
    counts = Counter("&".join(sorted(node.features or plain)) for node in nodes)
    terms = [
        f"({term})*{number}" if "&" in term else f"{term}*{number}" for term, number in counts.items() if term
    ]
    return {"constraint": f"[{'&'.join(terms)}]", "batch": "&".join(nodes[0].features)}


def _allow_only(needs: Needs, cluster: Cluster) -> None:
    """Slurm has no one way, in all its releases, to choose among named nodes."""
    if needs.hosts:
        needs.excluded |= {node.name for node in cluster.nodes_of(needs.partition)}.difference(needs.hosts)


def _at_most_real(virtual: float, times: int, needs: Needs, cluster: Cluster) -> float:
    """Virtual memory may well be more than any node has."""
    if not virtual:
        return 0
    return min(
        virtual, max((node.memory // times for node in cluster.nodes_of(needs.partition)), default=virtual)
    )


def _gpus(kind: str, number: int) -> str:
    return f"{kind}:{number}".lstrip(":") if number else ""


def _size(mebibytes: float) -> str:
    return f"{math.ceil(round(mebibytes, 3)) or 1}M" if mebibytes else ""
