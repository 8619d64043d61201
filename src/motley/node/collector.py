"""Gathers this host's metrics at each interval. A failing source or sink affects no other."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import amd, cluster_metrics
from .faults import FaultSource
from .gpu_metrics import GpuSource, gpu_jobs, held_gpus, share_readings
from .metrics import Sample
from .sinks import Ganglia, write_textfile

# A round in which every query hangs takes this much longer.
SLACK_SECONDS = 45


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except Exception:
        traceback.print_exc(limit=-1)


class Collector:
    def __init__(self, node: dict[str, Any], settings: dict[str, Any]) -> None:
        self._node, self._settings, self._gpus = node, settings, GpuSource()
        self._faults = FaultSource(node, settings.get("watched", {}))
        lifetime = 2 * settings["interval"] + SLACK_SECONDS
        self._ganglia = Ganglia(**settings["ganglia"], lifetime=lifetime) if settings["ganglia"] else None

    def _amd_samples(self) -> Iterator[Sample]:
        files = self._node["amd_gpus"]
        yield from amd.samples(files, gpu_jobs({"gpus": [{"file": file, "mig": []} for file in files]}))

    def collect(self, gpus: dict[str, Any]) -> None:
        sources = {
            "gpus": self._gpus.samples(gpus),
            "amd_gpus": self._amd_samples(),
            "faults": self._faults.samples(),
            "slurm": cluster_metrics.slurm(self._node),
            "fabric": cluster_metrics.fabric(),
            "lustre": cluster_metrics.lustre(self._settings["lustre_mounts"]),
        }
        samples: list[Sample] = []
        now = time.time()
        for name in self._settings["sources"]:
            with _logged():
                samples.extend(sources[name])
        with _logged():
            if {"gpus", "amd_gpus"} & {*self._settings["sources"]}:
                share_readings(held_gpus(now, samples))
        with _logged():
            if self._ganglia:
                self._ganglia.send(samples)
        with _logged():
            if self._settings["textfile"]:
                write_textfile(Path(self._settings["textfile"]), samples)


def serve(node: dict[str, Any], settings: dict[str, Any], gpus: Callable[[], dict[str, Any]]) -> None:
    collector = Collector(node, settings)
    while True:
        collector.collect(gpus())
        time.sleep(settings["interval"])
