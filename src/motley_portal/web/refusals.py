"""Why sbatch refused a job, in words and with the numbers. Slurm itself gives only a code."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from motley_portal.errors import Refused
from motley_portal.gate_client import survey
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.jobs import Job
from motley_portal.slurm.limits import Limit, limit_of
from motley_portal.slurm.reasons import in_plain_words
from motley_portal.slurm.records import known, mebibytes, resources, rows, seconds, words
from motley_portal.submit.request import Request, request_of
from motley_portal.web.causes import for_viewer, of_limit
from motley_portal.web.common import viewer, viewers_rights
from motley_portal.web.wording import counted, duration, size

LIMIT_CODE = re.compile(r"\b(?:(?:Assoc|QOS)(?:Grp|Max|Min)|Max(?=\w*Per(?:User|Account)))\w+")
TOO_LARGE = re.compile(
    "node configuration|can ?not be satisfied|[Nn]ode count|[Tt]ime limit is invalid|More processors|"
    "Memory required|partition configuration"
)
HINTS = {
    "Invalid feature": "No node has a feature that --constraint names.",
    "Job dependency problem": "--dependency names an unknown job. Slurm forgets one soon after its end.",
    "Invalid job array": "The array's indexes are malformed, or higher than Slurm's MaxArraySize allows.",
}


def in_words(said: str, script: str) -> str:
    plain = re.sub(
        r"(?m)^\S*sbatch: (error: |fatal: )?(Batch job submission failed: )?|^Try .*", "", said
    ).strip()
    causes = []
    # Slurm's own words are better than none.
    with suppress(Refused):
        causes = list(_causes(said, request_of(script)))
    return f"Slurm refused the job: {' '.join(dict.fromkeys(causes)) or plain}"


def _causes(said: str, asked: Request) -> Iterator[str]:
    rights = viewers_rights()
    if code := LIMIT_CODE.search(said):
        yield _of_limit(code[0], asked)
    elif TOO_LARGE.search(said):
        yield from (cause for partition in asked.partitions for cause in _of_partition(partition, asked))
    elif "Invalid partition" in said:
        there = ", ".join(
            each["PartitionName"] for each in cluster.partitions.get() if each["Hidden"] != "YES"
        )
        yield f"There is no partition {asked.options.get('partition', 'by default')}. These are: {there}."
    elif "Invalid account" in said and asked.options.get("account", "") not in ("", *rights.accounts):
        yours = ", ".join(rights.accounts) or "none"
        yield f"{asked.options['account']} is not one of your accounts: {yours}."
    elif "Invalid qos" in said and asked.options.get("qos", "") not in ("", *rights.qos):
        yield f"{asked.options['qos']} is not one of your QOS: {', '.join(rights.qos) or 'none'}."
    elif "Invalid license" in said:
        there = ", ".join(f"{each['Total']} of {each['LicenseName']}" for each in cluster.licences.get())
        yield f"It asks for the licences {asked.options.get('licenses')}. The cluster has {there or 'none'}."
    yield from (hint for start, hint in HINTS.items() if start in said)


def _of_limit(code: str, asked: Request) -> str:
    account, qos = _defaults(asked.options.get("account", ""))
    job = Job._make(Job._field_defaults.get(field, "") for field in Job._fields)._replace(
        user=viewer().name,
        account=account,
        qos=asked.options.get("qos", qos),
        partition=",".join(each["PartitionName"] for each in asked.partitions),
        reason=code,
        limit="" if math.isinf(asked.minutes) else f"{asked.minutes}:00",
        tres=",".join(f"{name}={value}" for name, value in asked.resources.items()),
    )
    if "Submit" in code:
        limit = _accounts_submit_limit(job) if code.startswith("Assoc") else _qos_limit(job, asked)
    else:
        limit = limit_of(job) or _qos_limit(job, asked)
    if not limit:
        return in_plain_words(code).replace(", and waits for other jobs to end", "")
    said = of_limit(for_viewer(limit))
    return said + " That counts jobs that wait, and each task of an array." * ("Submit" in code)


def _qos_limit(job: Job, asked: Request) -> Limit | None:
    """For a limit that no job waits for, or that slurmctld lists only once the user has used the QOS."""
    scope = "PU" if "PerUser" in job.reason else "PA" if "PerAccount" in job.reason else ""
    counts = "SubmitJobs" if "Submit" in job.reason else "TRES"
    key = f"{'Grp' if 'Grp' in job.reason else 'Max'}{counts}{scope}"
    if not scope and "Submit" not in key:
        return None
    names = ",".join(filter(None, [*(known(each.get("QoS", "")) for each in asked.partitions), job.qos]))
    layout = ("--noheader", "--parsable", f"format=Name,{key.replace('SubmitJobs', 'Submit')}")
    for qos, setting in rows(survey("sacctmgr", "qos", f"names={names}", *layout), "|", 2):
        if setting.isdigit():
            return Limit(key, qos, "", job.user, "", int(setting), None, 1)
        for name, most in resources(setting).items():
            # Slurm shortens any large number with a unit.
            unit = 1 if name == "mem" else 2**20
            value, wanted = mebibytes(most) * unit, mebibytes(job.resources.get(name, "0")) * unit
            if wanted > value:
                return Limit(key, qos, "", job.user, name, value, None, wanted)
    return None


def _accounts_submit_limit(job: Job) -> Limit | None:
    """The nearest one, from the user up through the accounts."""
    key = "GrpSubmit" if "Grp" in job.reason else "MaxSubmit"
    layout = ("--noheader", "--parsable", f"format=Account,User,ParentName,{key}")
    text = survey("sacctmgr", "association", f"clusters={settings().cluster.lower()}", *layout)
    found = {(account, user): (parent, most) for account, user, parent, most in rows(text, "|", 4)}
    account, user = job.account, job.user
    while (account, user) in found:
        parent, most = found[account, user]
        if most.isdigit():
            return Limit(f"{key}Jobs", "", account, user, "", int(most), None, 1)
        account, user = account if user else parent, ""
    return None


def _defaults(account: str) -> tuple[str, str]:
    """The account and the QOS that a job of the viewer's gets."""
    choice = (f"names={viewer().name}", "withassoc", f"clusters={settings().cluster.lower()}")
    layout = ("--noheader", "--parsable", "format=DefaultAccount,Account,DefaultQOS,QOS")
    for default, name, default_qos, allowed in rows(survey("sacctmgr", "user", *choice, *layout), "|", 4):
        if name == (account.lower() or default):
            return name, default_qos or (allowed if len(words(allowed)) == 1 else "normal")
    return account, "normal"


