"""The recorder's GPU readings: the collector's, or its own where no collector runs."""

from __future__ import annotations

import json
import resource
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .. import bounded
from ..gpu_metrics import READINGS, GpuSource, held_gpus

FRESH_SECONDS = 60
LEAST_PAUSE, MOST_PAUSE = 20, 300
# Of one core. nvidia-smi takes longer the more GPUs there are.
QUERY_SHARE = 0.0003


class Gpus:
    def __init__(self) -> None:
        self._source, self._next_query = GpuSource(), 0.0

    def latest(self, now: float, settings: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """As `held_gpus` gives them. Empty if there are none to be had now."""
        with suppress(OSError, ValueError):
            readings: dict[str, Any] = json.loads((bounded.RUN / READINGS).read_text())
            if now - readings["time"] < FRESH_SECONDS:
                return readings
        if now < self._next_query:
            return {}
        self._next_query, before = now + MOST_PAUSE, _childrens_seconds()
        readings = held_gpus(now, list(self._source.samples(settings())))
        pause = (_childrens_seconds() - before) / QUERY_SHARE
        self._next_query = now + min(max(LEAST_PAUSE, pause), MOST_PAUSE)
        return readings


def _childrens_seconds() -> float:
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
