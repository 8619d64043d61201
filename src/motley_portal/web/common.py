"""What several pages need: the viewer, what they may see, and pagination."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from flask import g, request

from motley_portal.errors import Missing, Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm import cluster, recent
from motley_portal.slurm.arrays import tasks_of
from motley_portal.slurm.jobs import Job, queue
from motley_portal.slurm.rights import Rights, rights_of
from motley_portal.slurm.streams import with_streams

PAGE_ROWS = 50


def viewer() -> User:
    user: User = g.user
    return user


def viewers_rights() -> Rights:
    return rights_of(viewer().name)


def is_hidden(subject: str) -> bool:
    """Whether Slurm's PrivateData hides the subject from the viewer. True while that setting is unknown."""
    return subject in cluster.hidden.latest({subject}) and not viewers_rights().is_operator


def visible(jobs: list[Job]) -> list[Job]:
    return may_open(jobs) if is_hidden("jobs") else jobs


def may_open(jobs: list[Job]) -> list[Job]:
    name, rights = viewer().name, viewers_rights()
    return [job for job in jobs if job.user == name or rights.oversees(job)]


def find_job(number: int | str) -> Job:
    """Finds a job that the viewer owns or oversees, by its number or as 12_3. Any other is missing.

    An array's number gives one of its tasks, or all that wait.
    """
    name, job = str(number), None
    if re.fullmatch(r"[1-9][0-9]{0,9}(_[0-9]{1,10})?", name):
        first = name.partition("_")[0]
        # The shared queue is some seconds old, and has an array's waiting tasks as one job.
        job = (
            queue.get().get(name) or _named(name, queue.get().values()) or _named(name, recent.queued(first))
        )
        if not job and settings().has_accounting:
            job = _named(name, recent.recorded(viewer(), name))
            job = job or (_named(name, tasks_of(viewer(), first)) if first != name else None)
    if not job or not may_open([job]):
        raise Missing(f"You have no job {number}.")
    return with_streams(viewer(), job) if job.user == viewer().name else job


def _named(name: str, jobs: Iterable[Job]) -> Job | None:
    found = [job for job in jobs if name in (job.number, job.label) or job.label.startswith(f"{name}_")]
    return min(found, key=lambda job: job.number != name, default=None)


def components_of(job: Job) -> list[Job]:
    """The parts of the heterogeneous job that the job belongs to, if it does."""
    if "+" not in job.label:
        return []
    found = [each for each in queue.get().values() if each.label.startswith(f"{job.family}+")]
    if not found and settings().has_accounting:
        found = recent.recorded(viewer(), job.family)
    return sorted(may_open(found), key=lambda each: int(each.number))


def whole_number(key: str, default: int) -> int:
    text = request.args.get(key, "")
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else default


def asked_days(usual: int) -> tuple[date, date]:
    """The first and the last day of a search. Unless it says otherwise, they are `usual` days apart."""
    try:
        last = date.fromisoformat(request.args.get("to") or str(date.today()))
        first = date.fromisoformat(request.args.get("from") or str(last - timedelta(usual)))
    except (ValueError, OverflowError):
        raise Refused("Write a date like 2026-01-31.") from None
    if not date(1971, 1, 1) <= first <= last < date(2100, 1, 1):
        raise Refused("The first day must not be after the last, and both between 1971 and 2099.")
    return first, last


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    first: int
    total: int
    before: str
    after: str

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Page:
        last = max(1, -(-len(rows) // PAGE_ROWS))
        number = min(max(1, whole_number("page", 1)), last)

        def link(to: int) -> str:
            query = urlencode(request.args.to_dict() | {"page": to})
            return f"{request.path}?{query}" if 1 <= to <= last else ""

        first = (number - 1) * PAGE_ROWS
        return cls(rows[first : first + PAGE_ROWS], first + 1, len(rows), link(number - 1), link(number + 1))
