"""How the cluster is now: from Slurm, from Ganglia, and from each host that Slurm does not watch."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from xml.etree import ElementTree

from motley.checks.gmetad import ASK_GANGLIA, read_ganglia
from motley.derive.monitoring import monitor
from motley.derive.shares import servers
from motley.engine.evaluate import Evaluator
from motley.model.errors import Failure
from motley.model.gpus import device_files
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.node.cluster_metrics import node_state
from motley.runs import require_real
from motley.transport import remote

NODE_FIELDS = ("NodeList", "PartitionName", "StateLong", "CPUsState", "Gres", "GresUsed", "Reason")
ASK_SLURM = (
    'export SLURM_CONF="$1/slurm.conf" PATH="$0/bin:$PATH"; '
    f"sinfo --all --Node --noheader --Format='{':|,'.join(NODE_FIELDS)}:' && echo && "
    "squeue --all --array --noheader --format='%P|%T|%r'"
)
# Metrics, and the value of each that is a fault.
ALARMS = {
    ("gpu_driver_missing", "1"): "the GPU driver is missing or fails",
    ("gpu_query_hung", "1"): "nvidia-smi does not answer",
    ("lustre_lnet_up", "0"): "LNet does not answer",
}
Fault = tuple[str, str, str]


def read_status(site: Site) -> dict[str, Any]:
    require_real(site)
    evaluator, scheduler = Evaluator(site), site.description.scheduler

    def ask(host: Host, script: str, *arguments: str) -> str:
        try:
            return remote.ask(
                evaluator.ssh_login(host.name), "timeout", "60", "bash", "-c", script, *arguments
            )
        except Failure as why:
            raise Failure(f"{host.name}: {why}") from None

    def ask_controllers(faults: list[Fault]) -> str:
        failures = []
        for host in (host for host in site.controllers if host.profile.is_in_service):
            try:
                return ask(host, ASK_SLURM, scheduler.prefix, scheduler.conf_dir)
            except Failure as failure:
                failures.append(str(failure))
        causes = (f"{state} {name}: {why}" for state, name, why in faults if state != "unreachable")
        raise Failure("\n".join(["Slurm could not be asked.", *failures, *causes]))

    faults = _server_faults(site, evaluator)
    slurm, metrics = ask_controllers(faults), {}
    if (server := monitor(site)) and server.profile.is_in_service:
        try:
            metrics = read_ganglia(ask(server, ASK_GANGLIA))
            faults += _alarms(site, metrics)
        except (Failure, ElementTree.ParseError) as failure:
            faults.append(("unwatched", server.name, f"Ganglia does not answer ({failure})"))
    return summed_up(site, slurm, metrics, faults)


def _server_faults(site: Site, evaluator: Evaluator) -> list[Fault]:
    scheduler, serving = site.description.scheduler, servers(site)
    hosts = [
        host
        for host in site.hosts.values()
        if host.profile.is_in_service and ({*host.profile.group.roles} != {"compute"} or host.name in serving)
    ]

    def faults_of(host: Host, login: remote.Login) -> list[Fault]:
        slurm = scheduler.model_dump(include={"prefix", "conf_dir", "state_dir"})
        arguments = {
            "slurm": slurm if host.profile.has("controller") else None,
            "has_database": bool(site.database_host),
        }
        try:
            (found,) = remote.run_steps(login, [remote.Step("server_faults", arguments)], check_mode=True)
        except remote.RemoteError as why:
            return [("unreachable", host.name, str(why))]
        told = found.get("faults", [("failed", "", found.get("msg"))])
        return [(state, name or host.name, reason) for state, name, reason in told]

    with ThreadPoolExecutor(remote.AT_ONCE) as pool:
        logins = [evaluator.ssh_login(host.name) for host in hosts]
        return [fault for found in pool.map(faults_of, hosts, logins) for fault in found]


def _alarms(site: Site, metrics: dict[str, dict[str, str]]) -> Iterator[Fault]:
    for name in (name for name, host in site.hosts.items() if host.profile.is_in_service):
        if name not in metrics:
            yield "silent", name, "it sends Ganglia nothing"
        own = metrics.get(name, {})
        yield from (("alarm", name, ALARMS[pair]) for pair in own.items() if pair in ALARMS)
        if own.get("lustre_routes_down", "0") != "0":
            yield "alarm", name, f"LNet routes down: {own['lustre_routes_down']}"


def _gres(text: str) -> dict[str, int]:
    found = re.findall(r"\bgpu:(?:([\w.-]+):|\(null\):)?(\d+)", text)
    return {kind or "gpu": int(count) for kind, count in found}


def summed_up(
    site: Site, slurm: str, metrics: dict[str, dict[str, str]], alarms: list[Fault]
) -> dict[str, Any]:
    listing, _, queue = slurm.partition("\n\n")
    rows = [[cell.strip() for cell in line.split("|", len(NODE_FIELDS) - 1)] for line in listing.splitlines()]
    partitions: dict[str, dict[str, Any]] = defaultdict(
        lambda: {"nodes": Counter(), "cpus": 0, "cpus_used": 0, "jobs": Counter()}
    )
    for _, partition, word, cpus, *_ in rows:
        partitions[partition]["nodes"][node_state(word)] += 1
        partitions[partition]["cpus_used"] += int(cpus.split("/")[0])
        partitions[partition]["cpus"] += int(cpus.split("/")[-1])
    jobs = [line.split("|", 2) for line in queue.splitlines()]
    for names, state, _ in jobs:
        for name in names.split(","):
            partitions[name]["jobs"][state.lower()] += 1
    nodes = {row[0]: row[2:] for row in rows}
    out = {
        name: (word.rstrip("*"), reason if reason != "none" else "it does not respond")
        for name, (word, *_, reason) in nodes.items()
        if node_state(word) in ("drained", "down")
    }
    faults = defaultdict(list)
    for state, name, reason in (*((word, name, why) for name, (word, why) in out.items()), *alarms):
        faults[state, reason].append(name)
    return {
        "ok": True,
        "name": site.name,
        "nodes": Counter(node_state(word) for word, *_ in nodes.values()),
        "jobs": Counter(state.lower() for _, state, _ in jobs),
        "waiting_for": Counter(why.partition(",")[0] for _, state, why in jobs if state == "PENDING"),
        "partitions": dict(sorted(partitions.items())),
        "gpus": _gpus(site, nodes, {*out}, metrics),
        "faults": [
            {"state": state, "hosts": fold(names), "reason": why} for (state, why), names in faults.items()
        ],
    }


def _gpus(
    site: Site, nodes: dict[str, list[str]], out: set[str], metrics: dict[str, dict[str, str]]
) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, (_, _, fitted, used, _) in nodes.items():
        for kind, count in _gres(fitted).items():
            counts[kind].update(total=count, held=_gres(used).get(kind, 0), out=count * (name in out))
    readings = defaultdict(list)
    for name in metrics.keys() & site.hosts.keys():
        gpus = site.hosts[name].profile.settings.gpus or ()
        for gpu, files in zip(gpus, device_files(gpus), strict=True):
            for key, file in ((key, file) for key in ("util", "temp") for file in files):
                if value := metrics[name].get(f"gpu{file.removeprefix('/dev/nvidia')}_{key}"):
                    readings[gpu.label, key].append(float(value))
    return {
        kind: {
            **each,
            "use": statistics.mean(use) if (use := readings[kind, "util"]) else None,
            "hottest": max(readings[kind, "temp"], default=None),
        }
        for kind, each in sorted(counts.items())
    }
