"""What Slurm has lately said of one job, for the pages that refresh themselves."""

from __future__ import annotations

from collections.abc import Collection

from motley_portal.gate_client import User
from motley_portal.slurm import jobs
from motley_portal.slurm.cache import ByJob
from motley_portal.slurm.jobs import Job

QUEUE_SECONDS, ACCOUNTING_SECONDS = 5, 15
_jobs, _texts = ByJob[list[Job]](), ByJob[str]()


def queued(number: str) -> list[Job]:
    """Shared among all viewers, like the whole queue."""
    return _jobs.get((number,), lambda: jobs.queued(number), QUEUE_SECONDS)


def recorded(user: User, name: str, *choice: str, is_awaited: bool = False) -> list[Job]:
    """Kept by user, as Slurm decides what each may see. A record that is awaited is asked for sooner."""
    key = (name.partition("_")[0], user.name, name, str(is_awaited), *choice)
    seconds = QUEUE_SECONDS if is_awaited else ACCOUNTING_SECONDS
    return _jobs.get(key, lambda: jobs.recorded(user, *choice, f"--jobs={name}"), seconds)


def batch_host(user: User, number: str) -> str:
    choice = ("--noheader", "--parsable2", "--format=JobIDRaw,NodeList", f"--jobs={number}.batch")
    text = _texts.get((number, user.name), lambda: user.run("sacct", *choice), ACCOUNTING_SECONDS)
    return dict(line.partition("|")[::2] for line in text.splitlines()).get(f"{number}.batch", "")


def forget(numbers: Collection[str]) -> None:
    """After a change to these jobs, so that the next page shows it."""
    jobs.queue.invalidate()
    _jobs.forget(numbers)
