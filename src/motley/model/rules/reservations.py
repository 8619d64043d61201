"""Reservations."""

import itertools
import math
from datetime import datetime, timedelta

from motley.model.errors import Errors, KeyPath
from motley.model.hostlist import brief
from motley.model.keys.policy import Reservation
from motley.model.site import Site

DAY = 86400
WEEK = 7 * DAY
DAYS = {"weekdays": range(5), "weekends": range(5, 7)}
# `motley maintenance` names its windows so.
MAINTENANCE = "motley-maintenance"


def check(site: Site, errors: Errors) -> None:
    for name, reservation in site.description.policy.reservations.items():
        if not errors.is_damaged(*(path := ("policy", "reservations", name))):
            _check_reservation(site, reservation, path, errors)
    if not errors.has_errors:
        _check_overlaps(site, errors)


def _check_reservation(site: Site, reservation: Reservation, path: KeyPath, errors: Errors) -> None:
    start, duration, repeat = reservation.start, reservation.duration, reservation.repeat
    if not errors.is_damaged("groups"):
        known = {name for node in site.with_role("compute") for name in (node.name, node.profile.group_name)}
        unknown = set(reservation.hosts) - known
        if unknown or not reservation.hosts:
            problem = f"no compute node or group {brief(unknown)}" if unknown else "holds no node"
            errors.add((*path, "hosts"), problem, "name compute nodes, or their groups, in `hosts`")
    if bool(reservation.users) == bool(reservation.accounts):
        errors.add(path, "needs either `users` or `accounts`", "give one of them")
    if str(path[-1]).startswith(MAINTENANCE):
        errors.add(path, "`motley maintenance` uses this name", "rename it")
    if not start:
        for key in reservation.model_fields_set & {"duration", "repeat"}:
            errors.add((*path, key), "has no effect without `start`", "add `start`, or remove it")
    elif repeat and start.date:
        errors.add((*path, "repeat"), "a date happens once", "remove it, or the date from `start`")
    elif repeat and (repeat == "weekly") != (start.day is not None):
        hint = "name a day in `start` for weekly, and none otherwise"
        errors.add((*path, "repeat"), f"{repeat} does not fit `start`", hint)
    elif not duration or math.isinf(duration):
        errors.add(path, "has no end", "give a `duration`, like 4h")
    elif start.date:
        if duration > 365 * DAY:
            errors.add(
                (*path, "duration"), "is over a year", "shorten it, or remove `start` to hold it always"
            )
    elif duration >= DAY * (1 if start.day is None else 7):
        hint = "shorten it, or remove `start` to hold it always"
        errors.add((*path, "duration"), "reaches its next start", hint)


def _check_overlaps(site: Site, errors: Errors) -> None:
    reservations = site.description.policy.reservations
    nodes = {name: set(site.nodes_of(each.hosts)) for name, each in reservations.items()}
    for earlier, name in itertools.combinations(reservations, 2):
        if (both := nodes[earlier] & nodes[name]) and _overlap(reservations[earlier], reservations[name]):
            problem = f"it would hold {brief(both)} at the same time as {earlier}"
            errors.add(("policy", "reservations", name), problem, "give it other hosts, or another time")


def _overlap(first: Reservation, second: Reservation) -> bool:
    spans = _span(first), _span(second)
    if max(datetime.now(), *(start for start, _ in spans)) >= min(end for _, end in spans):
        return False
    return any(
        (other - start) % WEEK < length or (start - other) % WEEK < other_length
        for (start, length), (other, other_length) in itertools.product(_periods(first), _periods(second))
    )


def _span(reservation: Reservation) -> tuple[datetime, datetime]:
    if not (start := reservation.start) or not start.date:
        return datetime.min, datetime.max
    begin = datetime.fromisoformat(f"{start.date}T{start.clock}")
    return begin, begin + timedelta(seconds=reservation.duration or 0)


def _periods(reservation: Reservation) -> list[tuple[int, float]]:
    """Each start within a week and its length, in seconds."""
    if not (start := reservation.start):
        return [(0, WEEK)]
    hour, minute = map(int, start.clock.split(":"))
    days = DAYS.get(reservation.repeat or "", range(7)) if start.day is None else [start.day]
    return [(day * DAY + hour * 3600 + minute * 60, reservation.duration or 0) for day in days]
