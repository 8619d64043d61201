"""What applying the policy would change, and what Slurm would have afterwards."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..jobs.offer import Reservation
from ..jobs.queue import minutes
from ..records import read_record
from ..slurm.commands import Slurm
from ..state.state_file import HOME
from . import difference, reservations, stored
from .difference import KINDS, Change, Record
from .reservations import DAY
from .stored import Entities

RECORD = HOME / "policy.json"
# The most days from one start of a reservation to its next.
DAYS_APART = {"DAILY": 1, "WEEKLY": 7, "WEEKDAY": 3, "WEEKEND": 6}
# A reservation that lasts longer than this counts as permanent.
STANDING_DAYS = 180
NEW_DATABASE: Entities = {kind: {} for kind in KINDS} | {"qos": {"normal": {}}}
# Several modules of one process need this, and with thousands of users each query takes a second.
_read_once = functools.lru_cache(maxsize=1)(stored.read)


@dataclass(frozen=True)
class PolicyPlan:
    # Empty where the site has no database.
    live: Entities
    changes: list[Change]
    live_reservations: dict[str, Reservation]
    planned_reservations: dict[str, Reservation]
    # The changes to reservations: each is a verb of scontrol, a name, and settings.
    steps: list[tuple[str, str, list[str]]]

    @property
    def refusals(self) -> list[str]:
        left_behind = difference.left_behind(self.changes, self.live) if self.live else ()
        return [*left_behind, *self._overlaps()]

    @property
    def changed_reservations(self) -> dict[str, Reservation]:
        return {name: self.planned_reservations[name] for verb, name, _ in self.steps if verb != "delete"}

    def _overlaps(self) -> Iterator[str]:
        for name, own in self.changed_reservations.items():
            for title, other in self.planned_reservations.items():
                if title != name and own.reserved & other.reserved and (nodes := own.nodes & other.nodes):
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


def plan_policy(slurm: Slurm, wanted: dict[str, Any], is_read_only: bool, is_new: bool = False) -> PolicyPlan:
    """`is_new`: Slurm has no database yet."""
    record, live, changes = recorded_policy(), Entities(), list[Change]()
    if wanted["database"]:
        read = _read_once if is_read_only else stored.read
        live = NEW_DATABASE if is_new else read(slurm, wanted["cluster"])
        pruned = _pruned(slurm) if wanted["prune"] and not is_new else set()
        changes = difference.differences(wanted["database"], live, record, pruned)
    present = reservations.live_reservations(slurm)
    removable = set(present if wanted["prune"] else record.get("reservation", ()))
    before = {name: _live_reservation(slurm, each) for name, each in present.items()}
    after = {name: each for name, each in before.items() if name not in removable}
    after |= {name: _stated_reservation(slurm, each) for name, each in wanted["reservations"].items()}
    steps = list(reservations.differences(slurm, wanted["reservations"], present, removable))
    return PolicyPlan(live, changes, before, after, steps)


def _pruned(slurm: Slurm) -> set[str]:
    # The other kinds are shared by all clusters of a database.
    return set(KINDS) if len(slurm.stored("cluster", ["cluster"])) < 2 else {"account", "member"}


def _live_reservation(slurm: Slurm, live: dict[str, str]) -> Reservation:
    repeat = next(filter(DAYS_APART.get, live["Flags"].split(",")), "")
    users, accounts = (frozenset(live[key].split(",")) - {""} for key in ("Users", "Accounts"))
    start, length = datetime.fromisoformat(live["StartTime"]), minutes(live["Duration"])
    is_alone = {"MAINT", "OVERLAP"}.isdisjoint(live["Flags"].split(","))
    reserved = reservations.reserved_minutes(repeat, start, length) if is_alone else 0
    return Reservation(
        frozenset(slurm.expand(live["Nodes"])), users, accounts, _gap(repeat, length), reserved
    )


def _stated_reservation(slurm: Slurm, stated: dict[str, Any]) -> Reservation:
    users, accounts = frozenset(stated["users"]), frozenset(stated["accounts"])
    repeat, length, now = stated["repeat"], stated["minutes"] or math.inf, datetime.now()
    reserved = reservations.reserved_minutes(
        repeat, reservations.next_start(stated, now) if repeat else now, length
    )
    return Reservation(
        frozenset(slurm.expand(stated["nodes"])), users, accounts, _gap(repeat, length), reserved
    )


def _gap(repeat: str, length: float) -> float:
    if repeat:
        return DAYS_APART[repeat] * DAY - length
    return 0 if length > STANDING_DAYS * DAY else math.inf
