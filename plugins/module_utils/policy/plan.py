"""What applying the policy would change, and what Slurm would have afterwards."""

from __future__ import annotations

import fcntl
import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from ..directory.groups import query
from ..host import HostError
from ..jobs.offer import Reservation
from ..jobs.queue import minutes
from ..records import read_record
from ..slurm.commands import Slurm
from ..state.state_file import HOME
from . import difference, reservations, stored
from .difference import KINDS, Change, Record
from .following import Followed, Follower, groups_named_as_users, is_closed, wanted_groups
from .reservations import DAY
from .stored import Entities

RECORD = HOME / "policy.json"
# The policy as it was last applied, where a timer keeps it in step with the directory.
TABLE = HOME / "policy-table.json"
# The most days from one start of a reservation to its next.
DAYS_APART = {"DAILY": 1, "WEEKLY": 7, "WEEKDAY": 3, "WEEKEND": 6}
# A reservation that lasts longer than this counts as permanent.
STANDING_DAYS = 180
# sssd takes minutes to look up thousands of new members, and `plan` would time out.
MOST_LOOKUPS_IN_A_PLAN = 500
NEW_DATABASE: Entities = {kind: {} for kind in KINDS} | {"qos": {"normal": {}}}
# Several modules of one process need this, and with thousands of users each query takes a second.
_read_once = functools.lru_cache(maxsize=1)(stored.read)


@dataclass(frozen=True)
class PolicyPlan:
    # With the members of the directory's groups.
    wanted: Followed
    # Empty where the site has no database.
    live: Entities
    changes: list[Change]
    live_reservations: dict[str, Reservation]
    planned_reservations: dict[str, Reservation]
    # The changes to reservations: each is a verb of scontrol, a name, and settings.
    steps: list[tuple[str, str, list[str]]]
    # Why the directory could not be read.
    unread: list[str] = field(default_factory=list)

    @property
    def refusals(self) -> list[str]:
        left_behind = difference.left_behind(self.changes, self.live) if self.live else ()
        return [*self.wanted.errors, *left_behind, *self._overlaps()]

    @property
    def changed_reservations(self) -> dict[str, Reservation]:
        return {name: self.planned_reservations[name] for verb, name, _ in self.steps if verb != "delete"}

    def _overlaps(self) -> Iterator[str]:
        for name, own in self.changed_reservations.items():
            for title, other in self.planned_reservations.items():
                if title != name and own.meets(other) and (nodes := own.nodes & other.nodes):
                    yield f"the reservations {name} and {title} would both hold {min(nodes)}; move one"

    @property
    def planned(self) -> Entities:
        found = {kind: dict(entities) for kind, entities in self.live.items()}
        for change in self.changes:
            fields = {**found[change.kind].pop(change.name, {}), **dict(change.fields)}
            if change.verb != "remove":
                found[change.kind][change.name] = {key: value for key, value in fields.items() if value}
        return found


def recorded_policy() -> Record:
    return dict(read_record(RECORD).get("stated", {}))


@contextmanager
def changing_policy() -> Iterator[None]:
    """Keeps `apply` and the timer apart."""
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (HOME / "policy.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def plan_database(
    slurm: Slurm,
    wanted: dict[str, Any],
    is_read_only: bool,
    is_new: bool = False,
    trusts_empty: bool = False,
    closes_first: bool = False,
) -> PolicyPlan:
    """Without the reservations. With `closes_first`, a leaver is removed only once they can submit no job."""
    record, followed, unread = recorded_policy(), Followed(wanted["database"]), []
    if not wanted["database"]:
        return PolicyPlan(followed, {}, [], {}, {}, [])
    read, more = _read_once if is_read_only else stored.read, stored.further_columns(wanted, record)
    live = NEW_DATABASE if is_new else read(slurm, wanted["cluster"], more)
    if "follows" in wanted:
        try:
            answer = query(*wanted_groups(wanted["follows"]))
        except HostError as why:
            answer, unread = None, [f"accounts keep their members, as {why}"]
        staying = {*slurm.listing("squeue", "--format=%a/%u").split()}
        staying |= {name for name, fields in live["member"].items() if closes_first and not is_closed(fields)}
        lookups = MOST_LOOKUPS_IN_A_PLAN if is_read_only else math.inf
        followed = Follower(wanted, live, record, answer, staying, trusts_empty, lookups).follow()
        # The group decides, so a member who was added by hand goes too.
        inside = {name: list[str]() for name in live["member"] if name.partition("/")[0] in followed.accounts}
        record = record | {"member": inside | record.get("member", {})}
    pruned = _pruned(slurm) if wanted["prune"] and not is_new else set()
    changes = difference.differences(followed.database, live, record, pruned)
    return PolicyPlan(followed, live, changes, {}, {}, [], unread)


