# Managed by Motley. Changes made here are lost.
"""Translates, ignores or refuses each resource of -l, and of Moab's -W x=."""

from __future__ import annotations

import math
import re
import signal
from dataclasses import dataclass, field, replace

from .chunks import (
    Chunk,
    architecture,
    features,
    is_gpu_mode,
    memory_size,
    read_nodes,
    read_select,
    read_tasks,
    set_own_resource,
)
from .cluster import Cluster
from .job import WARNING, Layout
from .placement import Needs, place
from .request import Request
from .values import Refused, about, count, mebibytes, seconds

# Limits that a job which works never reaches, wishes about when and where it runs, and labels.
HARMLESS = """
    bandwidth cpuclock cput ddisk deadline debug eoe file filesystems gattr jgroup job_priority
    jobrejectpolicy jobtype latency loglevel maxmem maxproc minpreempttime minprocspeed nallocpolicy nice
    nodeset nodesetcount nodesetdelay nodesetisoptional other pcput placement preempt_targets pref queuejob
    resfailpolicy retrycc retrycount rmtype sid site sjid soft_walltime spriority storage taskdistpolicy
    termsig wcrequeue
""".split()  # noqa: SIM905
SYNONYMS = {
    "flags": "jobflags",
    "features": "feature",
    "host": "hostlist",
    "max_walltime": "walltime",
    "minwclimit": "min_walltime",
    "mppmem": "pmem",
    "mppnppn": "tpn",
    "mppwidth": "procs",
    "os": "opsys",
    "ppn": "tpn",
    "size": "procs",
}
MEMORY = {"mem": "memory", "vmem": "virtual_memory", "pmem": "core_memory", "pvmem": "core_virtual_memory"}
SHAPES = ("nodes", "select", "procs", "ncpus", "tpn", "mppdepth")
# Read where the job's script is made.
OF_THE_SCRIPT = ("prologue", "epilogue", "wd")
SHARING = {"singlejob": "all", "singletask": "all", "singleuser": "user", "shared": ""}


@dataclass
class Allocation:
    flags: dict[str, str] = field(default_factory=dict)
    layout: Layout = Layout([], 1, 0)  # noqa: RUF009
    exclusive: str = ""  # all, or user
    walltime: int = 0
    warning_signal: int = 0


def allocate(request: Request, cluster: Cluster) -> Allocation:
    stated = {SYNONYMS.get(key, key): value for key, value in request.resources.items()}
    allocation = Allocation()
    needs = Needs([], partition=request.options.get("q", "").partition("@")[0])
    if "partition" in stated:
        _choose_partition(stated.pop("partition"), needs, request, cluster)
    _shape(stated, needs, request, cluster)
    for key, value in request.resources.items():
        if (name := SYNONYMS.get(key, key)) not in (*SHAPES, *OF_THE_SCRIPT, "partition"):
            with about(f"-l {key}={value}" if value else f"-l {key}"):
                if name == "gpus":
                    value = ":".join(word for word in value.split(":") if not is_gpu_mode(word, request))
                if name in MEMORY:
                    setattr(needs, MEMORY[name], memory_size(value, request))
                elif not _limit(name, value, allocation) and not _of_nodes(name, value, needs, cluster):
                    _other(name, value, allocation, needs, request, cluster)
    if any(chunk.is_exclusive for chunk in needs.chunks) or request.options.keys() & {"n", "E"}:
        allocation.exclusive = "all"
    flags, allocation.layout = place(needs, cluster, request.notices)
    allocation.flags = flags | allocation.flags | {"partition": needs.partition}
    return allocation


def _choose_partition(text: str, needs: Needs, request: Request, cluster: Cluster) -> None:
    """To Moab, a partition is a set of nodes that the queues share."""
    names = re.split("[:,|]", text)
    nodes = [node for node in cluster.nodes if node.partition in names]
    if nodes and cluster.nodes_of(needs.partition) and needs.partition:
        inside = {node.name for node in nodes}
        needs.excluded |= {node.name for node in cluster.nodes_of(needs.partition)} - inside
    elif nodes:
        if needs.partition:
            request.pass_over(
                f"-q {needs.partition}", "there is no such partition, and -l partition names one"
            )
        needs.partition = ",".join(dict.fromkeys(node.partition for node in nodes))
    elif found := [feature for feature in map(cluster.feature, names) if feature]:
        needs.excluded |= {node.name for node in cluster.nodes if not set(found).intersection(node.features)}
    else:
        request.pass_over(f"-l partition={text}", "the cluster has no such partition or feature")


