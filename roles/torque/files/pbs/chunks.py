# Managed by Motley. Changes made here are lost.
"""Reads the three ways to ask for processors: nodes=, select= and -L."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass, field

from .cluster import Cluster
from .request import Request
from .values import Refused, boolean, count, mebibytes

GPU_MODES = ("default", "exclusive", "exclusive_process", "exclusive_thread", "reseterr", "shared")
ARCHITECTURES = {"amd64": "x86_64", "x86-64": "x86_64", "x64": "x86_64", "arm64": "aarch64"}
BINDINGS = ("usecores", "usethreads", "allowthreads", "usefastcores", "place", "maxtpn")
OFTEN_MISTYPED = (
    "gpus",
    "mem",
    "ncpus",
    "ngpus",
    "nodes",
    "ompthreads",
    "ppn",
    "select",
    "walltime",
)
CGROUPS = ("cpt", "cph", "cgroup_per_task", "cgroup_per_host")


@dataclass
class Chunk:
    """What must be on one node, `number` times. Memory is in MiB, and 0 is not stated."""

    number: int = 1
    cores: int = 1
    ranks: int = 1  # its lines in the node file
    threads: int = 0
    memory: int = 0
    virtual_memory: int = 0
    gpus: int = 0
    gpu_type: str = ""
    host: str = ""
    features: list[str] = field(default_factory=list)  # !NAME is one that the node must lack
    is_exclusive: bool = False


def features(text: str) -> list[str]:
    """Moab joins those that are all needed with a colon."""
    return [
        f"({term})" if "|" in term else term for term in re.split("[:&]", re.sub("[()]", "", text)) if term
    ]


def architecture(name: str) -> list[str]:
    return [] if name.lower() == "linux" else [ARCHITECTURES.get(name.lower(), name)]


def is_gpu_mode(word: str, request: Request) -> bool:
    if word.lower() in GPU_MODES:
        request.pass_over(f"the GPU mode {word}", "the job has its GPUs to itself")
    return word.lower() in GPU_MODES


def memory_size(text: str, request: Request) -> int:
    if (size := mebibytes(text)) == 1:
        request.pass_over(
            f"the memory {text}", "no job runs in 1 MiB or less, and a bare number counts bytes"
        )
    return 0 if size == 1 else size


def read_nodes(text: str, request: Request, cluster: Cluster) -> list[Chunk]:
    """Parses 2:ppn=4:gpus=1:fat+cpu1:ppn=2#excl."""
    specs, *suffixes = text.split("#")
    return [_node_spec([*spec.split(":"), *suffixes], request, cluster) for spec in specs.split("+")]


def _node_spec(words: list[str], request: Request, cluster: Cluster) -> Chunk:
    if not words[0]:
        raise Refused("a part is empty; write it like 2:ppn=4")
    chunk = Chunk()
    if words[0].isdecimal():
        chunk.number = count(words.pop(0))
    elif "=" not in words[0] and not cluster.feature(words[0]):
        name = words.pop(0)
        chunk.host = cluster.host(name) or name
    has_gpus, cores_per_rank = any(word.startswith("gpus=") for word in words), 0
    for key, has_value, value in (word.strip().partition("=") for word in words if word):
        if not has_value:
            if has_gpus and is_gpu_mode(key, request):
                continue
            if key in ("excl", "shared"):
                chunk.is_exclusive = key == "excl"
            elif not cluster.feature(key) and (host := cluster.host(key)):
                chunk.host = host
            else:
                chunk.features += features(cluster.feature(key) or key)
        elif key.lower() in ("ppn", "tpn"):
            chunk.ranks = count(value)
        elif key.lower() in ("ncpus", "cpp"):
            cores_per_rank = count(value)
        else:
            _set_resource(chunk, key.lower(), value, request, cluster)
    chunk.cores = chunk.ranks * max(cores_per_rank, 1)
    return chunk