def plan_policy(
    slurm: Slurm, wanted: dict[str, Any], is_read_only: bool, is_new: bool = False, trusts_empty: bool = False
) -> PolicyPlan:
    """`is_new`: Slurm has no database yet."""
    plan, record = plan_database(slurm, wanted, is_read_only, is_new, trusts_empty), recorded_policy()
    if wanted["database"]:
        plan.wanted.errors += groups_named_as_users(wanted["database"], plan.live)
    present = reservations.live_reservations(slurm)
    stated = {name: each for name, each in wanted["reservations"].items() if not reservations.has_ended(each)}
    removable = set(present if wanted["prune"] else record.get("reservation", ()))
    removable = {name for name in removable if not name.startswith(reservations.MAINTENANCE)}
    before = {name: _live_reservation(slurm, each) for name, each in present.items()}
    after = {name: each for name, each in before.items() if name not in removable}
    after |= {name: _stated_reservation(slurm, each) for name, each in stated.items()}
    steps = list(reservations.differences(slurm, stated, present, removable))
    return replace(plan, live_reservations=before, planned_reservations=after, steps=steps)


def _pruned(slurm: Slurm) -> set[str]:
    # The other kinds are shared by all clusters of a database.
    return set(KINDS) if len(slurm.stored("cluster", ["cluster"])) < 2 else {"account", "member"}


def live_reservations(slurm: Slurm) -> dict[str, Reservation]:
    return {
        name: _live_reservation(slurm, each) for name, each in reservations.live_reservations(slurm).items()
    }


def _live_reservation(slurm: Slurm, live: dict[str, str]) -> Reservation:
    repeat = next(filter(DAYS_APART.get, live["Flags"].split(",")), "")
    users, accounts = (frozenset(live[key].split(",")) - {""} for key in ("Users", "Accounts"))
    start, length = datetime.fromisoformat(live["StartTime"]), minutes(live["Duration"])
    is_alone = {"MAINT", "OVERLAP"}.isdisjoint(live["Flags"].split(","))
    reserved = reservations.reserved_minutes(repeat, start, length) if is_alone else 0
    nodes = frozenset(slurm.expand(live["Nodes"]))
    return Reservation(nodes, users, accounts, _gap(repeat, length), reserved, _span(repeat, start, length))


def _stated_reservation(slurm: Slurm, stated: dict[str, Any]) -> Reservation:
    users, accounts = frozenset(stated["users"]), frozenset(stated["accounts"])
    repeat, length, now = stated["repeat"], stated["minutes"] or math.inf, datetime.now()
    start = reservations.next_start(stated, now) if stated["clock"] else now
    nodes = frozenset(slurm.expand(stated["nodes"]))
    reserved = reservations.reserved_minutes(repeat, start, length)
    return Reservation(nodes, users, accounts, _gap(repeat, length), reserved, _span(repeat, start, length))


def _span(repeat: str, start: datetime, length: float) -> tuple[datetime, datetime]:
    is_endless = repeat or length > STANDING_DAYS * DAY
    return start, datetime.max if is_endless else start + timedelta(minutes=length)


def _gap(repeat: str, length: float) -> float:
    if repeat:
        return DAYS_APART[repeat] * DAY - length
    return 0 if length > STANDING_DAYS * DAY else math.inf
