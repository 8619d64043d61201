#!/usr/bin/python
from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.jobs.fit import misfit
from ..module_utils.jobs.limits import Reached, reached
from ..module_utils.jobs.offer import Offer, live_offer
from ..module_utils.jobs.openings import Openings
from ..module_utils.jobs.queue import named_jobs, read_jobs
from ..module_utils.module import argument_spec, serve
from ..module_utils.policy import stored
from ..module_utils.policy.plan import live_reservations
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: why_waiting
short_description: Says what a queued job waits for, and what would start it
description: Changes nothing. Returns the sentences C(causes), and C(remedies) with C(text) and C(command).
options:
  job: {description: Its id in the remedies., type: str, required: true}
  label: {description: Its id as squeue shows it., type: str, required: true}
  cluster: {description: The cluster's name in accounting., type: str, required: true}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
LIMITS = ("grptresmins", "grptresrunmins", "maxtresminsperjob", "maxtrespernode")
# By a pattern of Slurm's reason. The first that fits counts.
HOLDS = {
    "JobHeldAdmin": "An admin has held it.",
    "JobHeldUser": "Its owner has held it.",
    "launch failed": "It could not be started on its node, so Slurm has held it.",
    "user env": "Its owner's login environment could not be read, so Slurm has held it.",
    "ReservationDeleted": "Its reservation was deleted, so Slurm has held it.",
    "(?i).*(held|hold)": "It was requeued, and Slurm has held it.",
}
FOR_NODES = re.compile("Resources|Priority|ReqNodeNotAvail|Nodes required|NodeDown|None|Reservation")
# A cause, or with a command a remedy.
Finding = tuple[str, ...]


class Case:
    def __init__(self, slurm: Slurm, number: str, label: str, cluster: str) -> None:
        self._slurm, jobs = slurm, read_jobs(slurm)
        job = next((each for each in jobs if label in each.ids and each.is_queued), None)
        if not job:
            raise HostError(f"job {label} has just left the queue; ask again")
        self._job, self._running = job, [each for each in jobs if each.state in ("R", "S", "CF")]
        self._id = number
        fields = ("Reason", "Dependency", "StartTime", "EligibleTime", "OverSubscribe", "PriorityLong")
        layout = ",".join(f"{name}:|" for name in ("JobArrayID", *fields, "Partition"))
        rows = [
            line.split("|")
            for line in slurm.listing("squeue", "--states=PD", f"--Format={layout}").splitlines()
        ]
        self._row = dict(zip(fields, next(row for row in rows if row[0] == label)[1:]))
        rank = int(self._row["PriorityLong"])
        self._ahead = [
            row[0] for row in rows if int(row[6]) > rank and {*row[7].split(",")} & {*job.partitions}
        ]
        self._offer = self._read_offer(cluster)

    def _read_offer(self, cluster: str) -> Offer:
        # Of several on one node, the last is named, so that is to be the next to start.
        reservations = sorted(live_reservations(self._slurm).items(), key=lambda e: e[1].span, reverse=True)
        offer = replace(live_offer(self._slurm), reservations=dict(reservations))
        with suppress(HostError):
            more = ((*LIMITS, "flag partitiontimelimit"), LIMITS)
            return replace(
                offer, policy=stored.read(self._slurm, cluster, more) if offer.has_database else {}
            )
        return offer

    def _update(self, settings: str) -> str:
        return f"scontrol update JobId={self._id} {settings}" if settings else ""

    def findings(self) -> Iterator[Finding]:
        reason, job = self._row["Reason"], self._job
        if held := next((text for start, text in HOLDS.items() if re.match(start, reason)), ""):
            yield from ((held,), ("Release it.", f"scontrol release {self._id}"))
        elif reason.startswith("Dependency"):
            needed = self._row["Dependency"].replace("(", " (")
            yield (f"It depends on {needed}" + (", so it will never start." if "Never" in reason else "."),)
            yield "Let it start without that.", self._update("Dependency=")
        elif reason == "BeginTime":
            yield (f"It is not to start before {self._row['EligibleTime']}.",)
            yield "Let it start now.", self._update("StartTime=now")
        elif reason == "JobArrayTaskLimit":
            yield ("As many of its array's tasks run as it allows at once.",)
            yield "Lift that limit.", self._update("ArrayTaskThrottle=0")
        elif reason in ("PartitionDown", "PartitionInactive"):
            yield (f"The partition {', '.join(job.partitions)} starts no jobs.",)
            yield "Open it.", f"scontrol update PartitionName={job.partitions[0]} State=UP"
        else:
            yield from [*self._licences(), *self._limits()] or self._nodes()

    def _licences(self) -> Iterator[Finding]:
        for name, count in self._job.licences.items() if self._row["Reason"] == "Licenses" else ():
            users = [number for each in self._running if name in each.licences for number in each.ids]
            holder = f"job {named_jobs(users)} holds them" if users else "they are in use outside Slurm"
            total = self._offer.all_licences.get(name, 0)
            yield (f"It needs {count} of the {total} licences of {name}, and {holder}.",)
            yield f"It starts when they are given back, or when `policy.licences.{name}` is raised.", ""

    def _limits(self) -> Iterator[Finding]:
        if re.match("Assoc|QOS|Max", self._row["Reason"]):
            for each in reached(self._slurm, self._job, self._running, self._offer):
                yield from self._limit(each)

    def _limit(self, limit: Reached) -> Iterator[Finding]:
        owner, amount = re.sub("^the ", "The ", limit.owner), limit.amount
        use = "used or held by running jobs" if limit.is_budget else "in use"
        taken = f", {amount(limit.used)} are {use},"
        what = "has a budget of" if limit.is_budget else "has a limit of"
        yield (
            f"{owner} {what} {amount(limit.limit)}{taken * bool(limit.used)} "
            f"and the job needs {amount(limit.asked)}.",
        )
        minutes = (limit.limit - limit.used) * self._job.minutes // limit.asked if "mins" in limit.key else 0
        if minutes >= 1:
            yield f"Give it a time limit of {minutes:.0f} minutes.", self._update(f"TimeLimit={minutes:.0f}")
        if limit.jobs and limit.asked <= limit.limit and not limit.is_budget:
            yield f"It starts when enough of job {named_jobs(limit.jobs)} have ended.", ""
        later = ", or wait for the next period" * limit.is_budget
        yield f"Raise that to {amount(limit.used + limit.asked)} in `policy`, and `apply`{later}.", ""

    def _nodes(self) -> Iterator[Finding]:
        job, reason = self._job, self._row["Reason"]
        expand = functools.lru_cache(maxsize=None)(self._slurm.expand)
        is_exclusive = self._row["OverSubscribe"] == "NO"
        openings = Openings(self._slurm, job, self._offer, is_exclusive)
        own = self._offer.reservations.get(job.reservation)
        if never := misfit(job, self._offer, expand):
            yield (f"It can never start, because of {never}.",)
        elif reason == "Reservation" and own:
            yield (f"Its reservation {job.reservation} starts only at {own.span[0]:%Y-%m-%d %H:%M}.",)
        elif not FOR_NODES.match(reason):
            yield (f"Slurm gives the reason {reason}.",)
        elif out := openings.nodes_out:
            names = self._slurm.run("scontrol", "show", "hostlistsorted", ",".join(out)).strip()
            reasons = self._slurm.run("sinfo", "--all", "--noheader", f"--nodes={names}", "--format=%E")
            why = "; ".join(sorted({*reasons.splitlines()} - {"none"})[:3]) or "it does not respond"
            yield (f"It would fit on {names}, but that is out of service ({why}).",)
            yield "Bring that back into service.", f"motley resume --hosts '{names}'"
        elif lack := openings.lack:
            yield (f"It waits for {lack}: too few are free for as long as it needs them.",)
        elif self._ahead:
            yield (f"The room that is free is kept for job {named_jobs(self._ahead)}, of higher priority.",)
            yield "Put it first.", self._update("Priority=4000000000")
        else:
            yield ("There is room for it, and Slurm has not come to it yet.",)
        if self._row["StartTime"][:1].isdigit():
            yield (f"Slurm expects it to start at {self._row['StartTime'].replace('T', ' ')}.",)
        for words, settings in openings.changes():
            yield f"It would fit now {words}.", self._update(settings)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    found = list(Case(Slurm.of(params), params["job"], params["label"], params["cluster"]).findings())
    return {
        "causes": [each[0] for each in found if len(each) == 1],
        "remedies": [{"text": each[0], "command": each[1]} for each in found if len(each) == 2],
    }


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
