"""How the cluster is now: from Slurm, from Ganglia, and from each host that Slurm does not watch."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from motley.checks.gmetad import DUMP_GANGLIA, read_ganglia
from motley.derive.monitoring import monitor
from motley.derive.shares import servers
from motley.engine.evaluate import Evaluator
from motley.grouping import by_key
from motley.model.errors import Failure
from motley.model.gpus import FIRST_RENDER_NODE, device_files
from motley.model.hostlist import fold
from motley.model.site import Site
from motley.node.cluster_metrics import node_state
from motley.runs import in_service, require_real
from motley.slurm.client import Slurm
from motley.slurm.nodes import Node, gpus_by_type
from motley.transport.connection import Connect, Connection, RemoteError, Step
from motley.transport.fan_out import on_each

SECONDS = 60
# Metrics, and the value of each that is a fault.
ALARMS = {
    ("gpu_driver_missing", "1"): "the GPU driver is missing or fails",
    ("gpu_query_hung", "1"): "nvidia-smi does not answer",
    ("lustre_lnet_up", "0"): "LNet does not answer",
}
# A state, a host and a reason.
Fault = tuple[str, str, str]
Nodes = dict[str, Node]
# By host and name.
Metrics = dict[str, dict[str, str]]


def read_status(site: Site) -> dict[str, Any]:
    require_real(site)
    evaluator = Evaluator(site)

    def connect(name: str) -> Connection:
        # An open connection would hide that nobody can log in, and hang if its host has died.
        return evaluator.connect(name).unshared

    faults, metrics = _server_faults(site, connect), {}
    nodes, jobs = _query_controllers(site, connect, faults)
    if (server := monitor(site)) and server.profile.is_in_service:
        try:
            metrics = read_ganglia(connect(server.name).run("bash", "-c", DUMP_GANGLIA, seconds=SECONDS))
            faults += _alarms(site, metrics)
        except (RemoteError, ElementTree.ParseError) as failure:
            faults.append(("unwatched", server.name, f"Ganglia does not answer ({failure})"))
    return summed_up(site, nodes, jobs, metrics, faults)


def _query_controllers(site: Site, connect: Connect, faults: list[Fault]) -> tuple[Nodes, list[list[str]]]:
    failures = []
    for name in in_service(site.controllers):
        try:
            slurm = Slurm(site, connect(name), seconds=SECONDS)
            return slurm.nodes(), slurm.queue()
        except RemoteError as why:
            failures.append(f"{name}: {why}")
    causes = (f"{state} {name}: {why}" for state, name, why in faults if state != "unreachable")
    raise Failure("\n".join(["Slurm could not be queried.", *failures, *causes]))


def _server_faults(site: Site, connect: Connect) -> list[Fault]:
    serving = servers(site)
    hosts = [h for h in site.hosts.values() if {*h.profile.group.roles} != {"compute"} or h.name in serving]
    slurm = site.description.scheduler.model_dump(include={"prefix", "conf_dir", "state_dir"})

    def faults_of(host: Connection) -> list[Fault]:
        is_controller = site.hosts[host.name].profile.has("controller")
        arguments = {"slurm": slurm if is_controller else None, "has_database": bool(site.database_host)}
        (result,) = host.run_steps([Step("server_faults", arguments)], check_mode=True)
        found = result.get("faults", [("failed", "", result.get("msg"))])
        return [(state, name or host.name, reason) for state, name, reason in found]

    faults, errors = on_each(map(connect, in_service(hosts)), faults_of)
    unreachable = [("unreachable", name, str(why)) for name, why in errors.items()]
    return [*unreachable, *(fault for found in faults.values() for fault in found)]


def _alarms(site: Site, metrics: Metrics) -> Iterator[Fault]:
    for name in in_service(site.hosts.values()):
        if name not in metrics:
            yield "silent", name, "it sends Ganglia nothing"
        own = metrics.get(name, {})
        yield from (("alarm", name, ALARMS[pair]) for pair in own.items() if pair in ALARMS)
        if own.get("lustre_routes_down", "0") != "0":
            yield "alarm", name, f"LNet routes down: {own['lustre_routes_down']}"


def _counted_as(node: Node) -> str:
    # An admin takes "drained" to mean that the node has no jobs.
    return "draining" if node.state.startswith("draining") else node_state(node.state)


def summed_up(
    site: Site, nodes: Nodes, jobs: list[list[str]], metrics: Metrics, alarms: list[Fault]
) -> dict[str, Any]:
    partitions: dict[str, dict[str, Any]] = defaultdict(
        lambda: {"nodes": Counter(), "cpus": 0, "cpus_used": 0, "jobs": Counter()}
    )
    for node in nodes.values():
        for partition in map(partitions.__getitem__, node.partitions):
            partition["nodes"][_counted_as(node)] += 1
            partition["cpus_used"] += node.cpus_used
            partition["cpus"] += node.cpus
    for names, state, _ in jobs:
        for name in names.split(","):
            partitions[name]["jobs"][state.lower()] += 1
    out = [
        (node.state.rstrip("*"), name, node.reason if node.reason != "none" else "it does not respond")
        for name, node in nodes.items()
        if node_state(node.state) in ("drained", "down")
    ]
    alike = by_key(((state, why), name) for state, name, why in (*out, *alarms))
    faults = [{"state": state, "hosts": fold(names), "reason": why} for (state, why), names in alike.items()]
    return {
        "ok": True,
        "name": site.name,
        "nodes": Counter(map(_counted_as, nodes.values())),
        "jobs": Counter(state.lower() for _, state, _ in jobs),
        "waiting_for": Counter(why.partition(",")[0] for _, state, why in jobs if state == "PENDING"),
        "partitions": dict(sorted(partitions.items())),
        "gpus": _gpus(site, nodes, {name for _, name, _ in out}, metrics),
        "faults": faults,
    }


def _gpus(site: Site, nodes: Nodes, out: set[str], metrics: Metrics) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, node in nodes.items():
        for model, count in gpus_by_type(node.gres).items():
            held = gpus_by_type(node.gres_used).get(model, 0)
            counts[model].update(total=count, held=held, out=count * (name in out))
    readings = defaultdict(list)
    for name in metrics.keys() & site.hosts.keys():
        gpus = site.hosts[name].profile.settings.gpus or ()
        for gpu, files in zip(gpus, device_files(gpus), strict=True):
            for key, file in ((key, file) for key in ("util", "temp") for file in files):
                number = (
                    int(file[-3:]) - FIRST_RENDER_NODE
                    if gpu.vendor == "amd"
                    else file.removeprefix("/dev/nvidia")
                )
                if value := metrics[name].get(f"gpu{number}_{key}"):
                    readings[gpu.label, key].append(float(value))
    return {
        model: {
            **each,
            "use": statistics.mean(use) if (use := readings[model, "util"]) else None,
            "hottest": max(readings[model, "temp"], default=None),
        }
        for model, each in sorted(counts.items())
    }
