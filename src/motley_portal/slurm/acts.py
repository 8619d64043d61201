"""Cancels, holds and releases jobs and sets their time limit, and reads back what Slurm did."""

from __future__ import annotations

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from motley_portal.errors import Refused, Unavailable
from motley_portal.gate_client import User
from motley_portal.slurm import recent
from motley_portal.slurm.arrays import folded
from motley_portal.slurm.jobs import Job, queued
from motley_portal.slurm.records import seconds
from motley_portal.submit.form import is_zero, slurm_time

ACTS = ("cancel", "hold", "release", "limit")
# A limit that leaves a running job no more than this ends it before anyone could undo that.
LEAST_SECONDS_LEFT = 60
STOPPING_SECONDS = 1.5
LONGEST_LIST = 50_000
# By result: what is said of one job, and of some of an array's tasks.
DONE = {
    "cancelled": ("is cancelled.", "cancelled"),
    "stopping": ("is cancelled, and its processes are being stopped.", "cancelled and being stopped"),
    "held": ("is held.", "held"),
    "released": ("is released.", "released"),
    "limited": ("has its new time limit.", "given the new time limit"),
}
NEEDLESS = {
    "ended": ("had already ended, so nothing changed.", "already ended"),
    "ending": ("was already ending.", "already ending"),
    "running": ("is already running, so it cannot be held.", "already running"),
    "was held": ("was already held.", "already held"),
    "not held": ("is not held, so there is nothing to release.", "not held"),
}
FAILED = {
    "admin": (
        "is still held. An operator has held it, and only an operator can release it.",
        "still held, as only an operator can release an operator's hold",
    ),
    "longer": (
        "keeps its time limit. Only an operator or a coordinator can give a running job more time.",
        "unchanged, as only an operator or a coordinator can give a running job more time",
    ),
    "unchanged": ("is unchanged.", "unchanged"),
}
RESULTS = DONE | NEEDLESS | FAILED


def typed_minutes(typed: str) -> float:
    """A time limit in whole minutes, to which Slurm rounds up."""
    if is_zero(typed):
        raise Refused("A time limit cannot be 0. To stop the job, cancel it.")
    if (text := slurm_time(typed)) == "unlimited":
        return math.inf
    days, _, clock = text.rpartition("-")
    parts = clock.split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return math.ceil(
        (int(days or 0) * 86400 + sum(int(part) * unit for part, unit in zip(parts, units))) / 60
    )


def limit_minutes(job: Job) -> float:
    return seconds(job.limit) / 60 if job.limit[:1].isdigit() else math.inf


def elapsed_seconds(job: Job) -> float:
    return seconds(job.elapsed) if job.elapsed[:1].isdigit() else 0


@dataclass
class Change:
    """One act on a job, a task, a whole array or a whole heterogeneous job."""

    user: User
    act: str
    job: Job
    is_array: bool
    minutes: float = 0

    def __post_init__(self) -> None:
        self.target = self.job.label if self.job.array and not self.is_array else self.job.family
        self.before = self._read()
        self._said = ""

    def ends(self) -> list[Job]:
        """The running jobs that the new time limit would end."""
        return [
            job
            for job in self.before.values()
            if self.act == "limit" and not (job.is_waiting or self._excuse(job))
            if self.minutes < limit_minutes(job)
            and self.minutes * 60 <= elapsed_seconds(job) + LEAST_SECONDS_LEFT
        ]

    def make(self) -> tuple[str, bool]:
        """Returns what happened, and whether that is what was asked for."""
        after = self.before
        try:
            if chosen := [job for job in self.before.values() if not self._excuse(job)]:
                self._send(chosen)
                after = self._settled()
        finally:
            recent.forget({self.job.family, self.job.number, *(job.number for job in self.before.values())})
        results = Counter(
            self._excuse(job) or self._result(job, after.get(label)) for label, job in self.before.items()
        )
        # Tasks that ended earlier have left the queue, so this count would be short.
        del results["ended"]
        if self.is_array and results:
            told = (
                f"{count:,} task{'s' * (count > 1)} {RESULTS[key][1]}" for key, count in results.most_common()
            )
            message = f"Array {self.target}: {'; '.join(told)}."
        else:
            worst = max(results, key=list(RESULTS).index, default="ended")
            message = f"{'Array' if self.is_array else 'Job'} {self.target} {RESULTS[worst][0]}"
        if "unchanged" in results and self._said:
            message += f" Slurm says: {self._said.splitlines()[0]}"
        return message, bool(results.keys() & DONE) and not results.keys() & FAILED

    def _read(self) -> dict[str, Job]:
        return {job.label: job for job in queued(self.job.family) if self.target in (job.label, job.family)}

    def _settled(self) -> dict[str, Job]:
        """A job is COMPLETING whether it was cancelled or ended by itself. Most soon tell which."""
        end = time.monotonic() + STOPPING_SECONDS
        while True:
            after = self._read()
            is_stopping = self.act == "cancel" and any(job.state == "COMPLETING" for job in after.values())
            if not is_stopping or time.monotonic() > end:
                return after
            time.sleep(0.25)

    def _excuse(self, job: Job) -> str:
        """Why the act does not apply to the job, if it does not."""
        if job.is_over:
            return "ended"
        # One that is being requeued is also completing, and can still be cancelled.
        if job.state == "COMPLETING" and self.act != "cancel":
            return "ending"
        if self.act == "hold":
            return "was held" if job.is_held else "" if job.is_waiting else "running"
        return "not held" if self.act == "release" and not job.is_held else ""

    def _send(self, chosen: list[Job]) -> None:
        target = self.target
        if self.is_array and len(chosen) < len(self.before):
            # Holding a running task clears its eligible time, which hides it from sacct and sreport.
            tasks = folded(int(job.task) for job in chosen)
            target = f"{target}_[{tasks}]" if len(tasks) < LONGEST_LIST else target
        # Only an operator can release an operator's plain hold.
        hold = "uhold" if self.job.user == self.user.name else "hold"
        limit = "UNLIMITED" if math.isinf(self.minutes) else int(self.minutes)
        if self.act == "cancel" and self.job.array and not self.is_array and chosen[0].is_waiting:
            # A waiting task has no record of its own until it is changed, and would vanish.
            with suppress(Refused):
                self._run("scontrol", hold, target)
        try:
            self._run(
                *{
                    "cancel": ("scancel", self.target),
                    "hold": ("scontrol", hold, target),
                    "release": ("scontrol", "release", target),
                    "limit": ("scontrol", "update", f"JobId={self.target}", f"TimeLimit={limit}"),
                }[self.act]
            )
        except Unavailable:
            raise
        except Refused as refusal:
            self._said = str(refusal)

    def _run(self, *words: str) -> None:
        self.user.run(*words, about=f"a job of {self.job.user}")

    def _result(self, before: Job, job: Job | None) -> str:
        if self.act == "cancel":
            if job is None or job.state == "CANCELLED":
                return "cancelled"
            if job.state == "COMPLETING":
                return "ending" if before.state == "COMPLETING" or self._said else "stopping"
            return "ended" if job.is_over else "unchanged"
        if job and self.act == "limit" and limit_minutes(job) == self.minutes:
            return "limited"
        if job is None or job.is_over:
            return "ended"
        if self.act == "hold":
            return "held" if job.is_held else "unchanged" if job.is_waiting else "running"
        if self.act == "release":
            return "released" if not job.is_held else "admin" if job.reason == "JobHeldAdmin" else "unchanged"
        is_longer = not job.is_waiting and self.minutes > limit_minutes(job) and "denied" in self._said
        return "longer" if is_longer else "unchanged"
