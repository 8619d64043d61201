"""Why a job waits or has ended, in words and with the numbers."""

from __future__ import annotations

import math
import pwd
import re
import signal
from contextlib import suppress
from typing import NamedTuple

from motley_portal.errors import Refused
from motley_portal.settings import settings
from motley_portal.slurm import recent
from motley_portal.slurm.acts import elapsed_seconds, limit_minutes
from motley_portal.slurm.jobs import Job, queue
from motley_portal.slurm.limits import Limit, limit_of, partitions_of
from motley_portal.slurm.reasons import in_plain_words
from motley_portal.slurm.records import mebibytes, seconds
from motley_portal.web.common import is_hidden, viewer, viewers_rights
from motley_portal.web.wording import duration, moment, size

UNITS = {"cpu": "core", "gres/gpu": "GPU", "node": "node", "billing": "billing unit", "mem": "MiB", "": "job"}
# By the end of a limit's key.
SCOPES = {"PJ": "for one job", "PN": "on one node", "PU": "at once for each user"}
SCOPES |= {"PA": "at once for each account", "Wall": "in all", "TRESMins": "in all"}
# Slurm's own statuses, which it shows as signals.
NO_OUTPUT_FILE = 53
SHELL_STATUSES = {126: "a program could not be run", 127: "a command was not found"}
DEADLY = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)
EARLIER = {"PREEMPTED": "was preempted", "NODE_FAIL": "lost a node", "REQUEUED": "was stopped"}


class Story(NamedTuple):
    ending: str
    earlier_runs: list[str]
    # Whether accounting, which lags behind the queue, has no more to add.
    is_final: bool


def why_waiting(job: Job) -> str:
    if limit := limit_of(job):
        return f"{of_limit(for_viewer(limit))} {outlook(limit)}"
    return f"{in_plain_words(job.reason)} {_details(job)}".strip()


def for_viewer(limit: Limit) -> Limit:
    """PrivateData=usage leaves users their own use, and coordinators a member's use of their account."""
    is_open = limit.user == viewer().name or (limit.user and limit.account in viewers_rights().coordinated)
    return limit if is_open or not is_hidden("usage") else limit._replace(used=None)


def of_limit(limit: Limit) -> str:
    """Whose limit it is, its value, what is in use and what the job asks for."""
    whose = f"The QOS {limit.qos}" if limit.qos else f"The account {limit.account}"
    whom = f" {limit.user}" if limit.user and not limit.qos else ""
    scope = _scope(limit)
    allows = "requires at least" if limit.key.startswith("Min") else f"allows{whom}"
    said = [f"{whose} {allows} {_amount(limit, limit.value)} {scope} (Slurm's {limit.key})."]
    if limit.used is not None:
        said.append(f"{'Used so far' if scope == 'in all' else 'In use'}: {_amount(limit, limit.used)}.")
    if math.isinf(limit.asked):
        said.append("This job has no time limit.")
    elif "Jobs" not in limit.key:
        said.append(f"This job asks for {_amount(limit, limit.asked)}.")
    return " ".join(said)


def outlook(limit: Limit) -> str:
    """What becomes of a job that waits for the limit."""
    if _scope(limit) == "in all":
        return "It waits until enough is left, or the limit is raised."
    is_stuck = limit.asked > limit.value or limit.key.endswith(("PJ", "PN"))
    return "It cannot start until it or the limit is changed." if is_stuck else "It waits for jobs to end."


def _scope(limit: Limit) -> str:
    return next((text for end, text in SCOPES.items() if limit.key.endswith(end)), "at once")


def _amount(limit: Limit, count: float) -> str:
    if "Wall" in limit.key:
        return duration(count * 60)
    if limit.resource == "mem" and "Mins" not in limit.key:
        return f"{size(count * 2**20)} of memory"
    kind, _, name = limit.resource.partition("/")
    unit = UNITS.get(limit.resource) or (f"{name} licence" if kind == "license" else name or kind)
    unit = re.sub("^gpu:(.*)", r"\1 GPU", unit) + "-minute" * ("Mins" in limit.key)
    return f"{math.ceil(count):,} {unit}{'s' * (math.ceil(count) != 1)}"


def _details(job: Job) -> str:
    if job.reason.startswith("Dependency") and job.dependency:
        return f"Its dependency is {job.dependency.replace('(', ' (')}."
    if job.reason == "JobArrayTaskLimit":
        throttle = re.search(r"%(\d+)", queue.get().get(job.family, job).label)
        return f"It allows {throttle[1]} at once." if throttle else ""
    said = []
    for partition in partitions_of(job) if job.reason.startswith("Partition") else ():
        name, longest = partition["PartitionName"], partition["MaxTime"]
        if job.reason == "PartitionTimeLimit" and longest[0].isdigit():
            asked = duration(limit_minutes(job) * 60)
            said.append(
                f"The partition {name} allows {duration(seconds(longest))}, and the job asks for {asked}."
            )
        elif job.reason == "PartitionNodeLimit":
            most = partition["MaxNodes"] if partition["MaxNodes"].isdigit() else partition["TotalNodes"]
            least, asked = max(1, int(partition["MinNodes"])), job.resources.get("node", "1")
            said.append(f"The partition {name} gives {least} to {most}, and the job asks for {asked}.")
    return " ".join(said)


