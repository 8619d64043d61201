"""One query for all of a node's GPUs."""

from __future__ import annotations

import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import bounded
from . import metrics as m
from .nvsmi import NotUnderstood, read_devices, read_query

DRIVER = Path("/proc/driver/nvidia/gpus")
# Where the collector leaves its readings for the recorder of job usage.
READINGS = "gpu-readings.json"
# The full report is costly.
REPORT_PAUSE_SECONDS = 120
REASONS = "clocks_throttle_reasons.active"
QUERY = ("nvidia-smi", f"--query-gpu={','.join(('uuid', *m.GPU_FIELDS, REASONS))}", "--format=csv,nounits")
# NVML's bits. Idling, and clocks that someone has set, are no throttling.
THROTTLES = {0x04: "power cap", 0x08: "hardware", 0x20: "heat", 0x40: "overheating", 0x80: "power brake"}


class GpuSource:
    """Names each GPU by its device file's number, which does not change when another GPU is lost."""

    def __init__(self) -> None:
        self._minors: dict[str, int] = {}
        self._next_report = 0.0

    def _learn_minors(self, uuids: set[str]) -> None:
        # The driver's own files give the numbers even when a lost GPU makes the full report fail.
        for file in DRIVER.glob("*/information"):
            if found := re.search(r"(?s)GPU UUID:\s*(\S+).*Device Minor:\s*(\d+)", file.read_text()):
                self._minors[found[1]] = int(found[2])
        if uuids - self._minors.keys() and time.monotonic() >= self._next_report:
            report = bounded.run("collect-gpus", "nvidia-smi", "-q", "-x", seconds=30).output
            with suppress(NotUnderstood):
                self._minors |= {device.uuid: device.minor for device in read_devices(report)}
            if uuids - self._minors.keys():
                self._next_report = time.monotonic() + REPORT_PAUSE_SECONDS

    def samples(self, settings: dict[str, Any]) -> Iterator[m.Sample]:
        result = bounded.run("collect-gpus", *QUERY)
        # With one GPU lost the query fails, but still lists the others.
        rows = [row for row in read_query(result.output) if "uuid" in row]
        yield m.GPU_QUERY_HUNG.of(int(result.is_hung))
        if result.is_hung:
            return
        yield m.GPU_DRIVER_MISSING.of(int(not rows))
        yield m.GPUS.of(len(rows))
        if any(row["uuid"] not in self._minors for row in rows):
            self._learn_minors({row["uuid"] for row in rows})
        in_use = gpu_jobs(settings)
        for row in (row for row in rows if row["uuid"] in self._minors):
            gpu = self._minors[row["uuid"]]
            yield from readings(row, gpu)
            jobs = in_use.get(f"/dev/nvidia{gpu}", {})
            yield m.GPU_JOB.of(",".join(sorted(jobs)) or "none", gpu=gpu)
            yield m.GPU_USER.of(",".join(sorted({*jobs.values()})) or "none", gpu=gpu)


def readings(row: dict[str, str], gpu: int) -> Iterator[m.Sample]:
    for field, metric in m.GPU_FIELDS.items():
        with suppress(KeyError, ValueError):
            yield metric.of(float(row[field]), gpu=gpu)
    with suppress(KeyError, ValueError):
        causes = [name for bit, name in THROTTLES.items() if int(row[REASONS], 16) & bit]
        yield m.GPU_THROTTLED.of(int(bool(causes)), gpu=gpu)
        yield m.GPU_THROTTLE.of(", ".join(causes) or "none", gpu=gpu)


def held_gpus(time: float, samples: list[m.Sample]) -> dict[str, Any]:
    """By number: the jobs, use, memory and size of each held GPU. One that is cut by MIG tells no use."""
    values = {(each.labels["gpu"], each.metric): each.value for each in samples if "gpu" in each.labels}
    wanted = [m.GPU_FIELDS[name] for name in ("utilization.gpu", "memory.used", "memory.total")]
    held = {
        gpu: [str(jobs).split(","), *(values.get((gpu, each), 0) for each in wanted)]
        for (gpu, metric), jobs in values.items()
        if metric is m.GPU_JOB and jobs != "none" and (gpu, wanted[0]) in values
    }
    return {"time": time, "gpus": held}


def share_readings(readings: dict[str, Any]) -> None:
    with tempfile.NamedTemporaryFile("w", dir=bounded.RUN, delete=False) as draft:
        draft.write(json.dumps(readings))
    os.replace(draft.name, bounded.RUN / READINGS)


def gpu_jobs(settings: dict[str, Any]) -> dict[str, dict[str, str]]:
    """By device file: the jobs that use it, and their users. The prolog records each job's GPU indices."""
    places = [each["file"] for each in settings["gpus"] for _ in each["mig"] or [""]]
    in_use: dict[str, dict[str, str]] = {}
    for note in bounded.RUN.glob("gpu-jobs/*"):
        # The job may end, or its prolog still be writing.
        with suppress(OSError, ValueError, IndexError):
            indices, user = note.read_text().strip().split(" ", 1)
            for index in indices.split(","):
                in_use.setdefault(places[int(index)], {})[note.name] = user
    return in_use
