"""What the members of accounts hold now, and what they were allocated over a period."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from motley_portal.errors import Unavailable
from motley_portal.gate_client import User
from motley_portal.slurm.jobs import Job
from motley_portal.slurm.records import known, mebibytes, ranges, resources, rows
from motley_portal.slurm.usage import summaries

COLUMNS = ("JobIDRaw", "Account", "User", "State", "Start", "End", "ElapsedRaw", "AllocTRES", "NodeList")
# The jobs that efficiency is taken from: the latest of the period.
SAMPLE = 2000
# More names than this might not fit in a request to the gate.
MOST_NAMED = 500
BLANK = Job._make("" for _ in Job._fields)


class Use:
    """Figures by account and user."""

    def __init__(self) -> None:
        self.figures: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)

    def add(self, account: str, user: str, **figures: float) -> None:
        sums = self.figures[account].setdefault(user, defaultdict(float))
        for name, value in figures.items():
            sums[name] += value

    def of(self, accounts: Iterable[str], user: str = "") -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        for users in (self.figures.get(account, {}) for account in accounts):
            for figures in [users.get(user, {})] if user else users.values():
                for name, value in figures.items():
                    sums[name] += value
        return sums


def use_now(jobs: Iterable[Job]) -> Use:
    use = Use()
    for job in jobs:
        if job.is_waiting:
            use.add(job.account, job.user, waiting=sum(map(len, ranges(job.task))) if job.task else 1)
        elif not job.is_over and job.state != "SUSPENDED":
            cores, gpus = _size(had := job.resources)
            use.add(
                job.account, job.user, running=1, cores=cores, gpus=gpus, memory=mebibytes(had.get("mem", ""))
            )
    return use


def use_between(viewer: User, accounts: Collection[str], first: date, last: date) -> Use:
    """From sacct, as sreport is up to an hour behind. A job counts with its part in the period."""
    # sacct may count a running job up to the period's end, though that is still to come.
    start = f"{first}T00:00:00"
    end = min(f"{last + timedelta(1)}T00:00:00", datetime.now().isoformat(timespec="seconds"))
    if end <= start:
        return Use()
    text = viewer.run(
        "sacct",
        *("--allusers", "--allocations", "--duplicates", "--truncate", "--noheader", "--parsable"),
        *([f"--accounts={','.join(accounts)}"] if len(accounts) <= MOST_NAMED else []),
        *(f"--starttime={start}", f"--endtime={end}", f"--format={','.join(COLUMNS)}"),
    )
    use, counted, whole = Use(), set(), []
    for row in rows(text, "|", len(COLUMNS)):
        number, account, user, _, began, ended, elapsed, tres, nodes = row
        if account not in accounts or not known(nodes):
            continue
        (cores, gpus), hours = _size(resources(tres)), int(elapsed) / 3600
        # A job that was requeued has a record for each run.
        use.add(
            account,
            user,
            jobs=(number, user) not in counted,
            core_hours=cores * hours,
            gpu_hours=gpus * hours,
        )
        counted.add((number, user))
        if start < began < ended < end:
            whole.append(row)
    with suppress(Unavailable):
        _add_efficiency(use, sorted(whole, key=lambda row: row[COLUMNS.index("End")])[-SAMPLE:])
    return use


def _add_efficiency(use: Use, records: list[list[str]]) -> None:
    jobs = [
        BLANK._replace(
            number=number,
            account=account,
            user=user,
            state=state.partition(" ")[0],
            started=began,
            ended=ended,
            elapsed=elapsed,
            tres=tres,
            nodes=nodes,
        )
        for number, account, user, state, began, ended, elapsed, tres, nodes in records
    ]
    for job, summary in zip(jobs, summaries(jobs)):
        if summary and summary.is_complete and job.is_over:
            offered = _size(job.resources)[0] * int(job.elapsed)
            use.add(job.account, job.user, cpu_offered=offered, cpu_used=min(offered, summary.cpu_seconds))


def _size(had: dict[str, str]) -> tuple[float, float]:
    """The cores and the GPUs. Slurm shortens a multiple of 1024, as in 2K."""
    return mebibytes(had.get("cpu", "")) * 2**20, mebibytes(had.get("gres/gpu", "")) * 2**20