def read_select(text: str, request: Request, cluster: Cluster) -> list[Chunk]:
    """Parses 2:ncpus=8:mpiprocs=2:mem=4gb+1:ngpus=1."""
    return [_select_chunk(spec.split(":"), request, cluster) for spec in text.split("+")]


def _select_chunk(words: list[str], request: Request, cluster: Cluster) -> Chunk:
    chunk = Chunk(number=1 if "=" in words[0] else count(words.pop(0)), cores=0)
    for key, _, value in (word.strip().partition("=") for word in words if word):
        if key.lower() == "ncpus":
            chunk.cores = count(value, least=0)
        elif key.lower() == "mpiprocs":
            chunk.ranks = count(value, least=0)
        elif key.lower() == "ompthreads":
            chunk.threads = count(value)
        else:
            _set_resource(chunk, key.lower(), value, request, cluster)
    chunk.cores = chunk.cores or max(chunk.ranks * max(chunk.threads, 1), 1)
    chunk.threads = chunk.threads or max(chunk.cores // max(chunk.ranks, 1), 1)
    return chunk


def read_tasks(text: str, request: Request, cluster: Cluster, partition: str) -> Chunk:
    """Parses tasks=4:lprocs=7:memory=4gb."""
    if not text.startswith("tasks="):
        raise Refused("it must begin with tasks=")
    chunk = Chunk()
    for key, _, value in (word.partition("=") for word in text.split(":") if word):
        if key == "tasks":
            chunk.number = count(value)
        elif (key, value) == ("lprocs", "all"):
            chunk.cores = min((node.cpus for node in cluster.nodes_of(partition)), default=1)
            chunk.is_exclusive = True
        elif key == "lprocs":
            chunk.cores = count(value)
        elif (key, value) == ("place", "node"):
            chunk.is_exclusive = True
        elif key in (*BINDINGS, *CGROUPS, *GPU_MODES, "disk", "opsys"):
            request.pass_over(f"-L {key}")
        else:
            _set_resource(chunk, {"memory": "mem", "swap": "vmem"}.get(key, key), value, request, cluster)
    chunk.ranks = chunk.cores
    return chunk


def _set_resource(chunk: Chunk, key: str, value: str, request: Request, cluster: Cluster) -> None:
    if key == "mem":
        chunk.memory = memory_size(value, request)
    elif key == "vmem":
        chunk.virtual_memory = memory_size(value, request)
    elif key in ("gpus", "ngpus", "naccelerators"):
        chunk.gpus = count(value, least=0)
    elif key == "accelerator":
        chunk.gpus = chunk.gpus or int(bool(boolean(value)))
    elif key in ("host", "vnode"):
        chunk.host = cluster.host(value) or value
    elif key == "arch":
        chunk.features += architecture(value)
    elif key == "feature":
        chunk.features += features(value)
    elif key == "eoe":
        request.pass_over(f"{key}={value}")
    else:
        set_own_resource(chunk, key, value, cluster)


def set_own_resource(chunk: Chunk, key: str, value: str, cluster: Cluster) -> None:
    """Applies a resource that the old cluster defined, like ib=true, model=skylake or gpu_type=a100."""
    if boolean(value) is False:
        chunk.features.append(f"!{cluster.feature(key) or key}")
    elif (boolean(value) or not value) and (feature := cluster.feature(key)):
        chunk.features.append(feature)
    elif re.search("gpu|accelerator", key) and (gres := cluster.gres(f"gpu:{value}")):
        chunk.gpu_type = gres.partition(":")[2]
    elif feature := cluster.feature(value):
        chunk.features.append(feature)
    elif meant := difflib.get_close_matches(key, [each for each in OFTEN_MISTYPED if each != key], 1, 0.65):
        raise Refused(f"{key} is not known; did you mean {meant[0]}?")
    elif re.search("gpu|accelerator", key):
        raise Refused(f'the cluster has no GPU of the type "{value}"; `sinfo -o %G` lists them')
    else:
        raise Refused(
            f"{key} has no counterpart on this cluster, and may change the job; "
            "take it out, or name a feature that `sinfo -o %f` lists"
        )