def _of_partition(partition: dict[str, str], asked: Request) -> Iterator[str]:
    name, longest = partition["PartitionName"], partition["MaxTime"]
    if longest[0].isdigit() and seconds(longest) < asked.minutes * 60 < math.inf:
        wanted = duration(asked.minutes * 60)
        yield f"The partition {name} allows {duration(seconds(longest))}, and the job asks for {wanted}."
    least, most = max(1, int(partition["MinNodes"])), partition["MaxNodes"]
    if asked.nodes and (asked.nodes < least or (most.isdigit() and asked.nodes > int(most))):
        allowed = (
            f"at least {counted(least, 'node')}" if asked.nodes < least else f"up to {counted(most, 'node')}"
        )
        yield f"The partition {name} gives a job {allowed}, and the job asks for {asked.nodes}."
    for key, thing, wanted_mib in (
        ("MaxMemPerNode", "node", asked.node_memory),
        ("MaxMemPerCPU", "core", asked.core_memory),
    ):
        if partition.get(key, "").isdigit() and wanted_mib > int(partition[key]):
            allowed, wanted = f"{_memory(int(partition[key]))} for each {thing}", _memory(wanted_mib)
            yield f"The partition {name} allows {allowed}, and the job asks for {wanted}."
    yield from _of_nodes(name, asked)


def _of_nodes(partition: str, asked: Request) -> Iterator[str]:
    nodes = [node for node in cluster.nodes.get().values() if partition in node.partitions]
    where, constraint = f"in the partition {partition}", asked.options.get("constraint", "")
    if re.fullmatch(r"[\w.&,-]+", constraint):
        if not (nodes := [node for node in nodes if {*re.split("[&,]", constraint)} <= {*node.features}]):
            yield f"No node {where} has the feature {constraint}."
            return
        where = f"{where} with {constraint}"

    def gpus(node: cluster.Node) -> int:
        return node.gpus[asked.gpu_type] if asked.gpu_type else sum(node.gpus.values())

    gpu = f"{asked.gpu_type} GPU".strip()
    needs: list[tuple[float, Callable[[cluster.Node], int], Callable[[Any], str]]] = [
        (asked.node_gpus, gpus, lambda count: counted(count, gpu)),
        (asked.node_cores, lambda node: node.cores, lambda count: counted(count, "core")),
        (asked.node_memory, lambda node: node.memory, _memory),
    ]
    # Each need is judged on the nodes that meet those before it.
    for wanted, has, told in needs:
        if not (enough := [node for node in nodes if has(node) >= wanted]):
            most = max(map(has, nodes), default=0)
            yield f"It asks for {told(wanted)} on a node, and the most {where} is {told(most)}."
            return
        if len(enough) < len(nodes):
            nodes, where = enough, f"{where.removesuffix(',')}, among nodes with {told(wanted)},"
    # A job runs on one architecture.
    groups = [[node for node in nodes if node.arch == arch] for arch in {node.arch for node in nodes}]
    where += " on one architecture" * (len(groups) > 1)
    for wanted, count, thing in (
        (asked.nodes, len, "node"),
        (asked.cores, lambda group: sum(node.cores for node in group), "core"),
        (asked.gpus, lambda group: sum(map(gpus, group)), gpu),
    ):
        if wanted > (most := max(map(count, groups), default=0)):
            yield f"It asks for {counted(wanted, thing)}, and the most {where} is {most}."
            return


def _memory(mib: float) -> str:
    return f"{size(mib * 2**20)} of memory"
