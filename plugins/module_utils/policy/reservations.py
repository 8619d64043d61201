"""Reservations. Slurm moves the start of one that repeats, so only its day and time are compared."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from ..slurm.commands import Slurm
from .stored import seconds

DAYS = {"DAILY": range(7), "WEEKLY": range(7), "WEEKDAY": range(5), "WEEKEND": range(5, 7)}
# A timer keeps the end a year away. A nearer end means a missed renewal, or a change by hand.
RENEWED_BEFORE = timedelta(days=180)
DAY = 24 * 60
WEEK = 7 * DAY
# How the names of the windows of `motley maintenance` start.
MAINTENANCE = "motley-maintenance"


def live_reservations(slurm: Slurm) -> dict[str, dict[str, str]]:
    lines = slurm.run("scontrol", "--oneliner", "show", "reservation").splitlines()
    rows = (dict(re.findall(r"(\w+)=(\S*)", line.replace("(null)", ""))) for line in lines)
    return {row["ReservationName"]: row for row in rows if "ReservationName" in row}


def next_start(wanted: dict[str, Any], now: datetime) -> datetime:
    if wanted.get("date"):
        return datetime.fromisoformat(f"{wanted['date']}T{wanted['clock']}")
    hour, minute = map(int, wanted["clock"].split(":"))
    starts = (now.replace(hour=hour, minute=minute, second=0, microsecond=0) + timedelta(n) for n in range(8))
    days = DAYS[wanted["repeat"]] if wanted["day"] is None else [wanted["day"]]
    return next(start for start in starts if start > now and start.weekday() in days)


def _end(dated: dict[str, Any]) -> datetime:
    return next_start(dated, datetime.now()) + timedelta(minutes=dated["minutes"])


def has_ended(wanted: dict[str, Any]) -> bool:
    """Or will have by the time that it is made."""
    return bool(wanted.get("date")) and _end(wanted) < datetime.now() + timedelta(minutes=1)


def reserved_minutes(repeat: str, start: datetime, length: float) -> int:
    """A bit for each minute of the week."""
    bits = 0
    for day in DAYS[repeat] if repeat not in ("", "WEEKLY") else [start.weekday()]:
        bits |= ((1 << int(min(length, WEEK))) - 1) << (day * DAY + start.hour * 60 + start.minute)
    return (bits | bits >> WEEK) % (1 << WEEK)


def _keeps_time(wanted: dict[str, Any], live: dict[str, str]) -> bool:
    repeats = [flag for flag in live["Flags"].split(",") if flag in DAYS]
    start = datetime.fromisoformat(live["StartTime"])
    if wanted.get("date"):
        now = datetime.now()
        return not repeats and max(start, now) == max(next_start(wanted, now), now)
    if not wanted["repeat"]:
        return not repeats and start <= datetime.now()
    found = (repeats, f"{start:%H:%M}", seconds(live["Duration"]) // 60)
    is_same_day = wanted["day"] in (None, start.weekday())
    return is_same_day and found == ([wanted["repeat"]], wanted["clock"], wanted["minutes"])


def _swaps(name: str, moves: dict[str, tuple[set[str], set[str]]]) -> bool:
    """Two reservations that trade nodes cannot be updated in turn: the first would overlap the other."""
    old, new = moves[name]
    return any(
        other < name and (new - old) & (was - will) and (will - was) & (old - new)
        for other, (was, will) in moves.items()
    )


def differences(
    slurm: Slurm, wanted: dict[str, dict[str, Any]], live: dict[str, dict[str, str]], removable: set[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yields the changes: each is a verb of scontrol, a name, and settings."""
    yield from (("delete", name, []) for name in sorted(live.keys() & removable - wanted.keys()))
    moves = {
        name: (slurm.expand(live[name]["Nodes"]), slurm.expand(wanted[name]["nodes"]))
        for name in wanted.keys() & live.keys()
    }
    for name, each in wanted.items():
        whom, other = ("users", "accounts") if each["users"] else ("accounts", "users")
        nodes, people = f"nodes={each['nodes']}", f"{whom}={','.join(each[whom])}"
        # Slurm cannot move a start that has passed, nor empty the list of users or accounts.
        found = live.get(name)
        if found and (not _keeps_time(each, found) or found[other.capitalize()] or _swaps(name, moves)):
            yield "delete", name, []
            found = None
        if not found:
            start = next_start(each, now := datetime.now()) if each["clock"] else None
            flags = ",".join(filter(None, ("IGNORE_JOBS", each["repeat"])))
            end = (
                f"endtime={_end(each).isoformat()}"
                if each.get("date")
                else f"duration={each['minutes'] or 'unlimited'}"
            )
            when = [
                f"starttime={start.isoformat() if start and start > now else 'now'}",
                end,
                f"flags={flags}",
            ]
            yield "create", name, [nodes, people, *when]
            continue
        settings = [nodes] * (moves[name][0] != moves[name][1])
        settings += [people] * (sorted(found[whom.capitalize()].split(",")) != each[whom])
        if each["renewal"] and datetime.fromisoformat(found["EndTime"]) < datetime.now() + RENEWED_BEFORE:
            settings.append(each["renewal"])
        if each.get("date") and datetime.fromisoformat(found["EndTime"]) != _end(each):
            settings.append(f"endtime={_end(each).isoformat()}")
        yield from [("update", name, settings)] * bool(settings)
