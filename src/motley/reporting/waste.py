"""The hours that jobs were allocated and those that they used, by account and user, and idle GPUs."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from motley.derive.job_usage import usage_store
from motley.engine.evaluate import Evaluator
from motley.model.site import Site
from motley.runs import require_real
from motley.slurm.client import Slurm
from motley.slurm.job_runs import NO_END, Run, recorded_runs, running_runs, summaries
from motley.transport.connection import RemoteError

# Each is given as allocated, used and wasted.
KINDS = ("cpu_hours", "gpu_hours", "memory_gib_hours")
COLUMNS = (
    *("jobs", "jobs_without_summary"),
    *(f"{kind}{part}" for kind in KINDS for part in ("", "_used", "_wasted")),
)
# A record that began earlier than this before its run is of a job that was resized.
RESIZED_SECONDS = 10
Summary = dict[str, Any] | None


def read_waste(site: Site, start: datetime, end: datetime, idle_seconds: float) -> dict[str, Any]:
    require_real(site)
    evaluator, now = Evaluator(site), time.time()
    slurm = Slurm.on_controller(site, evaluator.connect)
    runs = recorded_runs(slurm, start.astimezone(UTC), end.astimezone(UTC)) if site.database_host else []
    holders = [run for run in running_runs(slurm) if run.gpus]
    notes = [] if site.database_host else ["The site has no accounting, so there are no hours to report."]
    found: list[Summary] = [None] * (len(runs) + len(holders))
    is_answered = True
    if not (store := usage_store(site)):
        notes.append("The site does not record what jobs use; see monitoring.job_usage.")
    elif not store.profile.is_in_service:
        notes.append(f"{store.name}, which stores what jobs use, is marked offline.")
    else:
        try:
            found = summaries(Slurm(site, evaluator.connect(store.name)), [*runs, *holders])
        except RemoteError as why:
            notes.append(f"What the jobs used cannot be read: {why}")
            is_answered = False
    try:
        budgets = (
            json.loads(slurm.run("budget", "--all", "--json")) if site.description.policy.budgets else []
        )
    except RemoteError as why:
        notes.append(f"The budgets cannot be read: {why}")
        budgets, is_answered = [], False
    held = [*zip(holders, found[len(runs) :], strict=True)]
    return {
        "ok": is_answered,
        "start": start.isoformat(timespec="seconds"),
        "end": end.isoformat(timespec="seconds"),
        **summed_up([*zip(runs, found, strict=False)], start.timestamp(), min(end.timestamp(), now), now),
        "idle_gpus": [gpu for run, summary in held for gpu in _idle_gpus(run, summary, idle_seconds)],
        "unread_gpus": [
            {**_holder(run), "gpus": unread}
            for run, summary in held
            if now - run.start >= idle_seconds and (unread := run.gpus - len(_current_gpus(summary))) > 0
        ],
        "budgets": budgets,
        "notes": notes,
    }


def summed_up(runs: list[tuple[Run, Summary]], start: float, end: float, now: float) -> dict[str, Any]:
    users: dict[tuple[str, str], defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    # Whether each job has a summary of all its runs. An id may have been used again, by another user.
    jobs: dict[tuple[str, str, int], bool] = {}
    for run, summary in runs:
        if run.start >= end or run.end < start or run.end == start > run.start:
            continue
        is_whole = bool(summary and summary["nodes"] >= run.nodes)
        is_whole = is_whole and bool(summary and (summary["is_final"] or _goes_on(run)))
        key = (run.account, run.user, run.job)
        jobs[key] = jobs.get(key, True) and is_whole
        for name, hours in _hours(run, summary if is_whole else None, start, end, now):
            users[run.account, run.user][name] += hours
    counts = Counter((account, user, is_whole) for (account, user, _), is_whole in jobs.items())
    for (account, user), row in users.items():
        row["jobs_without_summary"] = counts[account, user, False]
        row["jobs"] = counts[account, user, True] + counts[account, user, False]
    accounts = sorted({account for account, _ in users})
    return {
        "total": _sum([*users.values()]),
        "accounts": [
            {"account": name, **_sum([row for (account, _), row in users.items() if account == name])}
            for name in accounts
        ],
        "users": [{"account": key[0], "user": key[1], **_sum([users[key]])} for key in sorted(users)],
    }


def _goes_on(run: Run) -> bool:
    return run.end == NO_END or run.state == "RESIZING"


def _hours(run: Run, summary: Summary, start: float, end: float, now: float) -> Iterator[tuple[str, float]]:
    """A run that lies partly outside the period counts by that share of its time."""
    last = min(run.end, max(now, run.start))
    share = max(0, min(last, end) - max(run.start, start)) / (last - run.start) if last > run.start else 1
    hours = run.seconds * share / 3600
    allocated = (run.cpus * hours, run.gpus * hours, run.memory_mib / 1024 * hours)
    yield from zip(KINDS, allocated, strict=True)
    if not summary:
        return
    first = summary["began"] if summary["began"] < run.start - RESIZED_SECONDS else run.start
    covered = (summary["ended"] if _goes_on(run) else run.end) - first
    cpu_hours = summary["cpu_seconds"] / 3600 * share * ((last - run.start) / covered if covered > 0 else 1)
    # A GPU without a reading is neither used nor wasted, unless nothing ran on its node.
    unused = run.gpus * summary["unused_nodes"] / run.nodes
    read = min(run.gpus, len(summary["gpus"]) + unused) * hours
    used = (
        cpu_hours,
        sum(gpu["percent"] for gpu in summary["gpus"]) / 100 * hours,
        summary["memory_mib"] / 1024 * hours,
    )
    for kind, had, spent in zip(KINDS, (allocated[0], read, allocated[2]), used, strict=True):
        yield f"{kind}_used", spent
        yield f"{kind}_wasted", max(0, had - spent)


def _sum(rows: list[defaultdict[str, float]]) -> dict[str, float]:
    totals = {name: sum(row[name] for row in rows) for name in COLUMNS}
    return {name: round(total, 6) if "hours" in name else int(total) for name, total in totals.items()}


def _holder(run: Run) -> dict[str, Any]:
    return {"job": run.label, "user": run.user, "account": run.account}


def _current_gpus(summary: Summary) -> list[dict[str, Any]]:
    return [gpu for gpu in (summary["gpus"] if summary else ()) if gpu["idle_seconds"] is not None]


def _idle_gpus(run: Run, summary: Summary, least: float) -> Iterator[dict[str, Any]]:
    for gpu in _current_gpus(summary):
        if gpu["idle_seconds"] >= max(least, 1):
            yield {**{key: gpu[key] for key in ("node", "gpu", "idle_seconds")}, **_holder(run)}