def story_of(job: Job) -> Story:
    records, is_asked = [], settings().has_accounting and (job.is_over or job.restarts not in ("", "0"))
    # While slurmdbd is down, the queue's facts are enough.
    with suppress(Refused):
        found = (
            recent.recorded(viewer(), job.number, "--duplicates", is_awaited=job.is_over) if is_asked else []
        )
        records = [each for each in found if (each.number, each.user) == (job.number, job.user)]
    last = next((each for each in records if each.submitted >= job.submitted and each.is_over), None)
    if last:
        job = job._replace(cancelled_by=last.cancelled_by, steps_exit_code=last.steps_exit_code)
    return Story(
        why_ended(job) if job.is_over else "",
        [_of_run(each) for each in reversed(records) if each.submitted < job.submitted and each.nodes],
        job.is_over and bool(last or not is_asked or job.is_recorded),
    )


def _of_run(run: Job) -> str:
    how = EARLIER.get(run.state, "ended")
    return f"Its run of {moment(run.started)} on {run.nodes} {how} after {_took(run)}, and Slurm requeued it."


def why_ended(job: Job) -> str:
    """Empty for a job that ended well."""
    when = f"after {_took(job)}" if job.nodes else "before it started"
    when += " again" * (not job.nodes and job.restarts not in ("", "0"))
    if job.state == "OUT_OF_MEMORY":
        return f"It ran out of memory {when}. {_memory(job)}"
    if job.state == "TIMEOUT":
        if elapsed_seconds(job) + 60 < limit_minutes(job) * 60:
            return f"Slurm stopped it {when}, as its account, QOS or reservation had no time left."
        limit = duration(limit_minutes(job) * 60)
        return f"It ran out of time. Its limit was {limit}, and Slurm stopped it {when}."
    said = {
        "CANCELLED": _cancelled(job, when),
        "FAILED": _failed(job) if job.nodes else f"Slurm could not start it. {_reason(job)}",
        "PREEMPTED": f"It was preempted {when}, to make room for a job with a higher priority.",
        "NODE_FAIL": f"A node failed or was taken away {when}. {f'It ran on {job.nodes}.' * bool(job.nodes)}",
        "BOOT_FAIL": "It never started, as one of its nodes failed to boot.",
        "DEADLINE": f"It could not end by its deadline, so Slurm ended it {when}.",
    }.get(job.state, "")
    if job.ran_out_of_memory:
        said += f" One of its steps ran out of memory. {_memory(job)}"
    return said.strip()


def _took(job: Job) -> str:
    return duration(elapsed_seconds(job))


def _reason(job: Job) -> str:
    return in_plain_words(job.reason) if job.reason else ""


def _memory(job: Job) -> str:
    had = job.resources
    if "mem" not in had:
        return "Ask for more memory."
    nodes = f" on {had['node']} nodes together" if had.get("node", "1") != "1" else ""
    return f"It needed more than the {size(mebibytes(had['mem']) * 2**20)} that it had{nodes}. Ask for more."


def _cancelled(job: Job, when: str) -> str:
    if not job.cancelled_by and job.reason == "DependencyNeverSatisfied":
        return "Slurm cancelled it, as its dependency could never be met."
    who = f"uid {job.cancelled_by}"
    with suppress(KeyError, ValueError):
        who = pwd.getpwuid(int(job.cancelled_by)).pw_name
    return f"It was cancelled{f' by {who}' if job.cancelled_by else ''} {when}."


def _failed(job: Job) -> str:
    status, killer = (int(each or 0) for each in job.exit_code.partition(":")[::2])
    if killer == NO_OUTPUT_FILE:
        return (
            "Slurm could not start its script. Usually the folder for its output is missing or not writable."
        )
    if killer:
        return f"It was killed by {_signal(killer)} after {_took(job)}."
    if not status:
        return f"It failed after {_took(job)}."
    said = f"It failed with exit status {status} after {_took(job)}."
    # sacct takes 128 off a larger status.
    if job.is_recorded and status in DEADLY:
        return f"{said} Accounting also shows {status} for a program that was killed by {_signal(status)}."
    if status - 128 in (*DEADLY, signal.SIGINT, signal.SIGTERM):
        return f"{said} A shell gives that status when a program is killed by {_signal(status - 128)}."
    return (
        f"{said} A shell gives that status when {SHELL_STATUSES[status]}."
        if status in SHELL_STATUSES
        else said
    )


def _signal(number: int) -> str:
    with suppress(ValueError):
        return f"signal {number} ({signal.Signals(number).name}: {signal.strsignal(number)})"
    return f"signal {number}"
