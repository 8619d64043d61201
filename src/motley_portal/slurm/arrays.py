"""An array as one job, and as its tasks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, groupby

from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm import recent
from motley_portal.slurm.jobs import ACTIVE, ENDED, Job, queue
from motley_portal.slurm.records import ranges

# An array has the state of its most active task, and has completed only if every task has.
ORDER = {state: place for place, state in enumerate((*ACTIVE, "HELD", *ENDED[1:], "COMPLETED"))}


def folded(indices: Iterable[int]) -> str:
    """Writes a list for scontrol, which takes no steps."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(indices)), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)


def as_one(parts: Sequence[Job]) -> Job:
    """One job that stands for an array's tasks."""
    counts: Counter[str] = Counter()
    for part in parts:
        counts[part.condition] += 1 if part.task.isdigit() else sum(map(len, ranges(part.task)))
    first = min(parts, key=lambda part: ORDER.get(part.condition, 0))
    return first._replace(
        label=first.array,
        number=first.array,
        submitted=min(part.submitted for part in parts),
        counts=tuple(sorted(counts.items(), key=lambda count: ORDER.get(count[0], 0))),
    )


def grouped(jobs: Iterable[Job]) -> list[Job]:
    """Puts each array, as one job, in the place of its first task."""
    groups: list[list[Job]] = []
    arrays: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        # A task can be moved to another account, and rights go by account.
        group = arrays.setdefault((job.array, job.account), []) if "_" in job.label else []
        if not group:
            groups.append(group)
        group.append(job)
    return [as_one(group) if "_" in group[0].label else group[0] for group in groups]


class GroupedQueue:
    """Groups each reply of squeue once, for all viewers."""

    def __init__(self) -> None:
        self._last: tuple[dict[str, Job], list[Job]] = ({}, [])

    def get(self) -> list[Job]:
        if (last := self._last)[0] is not (jobs := queue.get()):
            last = self._last = (jobs, grouped(jobs.values()))
        return last[1]


grouped_queue = GroupedQueue()


def tasks_of(user: User, array: str) -> list[Job]:
    """Each task by its index, from the queue and from accounting."""
    present, past = [job for job in recent.queued(array) if job.array == array], []
    if settings().has_accounting:
        # While slurmdbd is down, the tasks in the queue can still be seen and cancelled.
        with suppress(*([Refused] if present else [])):
            records = recent.recorded(user, array, is_awaited=not present)
            past = [job for job in records if job.array == array]
    # Accounting's list of the waiting tasks lags behind, and may hold some that have their own record.
    past = sorted((job for job in past if job.is_over or not present), key=lambda job: job.task.isdigit())
    found = {
        index: job if job.task.isdigit() else job._replace(label=f"{array}_{index}")
        for job in past + present
        for index in chain(*ranges(job.task))
    }
    return [found[index] for index in sorted(found)]
