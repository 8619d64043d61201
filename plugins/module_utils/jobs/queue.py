"""Reads Slurm's jobs, and the resources that each requests."""

from __future__ import annotations

import math
import re
from collections.abc import Container
from dataclasses import dataclass, replace

from ..policy.stored import MEBIBYTES
from ..slurm.commands import Slurm

MOST_NAMED_JOBS = 20
# Constraints and licences may contain any printable character.
SEPARATOR = "\x1f"
LAYOUT = ("Sockets", "Cores", "Threads")
COLUMNS = (
    *("StateCompact", "Reason", "Partition", "NodeList", "ReqNodes", "ExcNodes", "UserName", "UserID"),
    *("Account", "QOS", "Reservation", "Licenses", "Feature", "TimeLimit", "MinTime", "MinCpus", "MinMemory"),
    *("MinTmpDisk", "NumTasks", "tres-alloc", "tres-per-node", "tres-per-socket", "tres-per-task"),
    *("tres-per-job", "cpus-per-tres", *LAYOUT),
)
# squeue shows neither a job's maximum node count nor the unit of its memory request.
DETAILS = re.compile(r"(?m)^JobId=(\d+) .*? NumNodes=\d+(?:-(\d+))? NumCPUs=.*? MinMemory(CPU|Node|TRES)=")
# By name and type. The type is empty for any.
Gres = dict[tuple[str, str], int]


@dataclass(frozen=True)
class Job:
    """All the jobs that differ only in their ids."""

    ids: list[str]
    state: str
    is_held: bool
    partitions: list[str]
    # Hostlists.
    nodes: str
    required: str
    excluded: str
    user: str
    uid: int
    account: str
    qos: str
    reservation: str
    licences: dict[str, int]
    constraint: str
    # The shortest limit that it accepts.
    minutes: float
    least_nodes: int
    most_nodes: float
    cpus: int
    cpus_per_node: int
    # In MiB. One of the first two is 0.
    memory_per_node: int
    memory_per_cpu: int
    disk: int
    gres_per_node: Gres
    gres_in_all: Gres
    # As accounting counts it.
    tres: dict[str, int]
    # The minimum sockets, cores per socket, and threads per core.
    layout: tuple[int, ...] = (0, 0, 0)

    @property
    def is_queued(self) -> bool:
        return self.state == "PD"


def named_jobs(jobs: list[str]) -> str:
    more = len(jobs) - MOST_NAMED_JOBS
    return ", ".join(jobs[:MOST_NAMED_JOBS]) + (f" and {more} more" if more > 0 else "")