def _shape(stated: dict[str, str], needs: Needs, request: Request, cluster: Cluster) -> None:
    ways = [f"-l {key}" for key in ("nodes", "select", "procs") if key in stated]
    ways += ["-L"] if request.tasks else []
    if len(ways) > 1 and ways != ["-l nodes", "-l procs"]:
        raise Refused(f"{' and '.join(ways)} each state the job's size; keep one")
    numbers = dict.fromkeys(("procs", "ncpus", "tpn", "mppdepth"), 0)
    for key in numbers.keys() & stated.keys():
        with about(f"-l {key}"):
            numbers[key] = count(stated[key])
    procs, ncpus, per_node, depth = numbers.values()
    if "select" in stated:
        with about(f"-l select={stated['select']}"):
            needs.chunks, needs.arrangement = read_select(stated["select"], request, cluster), "free"
    elif request.tasks:
        for text in request.tasks:
            with about(f"-L {text}"):
                needs.chunks.append(read_tasks(text, request, cluster, needs.partition))
        needs.arrangement = "scatter" if any(chunk.is_exclusive for chunk in needs.chunks) else "free"
    elif "nodes" in stated or not procs:
        with about(f"-l nodes={stated.get('nodes')}"):
            needs.chunks = read_nodes(stated.get("nodes", "1"), request, cluster)
        if procs:
            request.notices.append(f"-l procs={procs} adds to the cores of -l nodes, as it did under Torque")
            needs.chunks = _with_more(needs.chunks, procs)
    elif per_node:
        sizes = ((procs // per_node, per_node), (1, procs % per_node))
        needs.chunks = [
            Chunk(number, ranks * (depth or 1), ranks) for number, ranks in sizes if number and ranks
        ]
    else:
        needs.chunks, needs.arrangement = [Chunk(procs, depth or 1)], "free"
    # Beside another way, these count only for the chunks that state no size of their own.
    least = per_node or math.ceil(ncpus / sum(chunk.number for chunk in needs.chunks))
    for chunk in needs.chunks:
        if least > 1 and chunk.cores == 1 and not procs:
            chunk.cores = least
            chunk.ranks, chunk.threads = (chunk.ranks, least) if chunk.threads else (least, 0)


def _with_more(chunks: list[Chunk], cores: int) -> list[Chunk]:
    nodes = [chunk for chunk in chunks for _ in range(chunk.number)]
    extras = (len(range(index, cores, len(nodes))) for index in range(len(nodes)))
    return [
        replace(node, number=1, cores=node.cores + more, ranks=node.ranks + more, features=[*node.features])
        for node, more in zip(nodes, extras)
    ]


def _limit(key: str, value: str, allocation: Allocation) -> bool:
    """Applies a resource about time. Returns false for any other."""
    if key == "walltime":
        allocation.walltime = seconds(value)
        allocation.flags["time"] = str(math.ceil(allocation.walltime / 60) or "")
    elif key == "min_walltime":
        allocation.flags["time-min"] = str(math.ceil(seconds(value) / 60) or "")
    elif key == "signal":
        name, _, ahead = value.upper().partition("@")
        known = {each.name.removeprefix("SIG"): each for each in signal.Signals}
        known |= {str(each.value): each for each in signal.Signals} | {"": signal.SIGTERM}
        if name.removeprefix("SIG") not in known:
            raise Refused(f"{name} is not a signal")
        allocation.warning_signal = known[name.removeprefix("SIG")].value
        allocation.flags["signal"] = f"B:{WARNING.name.removeprefix('SIG')}@{seconds(ahead or '60')}"
    else:
        return False
    return True


def _of_nodes(key: str, value: str, needs: Needs, cluster: Cluster) -> bool:
    """Applies a resource that every node must have. Returns false for any other."""
    if key == "dmem":
        needs.core_memory = mebibytes(f"{value}mb" if value.isdecimal() else value)
    elif key == "ngpus" or (key == "gpus" and needs.arrangement == "free"):
        needs.gpus = count(value, least=0)
    elif key == "gpus":
        for chunk in needs.chunks:
            chunk.gpus = chunk.gpus or count(value, least=0)
    elif key in ("feature", "arch"):
        for chunk in needs.chunks:
            chunk.features += features(value) if key == "feature" else architecture(value)
    elif key == "hostlist":
        needs.hosts = _hosts(value.rstrip("^*"), cluster)
    elif key == "excludenodes":
        needs.excluded.update(_hosts(value, cluster))
    else:
        return False
    return True


def _hosts(text: str, cluster: Cluster) -> list[str]:
    names = [name for part in re.findall(r"(?:\[[^]]*]|[^+:,])+", text) for name in cluster.hostnames(part)]
    if unknown := [name for name in names if not cluster.host(name)]:
        raise Refused(f"the cluster has no node {unknown[0]}; `sinfo -N` lists them")
    return [cluster.host(name) or name for name in names]


def _other(
    key: str, value: str, allocation: Allocation, needs: Needs, request: Request, cluster: Cluster
) -> None:
    if key == "qos":
        allocation.flags["qos"] = value
    elif key == "advres":
        if not value:
            raise Refused("name the reservation; `scontrol show reservations` lists them")
        allocation.flags["reservation"] = value
    elif key == "jobflags":
        name, _, rest = value.partition(":")
        if name.lower() == "advres":
            _other("advres", rest, allocation, needs, request, cluster)
        elif "dedicated" in value.lower():
            allocation.exclusive = "all"
        else:
            request.pass_over(f"-l {key}={value}")
    elif key == "naccesspolicy" and value.lower() in SHARING:
        allocation.exclusive = SHARING[value.lower()]
    elif key == "place":
        _arrange(value, allocation, needs, request)
    elif key in ("gres", "software"):
        for item in re.split(r"[%,;]|[:+](?=\D)", value):
            _generic(key, item, allocation, needs, request, cluster)
    elif key == "opsys" and (feature := cluster.feature(value)):
        _of_nodes("feature", feature, needs, cluster)
    elif (key, value.lower()) == ("nmatchpolicy", "exactnode"):
        pass  # Slurm counts nodes no other way.
    elif key in (*HARMLESS, "naccesspolicy", "nmatchpolicy", "opsys"):
        request.pass_over(f"-l {key}")
    elif value.isdecimal() and (cluster.licence(key) or cluster.gres(key)):
        _generic("gres", f"{key}:{value}", allocation, needs, request, cluster)
    else:
        for chunk in needs.chunks:
            set_own_resource(chunk, key, value, cluster)


def _arrange(text: str, allocation: Allocation, needs: Needs, request: Request) -> None:
    for word in text.lower().split(":"):
        if word in ("free", "pack", "scatter", "vscatter"):
            # Without select, the nodes are counted already.
            if "select" in request.resources:
                needs.arrangement = word.removeprefix("v")
        elif word in ("excl", "exclhost", "shared"):
            allocation.exclusive = "" if word == "shared" else "all"
        elif word.startswith("group="):
            request.pass_over(f"-l place={word}")
        else:
            raise Refused(
                f'"{word}" is none of free, pack, scatter, vscatter, excl, exclhost, shared and group='
            )


def _generic(
    key: str, item: str, allocation: Allocation, needs: Needs, request: Request, cluster: Cluster
) -> None:
    """Parses NAME, or NAME and a count after one of : + @."""
    name, _, amount = re.sub("[:+@]", ":", item, count=1).partition(":")
    if name.lower() in ("gpu", "gpus"):
        _of_nodes("gpus", amount or "1", needs, cluster)
    elif licence := cluster.licence(name):
        earlier = allocation.flags.get("licenses")
        allocation.flags["licenses"] = ",".join(filter(None, [earlier, f"{licence}:{count(amount or '1')}"]))
    elif gres := cluster.gres(name):
        needs.gres.append(f"{gres}:{count(amount or '1')}")
    elif gres := cluster.gres(f"gpu:{name}"):
        _of_nodes("gpus", amount or "1", needs, cluster)
        needs.chunks[0].gpu_type = gres.partition(":")[2]
    elif feature := cluster.feature(name):
        _of_nodes("feature", feature, needs, cluster)
    else:
        request.pass_over(f"-l {key}={item}", "the cluster has no such licence, resource or feature")
