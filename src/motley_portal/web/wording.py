"""The templates' filters, which format values for the pages."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from motley_portal.slurm.jobs import Job
from motley_portal.slurm.reasons import in_plain_words
from motley_portal.slurm.records import mebibytes

STATES = {"PENDING": "waiting", "TIMEOUT": "out of time", "NODE_FAIL": "node failed"}


def size(count: float) -> str:
    power = min(4, max(0, (int(count).bit_length() - 1) // 10))
    return f"{count / 1024**power:.1f}".removesuffix(".0") + " " + ("B", "KiB", "MiB", "GiB", "TiB")[power]


def counted(count: int | str, thing: str) -> str:
    return f"{count} {thing}{'s' * (str(count) != '1')}"


def duration(seconds: float) -> str:
    """In its two largest units, such as 2 h 5 min."""
    if math.isinf(seconds):
        return "unlimited time"
    left, parts = round(seconds), list[str]()
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        count, left = divmod(left, length)
        parts += [f"{count} {unit}" * bool(count)] if count or parts else []
    return " ".join(parts[:2]).strip() or "0 s"


def job_size(job: Job) -> str:
    had = job.resources
    parts = [counted(had[key], thing) for key, thing in (("cpu", "core"), ("gres/gpu", "GPU")) if key in had]
    return ", ".join(parts + ([size(mebibytes(had["mem"]) * 2**20)] if "mem" in had else []))


def state(name: str) -> str:
    return STATES.get(name) or name.lower().replace("_", " ")


def moment(when: str | float) -> str:
    if isinstance(when, str):
        return when[:16].replace("T", " ")
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(when))


FILTERS: dict[str, Callable[..., Any]] = {
    "size": size,
    "counted": counted,
    "duration": duration,
    "job_size": job_size,
    "state": state,
    "moment": moment,
    "reason": in_plain_words,
}
