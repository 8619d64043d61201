# Managed by Motley. Changes made here are lost.
"""Counts, sizes and times as PBS spells them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

MOST = 1_000_000
WORD_BYTES = 8


class Refused(Exception):
    pass


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts the subject before the message of an error in the block."""
    try:
        yield
    except Refused as error:
        raise Refused(f"{subject}: {error}") from None


def count(text: str, least: int = 1) -> int:
    if not re.fullmatch("[0-9]+", text) or not least <= int(text) <= MOST:
        raise Refused(f'"{text}" is not a count from {least} to {MOST}')
    return int(text)


def seconds(text: str) -> int:
    if not (time := re.fullmatch(r"(\d+(?::\d+){0,3})(?:\.\d+)?", text)):
        raise Refused(f'"{text}" is not a time like 12:00:00')
    parts = map(int, reversed(time[1].split(":")))
    return sum(part * (1, 60, 3600, 86400)[place] for place, part in enumerate(parts))


def mebibytes(text: str) -> int:
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?)(?:([kmgtp])i?)?([bw]?)", text.lower())):
        raise Refused(f'"{text}" is not a size like 4gb')
    unit: int = 1024 ** " kmgtp".index(size[2] or " ") * (WORD_BYTES if size[3] == "w" else 1)
    return math.ceil(float(size[1]) * unit / 2**20)


def boolean(text: str) -> bool | None:
    """None for a word that is neither true nor false."""
    if text.lower() in ("true", "t", "yes", "y"):
        return True
    return False if text.lower() in ("false", "f", "no", "n") else None


def is_true(text: str) -> bool:
    if (value := {"": True, "1": True, "0": False}.get(text, boolean(text))) is None:
        raise Refused(f'"{text}" is neither true nor false')
    return value


def start_time(text: str, now: datetime) -> datetime:
    """What is left out of the date is that of the next such moment."""
    if time := re.fullmatch(r"((?:\d\d){2,6})(?:\.(\d\d))?", text):
        stated, second = time[1], time[2] or "00"
        # A 29th of February may be eight years away.
        days = (f"{now + timedelta(days=ahead):%Y%m%d%H%M}" for ahead in range(8 * 366))
        for start in dict.fromkeys(day[: -len(stated)] for day in days):
            try:
                moment = datetime.strptime(f"{start}{stated}{second}", "%Y%m%d%H%M%S")
            except ValueError:
                continue
            if len(stated) > len("MMDDhhmm") or moment >= now.replace(second=0, microsecond=0):
                return moment
    raise Refused("not a time like [[[[CC]YY]MM]DD]hhmm[.SS]")


def slurm_job(text: str) -> str:
    """12.server and 12[].server are 12, and 12[3].server is 12_3."""
    if not (job := re.fullmatch(r"(\d+(?:_\d+)?)(?:\.[^[]*)?(?:\[(\d*)])?(?:[.@][^[]*)?", text)):
        raise Refused(f'"{text}" is not a job like 12, 12[] or 12[3]')
    return f"{job[1]}_{job[2]}" if job[2] else job[1]
