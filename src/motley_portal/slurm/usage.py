"""What jobs have used, from the store on the controller. Callers decide who may see a job."""

from __future__ import annotations

import functools
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from motley_portal.errors import Refused, Unavailable
from motley_portal.gate_client import survey
from motley_portal.settings import settings
from motley_portal.slurm.jobs import Job

CACHED_SECONDS = 5
# The gate takes a request of 64 KiB.
JOBS_A_QUERY = 1000
DOWN = "What jobs have used cannot be read now."


class Gpu(NamedTuple):
    node: str
    gpu: int
    percent: float
    memory_mib: float
    size_mib: float
    readings: int
    idle_seconds: int | None


@dataclass(frozen=True)
class Summary:
    """Of the nodes that have reported. A `node_` figure is of the node where it is highest."""

    nodes: int
    missing_nodes: int
    # Those on which the job started nothing.
    unused_nodes: int
    # Every node that has reported has seen the job end.
    is_final: bool
    # The recorder found the job under way.
    is_late: bool
    is_rerun: bool
    began: float
    ended: float
    readings: int
    # 0 if it is not known.
    tasks: int
    cpu_seconds: float
    # The sum of the nodes' peaks, without the page cache.
    memory_mib: float
    node_cores: float
    node_memory_mib: float
    node_memory_bound_mib: float
    gpus: list[Gpu]
    graphs: dict[str, Any] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return self.is_final and not self.missing_nodes


def summary(job: Job) -> Summary | None:
    """None if nothing is stored of the job, or the store does not answer."""
    try:
        return summary_with_graphs(job)
    except Unavailable:
        return None


def summary_with_graphs(job: Job) -> Summary | None:
    if not (run := _run(job)):
        return None
    if (lines := _graphs(run, int(time.monotonic() / CACHED_SECONDS))) is None:
        raise Unavailable(DOWN)
    return _read(job, lines[0])


def summaries(jobs: Sequence[Job]) -> list[Summary | None]:
    """One for each job, without graphs. Raises Unavailable if the store does not answer."""
    runs = [*map(_run, jobs)]
    asked, lines = [*filter(None, runs)], list[str]()
    for first in range(0, len(asked), JOBS_A_QUERY):
        if (answer := _query(*asked[first : first + JOBS_A_QUERY])) is None:
            raise Unavailable(DOWN)
        lines += answer
    found = dict(zip(asked, lines))
    return [_read(job, found[run]) if run else None for job, run in zip(jobs, runs)]


def _run(job: Job) -> str:
    """The job's id with its start and end, since a requeued job runs several times."""
    if not (settings().has_job_usage and job.started and job.nodes) or job.state == "PENDING":
        return ""
    try:
        # Of a time that the clocks show twice, the widest reading.
        start = datetime.fromisoformat(job.started).timestamp()
        end = datetime.fromisoformat(job.ended).replace(fold=1).timestamp() if job.is_over else 2**32
    except ValueError:
        return ""
    return f"{job.number}:{start:.0f}:{end:.0f}"


@functools.lru_cache(maxsize=256)
def _graphs(run: str, period: int) -> list[str] | None:
    return _query(run, "--graphs")


def _query(*words: str) -> list[str] | None:
    try:
        return survey("motley-node", *words).splitlines()
    except Refused:
        return None


def _read(job: Job, line: str) -> Summary | None:
    if not (fields := json.loads(line)):
        return None
    fields["missing_nodes"] = max(0, int(job.resources.get("node", 1)) - fields["nodes"])
    fields["gpus"] = [Gpu(*map(each.get, Gpu._fields)) for each in fields["gpus"]]
    return Summary(**{key: value for key, value in fields.items() if key in Summary.__dataclass_fields__})
