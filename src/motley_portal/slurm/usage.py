"""A running job's use of cores, memory and GPUs, sampled from when someone first looks at it."""

from __future__ import annotations

import random
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

from motley_portal.errors import Refused
from motley_portal.gate_client import survey
from motley_portal.settings import settings
from motley_portal.slurm.jobs import Job, queue
from motley_portal.slurm.records import mebibytes, resources, rows, seconds

WATCHED_SECONDS, UNWATCHED_SECONDS = 5, 60
KEPT_SECONDS = 3600
MOST_JOBS, MOST_POINTS = 200, 720
GMETAD_PORT = 8652
# The monitor lets only these through to gmetad, since no user can have them.
PRIVILEGED_PORTS = range(665, 1024)


class Point(NamedTuple):
    time: float
    cores: float | None
    memory: float | None
    gpu: float | None


@dataclass
class Record:
    seen: float
    points: list[Point] = field(default_factory=list)
    # Processor seconds by step, at the last point.
    spent: dict[str, float] = field(default_factory=dict)

    def add(self, now: float, steps: dict[str, dict[str, str]], gpu: float | None) -> None:
        spent = {step: seconds(used["cpu"]) for step, used in steps.items() if "cpu" in used}
        gained = sum(max(0, total - self.spent.get(step, 0)) for step, total in spent.items())
        cores = gained / (now - self.points[-1].time) if self.spent and spent else None
        memory = sum(mebibytes(used.get("mem", "")) for used in steps.values()) if spent else None
        self.points = self.points[:: 2 if len(self.points) >= MOST_POINTS else 1]
        self.points.append(Point(now, cores, memory, gpu))
        self.spent = spent

    def is_due(self, now: float) -> bool:
        is_monitored = now - self.seen < 3 * WATCHED_SECONDS
        return is_monitored or not self.points or now - self.points[-1].time >= UNWATCHED_SECONDS


def gpu_use(xml: bytes) -> dict[str, list[float]]:
    """By job: the use of each of its GPUs."""
    found: dict[str, list[float]] = {}
    for host in ElementTree.fromstring(xml).iter("HOST"):
        values = {metric.attrib["NAME"]: metric.attrib["VAL"] for metric in host.iter("METRIC")}
        for name, jobs in values.items():
            if (gpu := re.fullmatch(r"(gpu\d+)_job", name)) and (use := values.get(f"{gpu[1]}_util")):
                for job in jobs.split(","):
                    found.setdefault(job, []).append(float(use))
    return found


def _connect_to_gmetad() -> socket.socket:
    server = (settings().gmetad, GMETAD_PORT)
    *ports, last = random.sample(PRIVILEGED_PORTS, 3)
    for port in ports:
        # It may be taken.
        with suppress(OSError):
            return socket.create_connection(server, 1, ("", port))
    return socket.create_connection(server, 3, ("", last))


def _query_gmetad() -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for name in settings().gpu_clusters if settings().gmetad else ():
        with (
            suppress(OSError, ElementTree.ParseError),
            _connect_to_gmetad() as connection,
        ):
            connection.sendall(f"/{name}\n".encode())
            for job, uses in gpu_use(connection.makefile("rb").read()).items():
                found.setdefault(job, []).extend(uses)
    return found


class Sampler:
    def __init__(self) -> None:
        self._records: dict[str, Record] = {}
        self._lock, self._is_running = threading.Lock(), False

    def points(self, job: Job) -> list[Point]:
        with self._lock:
            if job.state == "RUNNING" and job.number not in self._records:
                newest = sorted(self._records.items(), key=lambda item: item[1].seen)[1 - MOST_JOBS :]
                self._records = dict(newest) | {job.number: Record(0)}
            if not (record := self._records.get(job.number)):
                return []
            record.seen = time.time()
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, daemon=True).start()
            return list(record.points)

    def _run(self) -> None:
        try:
            while due := self._kept():
                with suppress(Refused):
                    self._sample({number: each for number, each in due.items() if each.is_due(time.time())})
                time.sleep(WATCHED_SECONDS)
        finally:
            self._is_running = False

    def _kept(self) -> dict[str, Record]:
        with self._lock:
            oldest = time.time() - KEPT_SECONDS
            self._records = {number: each for number, each in self._records.items() if each.seen > oldest}
            return dict(self._records)

    def _sample(self, records: dict[str, Record]) -> None:
        jobs = [job for number in records if (job := queue.get().get(number)) and job.state == "RUNNING"]
        if not jobs:
            return
        choice = f"--jobs={','.join(job.number for job in jobs)}"
        text = survey(
            "sstat", "--allsteps", "--noheader", "--parsable", "--format=JobID,TRESUsageInTot", choice
        )
        now, steps = time.time(), {row[0]: row[1] for row in rows(text, "|", 2)}
        gpus = _query_gmetad() if any("gres/gpu" in job.tres for job in jobs) else {}
        for job in jobs:
            own = {
                step: resources(used)
                for step, used in steps.items()
                if step.split(".")[0] in (job.label, job.number)
            }
            uses = gpus.get(job.number)
            records[job.number].add(now, own, sum(uses) / len(uses) if uses else None)


sampler = Sampler()
