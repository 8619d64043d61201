# Managed by Motley. Changes made here are lost.
"""Slurm's jobs, under the names and states that Torque gives them."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

from .cluster import Cluster
from .values import Refused, slurm_job

# Torque's status for a job that it does not know. Scripts that poll take it as the job's end.
UNKNOWN_JOB = 153
ENDED = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REVOKED TIMEOUT"
STATES = {
    **dict.fromkeys(ENDED.split(), "C"),
    **dict.fromkeys(("RUNNING", "CONFIGURING", "RESIZING", "SIGNALING"), "R"),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), "E"),
    **dict.fromkeys(("SUSPENDED", "STOPPED"), "S"),
}
REASONS = {"BeginTime": "W", "Dependency": "H", "JobHeldAdmin": "H", "JobHeldUser": "H"}
# An array has the first of these that one of its tasks has.
STATE_ORDER = "RESQWHC"
# In the order of Listed.
COLUMNS = """
    JobID ArrayJobID ArrayTaskID Name UserName GroupName State Reason Partition Account PriorityLong
    TimeUsed TimeLimit NumNodes NumCPUs tres-alloc AllocNodes BatchFlag SubmitTime StartTime EndTime
"""


class Listed(NamedTuple):
    """A line of squeue. `task` is empty for a single job, and for an array as a whole."""

    number: str
    array: str
    task: str
    name: str
    user: str
    group: str
    slurm_state: str
    reason: str
    partition: str
    account: str
    priority: str
    used: str
    limit: str
    nodes: str
    cpus: str
    tres: str
    origin: str
    is_batch: str
    submitted: str
    start: str
    end: str

    @property
    def label(self) -> str:
        return f"{self.array}[{self.task}]" if self.array else self.number

    @property
    def state(self) -> str:
        return STATES.get(self.slurm_state) or REASONS.get(self.reason, "Q")


def list_jobs(cluster: Cluster, *flags: str) -> list[Listed]:
    # No job's name can hold this, as it could any fixed separator.
    mark = f"|{os.urandom(8).hex()}|"
    columns = ",".join(f"{column}:{mark}" for column in COLUMNS.split())
    try:
        text = cluster.query("squeue", "--all", "--states=all", "--noheader", f"--Format={columns}", *flags)
    except Refused as error:
        if "Invalid job id" not in str(error):
            raise
        return []
    cells = (printable(cell.strip()) for cell in text.split(mark))
    jobs = [Listed(*row) for row in zip(*[cells] * len(Listed._fields))]
    tasks = [job for job in jobs if job.task != "N/A"]
    # Once its waiting tasks are all cancelled, their record looks like a single job with the array's number.
    arrays = {task.array for task in tasks}
    found = tasks + [job._replace(array="", task="") for job in jobs if job.array not in arrays]
    return sorted(found, key=lambda job: (int(job.array or job.number), len(job.task), job.task))


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def named_jobs(cluster: Cluster, command: str, words: list[str]) -> dict[str, list[Listed]]:
    """Looks up each word, and reports unknown ones. By Slurm's id: a job, one task, or all tasks."""
    names = {slurm_job(word): word for word in words}
    numbers = dict.fromkeys(name.partition("_")[0] for name in names)
    jobs = list_jobs(cluster, "--array", f"--jobs={','.join(numbers)}") if names else []
    found = {}
    for name, word in names.items():
        found[name] = [job for job in jobs if name in (job.array, f"{job.array}_{job.task}", job.number)]
        if not found[name]:
            print(f"{command}: Unknown Job Id {word}", file=sys.stderr)
    return found


def by_array(jobs: list[Listed]) -> list[Listed]:
    """One line for all tasks of an array, which has ended only when they all have."""
    arrays: dict[str, list[Listed]] = {}
    for job in jobs:
        arrays.setdefault(job.array or job.number, []).append(job)
    return [_as_one(tasks) if tasks[0].array else tasks[0] for tasks in arrays.values()]


def _as_one(tasks: list[Listed]) -> Listed:
    job = min(tasks, key=lambda task: STATE_ORDER.index(task.state))
    reason = "None" if job.state == "C" else job.reason
    return job._replace(task="", reason=reason, used="", start="", end=max(task.end for task in tasks))
