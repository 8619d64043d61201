"""What one job has used on one node. The store keeps its fields as JSON."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from .cgroups import MIB, Reading

MOST_POINTS = 120
# Over less, the rate would be noise.
SHORTEST_RATE_SECONDS = 2
# A GPU that is used less, in percent, is idle.
IDLE_PERCENT = 5
UNKNOWN = -1
# Each point is the time since the job began, a running total, and the most memory since the point before.
# They are whole numbers, which are cheap to encode: milliseconds, thousandths and MiB.
Series = list[list[int]]


def add_point(series: Series, seconds: float, total: float, mib: float) -> None:
    """Keeps the points evenly spread, and at most MOST_POINTS. Merging loses no total and no peak."""
    point = [round(seconds * 1000), round(total * 1000), round(mib)]
    if len(series) > 1 and series[-1][0] - series[-2][0] < point[0] / MOST_POINTS:
        point[2] = max(point[2], series.pop()[2])
    series.append(point)
    if len(series) > MOST_POINTS:
        width = point[0] // (MOST_POINTS * 3 // 4) + 1
        slots = [[*points] for _, points in itertools.groupby(series, lambda each: each[0] // width)]
        series[:] = [[*slot[-1][:2], max(each[2] for each in slot)] for slot in slots]


@dataclass
class Record:
    job: int
    began: float
    # The time of the last reading.
    ended: float
    # As Slurm told the prolog; 0 if it did not.
    tasks: int = 0
    # How often Slurm has requeued the job, if it told the prolog.
    restarts: int = UNKNOWN
    is_over: bool = False
    # The recorder found the job under way, and may have missed a peak of its memory.
    is_late: bool = False
    # Of a node on which the job started nothing: since when the recorder would have known.
    watched_since: float = 0
    readings: int = 0
    cpu_seconds: float = 0
    # The part of it that was counted by cgroups that have been replaced.
    earlier_cpu_seconds: float = 0
    busiest_cores: float = 0
    memory: int = 0
    mapped_files: int = 0
    # As of the last reading.
    cache: int = 0
    peak_with_cache: int = 0
    series: Series = field(default_factory=list)
    # By the GPU's number, a series whose total is of percent times seconds.
    gpu_series: dict[str, Series] = field(default_factory=dict)
    gpu_sizes: dict[str, float] = field(default_factory=dict)
    # When each was last in use, in seconds since the job began.
    gpu_busy: dict[str, float] = field(default_factory=dict)

    def add(self, now: float, reading: Reading) -> None:
        # The clock may be set back.
        now, held = max(now, self.ended), reading.held
        # A peak between two readings shows only in the kernel's mark, from which the cache must go.
        # A cache that has shrunk much may have been of any size before.
        if reading.peak > self.peak_with_cache and self.cache - reading.cache < reading.peak / 10:
            held = max(held, reading.peak - max(self.cache, reading.cache))
        cpu_seconds = max(self.cpu_seconds, self.earlier_cpu_seconds + reading.cpu_seconds)
        self.busiest_cores = max(self.busiest_cores, self._cores_until(now, cpu_seconds))
        self.ended, self.readings, self.cpu_seconds = now, self.readings + 1, cpu_seconds
        self.memory, self.mapped_files = max(self.memory, held), max(self.mapped_files, reading.mapped_files)
        self.cache, self.peak_with_cache = reading.cache, max(self.peak_with_cache, reading.peak)
        add_point(self.series, now - self.began, cpu_seconds, held / MIB)

    def _cores_until(self, now: float, cpu_seconds: float) -> float:
        """The rate since the latest point that is far enough back."""
        for milliseconds, total, _ in itertools.chain(
            reversed(self.series), [] if self.is_late else [[0] * 3]
        ):
            if (seconds := now - self.began - milliseconds / 1000) >= SHORTEST_RATE_SECONDS:
                return round((cpu_seconds - total / 1000) / seconds, 3)
        return 0

    def end_cgroup(self, now: float, reading: Reading, resets_cpu: bool) -> None:
        self.add(now, reading)
        self.cache = 0
        self.earlier_cpu_seconds += reading.cpu_seconds if resets_cpu else 0

    def add_gpu(self, now: float, gpu: str, percent: float, used_mib: float, size_mib: float) -> None:
        """A reading stands for the time since the one before."""
        series, seconds = self.gpu_series.get(gpu, []), now - self.began
        before, total, _ = series[-1] if series else (0, 0, 0)
        if round(seconds * 1000) > before:
            add_point(series, seconds, total / 1000 + percent * (seconds - before / 1000), used_mib)
            self.gpu_series[gpu], self.gpu_sizes[gpu] = series, size_mib
            self.gpu_busy[gpu] = seconds if percent >= IDLE_PERCENT else self.gpu_busy.get(gpu, 0)
