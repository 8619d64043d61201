"""Each run of each job, with what it was allocated and what the store of job usage says of it."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from motley.slurm.accounting import IN_SECONDS
from motley.slurm.client import SACCT_SECONDS, Slurm

NODE_PROGRAM = "/usr/local/sbin/motley-node"
MIB = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2, "P": 1024**3}
NO_END = 2**32


class Run(NamedTuple):
    job: int
    # As users know it, like 12_3.
    label: str
    account: str
    user: str
    state: str
    start: int
    # NO_END while it runs.
    end: int
    # Without suspensions.
    seconds: int
    nodes: int
    cpus: int
    memory_mib: float
    gpus: int


def recorded_runs(slurm: Slurm, start: datetime, end: datetime) -> list[Run]:
    """Those that ran between two times in UTC. A requeued or resized job has several."""
    options = ["--allusers", "--allocations", "--duplicates", "--noconvert", "--noheader", "--parsable2"]
    options += [f"--starttime={start:%Y-%m-%dT%H:%M:%S}", f"--endtime={end:%Y-%m-%dT%H:%M:%S}"]
    options += ["--format=JobIDRaw,JobID,User,State,Start,End,ElapsedRaw,AllocTRES,Account"]
    return [*read_runs(slurm.run(*IN_SECONDS, "sacct", *options, seconds=SACCT_SECONDS))]


def running_runs(slurm: Slurm) -> list[Run]:
    """From the controller, so it needs no accounting. Their `seconds` are 0."""
    fields = "JobID:|,JobArrayID:|,UserName:|,State:|,StartTime:||0|,tres-alloc:|,Account:"
    options = ("--all", "--noheader", "--states=RUNNING", f"--Format={fields}")
    return [*read_runs(slurm.run(*IN_SECONDS, "squeue", *options))]


def read_runs(listing: str) -> Iterator[Run]:
    for row in (line.split("|", 8) for line in listing.splitlines()):
        job, label, user, state, start, end, seconds, tres, account = row
        had = dict(word.split("=", 1) for word in tres.split(",") if "=" in word)
        if not start.isdecimal() or "cpu" not in had:
            continue
        memory = had.get("mem", "0")
        typed = (int(count) for name, count in had.items() if name.startswith("gres/gpu:"))
        yield Run(
            job=int(job),
            label=label,
            account=account.replace("(null)", ""),
            user=user,
            state=state,
            start=int(start),
            end=int(end) if end.isdecimal() else NO_END,
            seconds=int(seconds),
            nodes=int(had.get("node", 1)),
            cpus=int(had["cpu"]),
            memory_mib=float(memory.rstrip("KMGTP")) * MIB.get(memory[-1], 1),
            gpus=int(had.get("gres/gpu", 0)) or sum(typed),
        )


def summaries(store: Slurm, runs: list[Run]) -> list[dict[str, Any] | None]:
    """One for each run, as `motley-node usage show` prints it on the store's host."""
    asked = "".join(f"{run.job}:{run.start}:{run.end}\n" for run in runs)
    listing = store.run(NODE_PROGRAM, "usage", "show", stdin=asked, seconds=SACCT_SECONDS) if runs else ""
    return [*map(json.loads, listing.splitlines())]