def minutes(text: str) -> float:
    """Parses [DAYS-][HOURS:]MINUTES:SECONDS. Any word means that there is no limit."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text)):
        return math.inf
    days, hours, whole, seconds = (int(each or 0) for each in match.groups())
    return (days * 24 + hours) * 60 + whole + bool(seconds)


def amount(text: str, plain: float = 1) -> int:
    """Parses a number with an optional K, M or G. M counts as `plain`, so the default gives MiB."""
    match = re.match(r"([\d.]+)([KMGTP]?)", text.upper())
    return round(float(match[1]) * (MEBIBYTES[match[2]] * plain if match[2] else 1)) if match else 0


def read_gres(text: str) -> Gres:
    """Parses a node's GRES, like gpu:a100:2(S:0), or a job's, like gres/gpu:a100=2."""
    found: Gres = {}
    for entry in filter(None, re.sub(r"\([^)]*\)|:no_consume|\bgres[:/]", "", text.lower()).split(",")):
        words = re.split("[:=]", entry)
        count = amount(words.pop(), 2**20) if words[1:] and re.fullmatch(r"\d+[kmgtp]?", words[-1]) else 1
        if (key := (words[0], "".join(words[1:2])))[0] != "cpu":
            found[key] = found.get(key, 0) + count
    return found


def read_licences(text: str) -> dict[str, int]:
    found = re.findall(r"([^,;|:*=]+)(?:[:*=](\d+))?", text)
    return {name: int(count or 1) for name, count in found}


def read_jobs(slurm: Slurm) -> list[Job]:
    columns = ",".join(f"{name}:{SEPARATOR}" for name in ("JobID", "JobArrayID", *COLUMNS))
    if not (listing := slurm.listing("squeue", "--sort=i", f"--Format={columns}")):
        return []
    shown = DETAILS.findall(slurm.run("scontrol", "--all", "--oneliner", "show", "job"))
    details = {number: (most, unit) for number, most, unit in shown}
    alike: dict[tuple[str, str, str], list[str]] = {}
    for number, job, traits in (line.split(SEPARATOR, 2) for line in listing.split("\n") if line):
        alike.setdefault((traits, *details.get(number, ("", "Node"))), []).append(job)
    return [_job(ids, *traits) for traits, ids in alike.items()]


def without_unstated_limits(slurm: Slurm, jobs: list[Job], limits: Container[float]) -> list[Job]:
    """For a job without a time limit, squeue shows the partition's. Only sacct shows the difference."""
    doubtful = [each for job in jobs if job.is_queued and job.minutes in limits for each in job.ids]
    if not doubtful:
        return jobs
    listing = slurm.run("sacct", "-anPX", f"--jobs={_plain_ids(doubtful)}", "--format=JobID,Timelimit")
    free = {_plain_ids([line]) for line in listing.splitlines() if line.endswith("|Partition_Limit")}
    parts = (
        replace(job, ids=[each for each in job.ids if (_plain_ids([each]) in free) == is_free], minutes=limit)
        for job in jobs
        for is_free, limit in ((False, job.minutes), (True, 0))
    )
    return [job for job in parts if job.ids]


def _plain_ids(ids: list[str]) -> str:
    """The ids without array indices and heterogeneous offsets."""
    return ",".join({re.split(r"\D", each)[0] for each in ids})


def _job(ids: list[str], traits: str, most_nodes: str, memory_unit: str) -> Job:
    cells = zip(COLUMNS, traits.split(SEPARATOR))
    row = {name: "" if cell in ("(null)", "N/A") else cell for name, cell in cells}
    tres = {name: amount(text) for name, text in re.findall(r"([^,=]+)=([^,]+)", row["tres-alloc"])}
    memory, is_per_cpu = amount(row["MinMemory"]), memory_unit == "CPU"
    per_task = read_gres(row["tres-per-task"])
    in_all = {key: count * max(amount(row["NumTasks"]), 1) for key, count in per_task.items()}
    per_node = per_task | read_gres(row["tres-per-socket"]) | read_gres(row["tres-per-node"])
    gpus = sum(count for (name, _), count in per_node.items() if name == "gpu") or 1
    return Job(
        ids=ids,
        state=row["StateCompact"],
        is_held=row["Reason"].startswith("JobHeld"),
        partitions=row["Partition"].split(","),
        nodes=row["NodeList"],
        required=row["ReqNodes"],
        excluded=row["ExcNodes"],
        user=row["UserName"],
        uid=int(row["UserID"]),
        account=row["Account"],
        qos=row["QOS"],
        reservation=row["Reservation"],
        licences=read_licences(row["Licenses"]),
        constraint=row["Feature"],
        minutes=min(minutes(row["TimeLimit"]), minutes(row["MinTime"]) or math.inf),
        least_nodes=tres.get("node", 1),
        most_nodes=amount(most_nodes) or math.inf,
        cpus=tres.get("cpu", 1),
        cpus_per_node=max(amount(row["MinCpus"]), gpus * sum(read_gres(row["cpus-per-tres"]).values())),
        memory_per_node=0 if is_per_cpu else memory * (gpus if memory_unit == "TRES" else 1),
        memory_per_cpu=memory if is_per_cpu else 0,
        disk=amount(row["MinTmpDisk"]),
        gres_per_node=per_node,
        gres_in_all=in_all | read_gres(row["tres-per-job"]),
        tres=tres,
        layout=tuple(amount(row[name]) for name in LAYOUT),
    )
