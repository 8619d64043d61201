"""The jobs in the way of a change: Slurm would end them, take something from them, or never start them."""

from __future__ import annotations

import functools
import math
import pwd
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..host import HostError
from ..policy.plan import PolicyPlan, plan_policy
from ..slurm.commands import Slurm
from ..state.services import unit_status
from ..state.state_file import StateFile
from ..users.accounts import find
from ..users.leaving import leaving_users
from .fit import misfit
from .offer import Offer, live_offer, wanted_offer
from .queue import Job, named_jobs, read_jobs, without_unstated_limits

ENDS, WAITS = "{} would end job {}", "{} would leave job {} waiting for ever"
HINT = "have the owner change or cancel each such job"
# Given the uids of job owners, returns those who are to be locked out, with their names.
LeavingUsers = Callable[[set[int]], dict[int, str]]


@dataclass(frozen=True)
class Obstacle:
    sentence: str
    ends_by_itself: bool


@dataclass(frozen=True)
class Transition:
    slurm: Slurm
    before: Offer
    after: Offer
    # Reservations that are deleted, even if they are then created again.
    deleted: frozenset[str] = frozenset()
    # What Slurm would refuse of the new policy, whatever the jobs.
    refusals: list[str] = field(default_factory=list)
    leaving_users: LeavingUsers = lambda uids: {}

    @functools.cached_property
    def closed_partitions(self) -> set[str]:
        return self.before.partitions.keys() - self.after.partitions.keys()

    @functools.cached_property
    def changed_plugins(self) -> list[str]:
        return [key for key, plugin in self.before.plugins.items() if plugin != self.after.plugins[key]]

    @functools.cached_property
    def emptied_nodes(self) -> dict[str, str]:
        """The nodes whose change would end their jobs. Each has a description, with {} for the node names."""
        found = {}
        for name, old in self.before.nodes.items():
            if not (new := self.after.nodes.get(name)):
                found[name] = "removing {}"
            elif new.address != old.address:
                found[name] = "a new address for {}"
            elif new.layout != old.layout:
                found[name] = "another number of sockets, cores or threads on {}"
            elif self.changed_plugins:
                found[name] = f"another {' and '.join(self.changed_plugins)}"
        return found

    def obstacles(self) -> list[Obstacle]:
        owners = self.slurm.listing("squeue", "--format=%U").split()
        leaving = self.leaving_users({*map(int, owners)}) if owners else {}
        if not owners or (self.before == self.after and not leaving and not self.deleted):
            return []
        jobs = read_jobs(self.slurm)
        if self.before.policy:
            with suppress(HostError):
                limits = {each.minutes for each in self.before.partitions.values()} | {math.inf}
                jobs = without_unstated_limits(self.slurm, jobs, limits)
        expand = functools.lru_cache(maxsize=None)(self.slurm.expand)
        dead = set(self.slurm.listing("sinfo", "--Node", "--dead", "--format=%N").split())
        # `apply --wait` keeps these nodes drained.
        nodes = {name: node for name, node in self.before.nodes.items() if name not in self.emptied_nodes}
        meanwhile = replace(self.before, nodes=nodes)
        found: dict[tuple[str, str, bool], list[str]] = {}
        for job in jobs:
            used = expand(job.nodes) if self.emptied_nodes or job.state == "CG" else set()
            # A job on a dead node never finishes completing.
            if job.state == "CG" and not (used := used - dead):
                continue
            causes = [*self._node_losses(job, used, expand), *self._losses(job)]
            causes += [f"locking out {leaving[job.uid]}"] if job.uid in leaving else []
            harm, cause = ENDS, " and ".join(causes)
            if not cause and job.is_queued and not misfit(job, self.before, expand):
                harm, cause = WAITS, misfit(job, self.after, expand)
            if cause:
                ends = not job.is_queued or not (job.is_held or misfit(job, meanwhile, expand))
                found.setdefault((harm, cause, ends), []).extend(job.ids)
        return [
            Obstacle(harm.format(cause, named_jobs(ids)), ends) for (harm, cause, ends), ids in found.items()
        ]

    def problems(self, may_wait: bool) -> Iterator[str]:
        yield from self.refusals
        for each in self.obstacles():
            if not each.ends_by_itself:
                yield f"{each.sentence}; `--wait` is no help while a job cannot start, so {HINT}"
            elif not may_wait:
                yield f"{each.sentence}; wait with `apply --wait 12h`, or {HINT}"

    def _node_losses(self, job: Job, used: set[str], expand: Callable[[str], set[str]]) -> Iterator[str]:
        if job.is_queued:
            used = expand(job.required) - self.after.nodes.keys()
            # slurmctld saves each job's state in the format of that plugin.
            yield from ["another SelectType"] if "SelectType" in self.changed_plugins else []
        alike: dict[str, list[str]] = {}
        for name in sorted(used & self.emptied_nodes.keys()):
            alike.setdefault(self.emptied_nodes[name], []).append(name)
        yield from (words.format(", ".join(names)) for words, names in alike.items())

    def _losses(self, job: Job) -> Iterator[str]:
        def is_removed(kind: str, name: str) -> bool:
            return name in self.before.policy.get(kind, ()) and name not in self.after.policy[kind]

        closed = (name for name in job.partitions if name in self.closed_partitions)
        yield from (f"removing the partition {name}" for name in closed)
        if job.state == "CG":
            return
        gone = self.before.all_licences.keys() - self.after.all_licences.keys()
        yield from (f"removing the licence {name}" for name in job.licences if name in gone)
        if is_removed("member", f"{job.account}/{job.user}"):
            yield f"removing {job.user} from {job.account}"
        if is_removed("qos", job.qos):
            yield f"removing the qos {job.qos}"
        if job.reservation in self.deleted:
            yield f"removing the reservation {job.reservation}"


def site_transition(slurm: Slurm, kept: dict[str, Any], is_read_only: bool = False) -> Transition:
    """The change from the running Slurm to what the table `kept` describes."""
    leaving = functools.partial(
        leaving_users, StateFile(read_only=True), kept["users"], kept["has_directory"]
    )
    before = live_offer(slurm)
    after = wanted_offer(kept, before)
    try:
        plan = plan_policy(slurm, kept["policy"], is_read_only, is_new=not before.has_database)
    except HostError:
        # This run may be about to start slurmdbd. The module slurm_policy then checks the jobs.
        return Transition(slurm, before, after, leaving_users=leaving)
    change = with_policy(slurm, before, after, plan)
    return replace(change, leaving_users=leaving, refusals=[*change.refusals, *_unknown_users(plan, kept)])


def _unknown_users(plan: PolicyPlan, kept: dict[str, Any]) -> Iterator[str]:
    """Slurm takes a reservation only for users whom it can look up."""
    declared = {user["name"] for user in kept["users"]}
    for name, reservation in plan.changed_reservations.items():
        for user in sorted(user for user in reservation.users - declared if not find(pwd.getpwnam, user)):
            # This run may be about to set up sssd.
            if not kept["has_directory"] or unit_status("sssd")["ActiveState"] == "active":
                yield f"the reservation {name} is for {user}, who is no user here; correct its `users`"


def with_policy(slurm: Slurm, before: Offer, after: Offer, plan: PolicyPlan) -> Transition:
    return Transition(
        slurm,
        replace(before, policy=plan.live, reservations=plan.live_reservations),
        replace(after, policy=plan.planned, reservations=plan.planned_reservations),
        frozenset(name for verb, name, _ in plan.steps if verb == "delete"),
        plan.refusals,
    )
