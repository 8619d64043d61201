"""What several pages need: the viewer, what they may see, and pagination."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import g, request, url_for

from motley_portal.errors import Missing
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.jobs import Job, queue, recorded
from motley_portal.slurm.rights import Rights, rights_of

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
    if not is_hidden("jobs"):
        return jobs
    name, rights = viewer().name, viewers_rights()
    return [job for job in jobs if job.user == name or rights.oversees(job)]


def find_job(number: int) -> Job:
    """Finds a job that the viewer owns or oversees. Any other is reported as missing."""
    job = queue.get().get(str(number))
    if not job and settings().has_accounting:
        job = next(
            (each for each in recorded(viewer(), f"--jobs={number}") if each.number == str(number)), None
        )
    if not job or not (job.user == viewer().name or viewers_rights().oversees(job)):
        raise Missing(f"You have no job {number}.")
    return job


def whole_number(key: str, default: int) -> int:
    text = request.args.get(key, "")
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else default


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    first: int
    total: int
    before: str
    after: str

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Page":
        last = max(1, -(-len(rows) // PAGE_ROWS))
        number = min(max(1, whole_number("page", 1)), last)

        def link(to: int) -> str:
            query = urlencode(request.args.to_dict() | {"page": to})
            return f"{url_for(request.endpoint or '')}?{query}" if 1 <= to <= last else ""

        first = (number - 1) * PAGE_ROWS
        return cls(rows[first : first + PAGE_ROWS], first + 1, len(rows), link(number - 1), link(number + 1))
