"""Sums the records of a job's nodes into its summary and its graphs."""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from typing import Any

from .cgroups import MIB
from .record import MOST_POINTS, Record, Series

# Where the cache hides the kernel's mark, a peak between two readings may have been this much higher.
HIDDEN_PEAK = 1.5
# A node that has not reported a running job for this long has stopped reporting.
SILENT_SECONDS = 400
# A node's name, and its record with the store's times.
Placed = list[tuple[str, Record]]


def summarise(records: Placed, now: float) -> dict[str, Any]:
    """An allocation that the recorder found under way may have several records on one node."""
    started = [record for _, record in records if not record.watched_since]
    peaks: dict[str, int] = {}
    for node, record in records:
        peaks[node] = max(peaks.get(node, 0), record.memory)
    return {
        "nodes": len(peaks),
        "unused_nodes": len(peaks) - len({node for node, record in records if not record.watched_since}),
        "is_final": all(record.is_over for _, record in records),
        "is_late": any(record.is_late for record in started),
        "began": min(record.began for _, record in records),
        "ended": max(record.ended for _, record in records),
        "readings": min((record.readings for record in started), default=0),
        "tasks": max(record.tasks for _, record in records),
        "cpu_seconds": round(sum(record.cpu_seconds for record in started), 3),
        "memory_mib": round(sum(peaks.values()) / MIB, 1),
        "node_cores": max((record.busiest_cores for record in started), default=0),
        "node_memory_mib": round(max(peaks.values()) / MIB, 1),
        "node_memory_bound_mib": round(max(map(_memory_bound, started), default=0) / MIB, 1),
        "gpus": [gpu for node, record in records for gpu in _gpus(node, record, now)],
    }


def _memory_bound(record: Record) -> float:
    """What the job may have needed at most. It would run slowly without room for the files that it maps."""
    bound = record.memory * HIDDEN_PEAK + record.mapped_files
    return max(record.memory, min(bound, record.peak_with_cache or bound))


def _gpus(node: str, record: Record, now: float) -> Iterator[dict[str, Any]]:
    for gpu, series in sorted(record.gpu_series.items(), key=lambda item: int(item[0])):
        milliseconds, total, _ = series[-1]
        is_current = not record.is_over and now - record.began - milliseconds / 1000 < SILENT_SECONDS
        yield {
            "node": node,
            "gpu": int(gpu),
            "percent": round(total / milliseconds, 1),
            "memory_mib": max(point[2] for point in series),
            "size_mib": record.gpu_sizes[gpu],
            "readings": len(series),
            "idle_seconds": round(milliseconds / 1000 - record.gpu_busy[gpu]) if is_current else None,
        }


def graphs(records: Placed) -> dict[str, Any]:
    """Values for even slots of time from `began` to `ended`. A slot that no node has read is None."""
    started = [record for _, record in records if record.series]
    if not started:
        return {}
    began, ended = min(each.began for each in started), max(each.ended for each in started)
    # Nodes report at different times, and a sum would dip where some are yet to come.
    ended = min(
        (e.ended for e in started if not e.is_over and ended - e.ended < SILENT_SECONDS), default=ended
    )
    count = min(max(len(each.series) for each in started), MOST_POINTS)
    edges = [began + max(ended - began, 0.001) * slot / count for slot in range(count + 1)]
    # The first reading of a job that was found late has the total of all the time before.
    own = [_slots(each.series, each.began, edges, each.is_late) for each in started]
    gpus = [
        _slots(series, each.began, edges, False) for each in started for series in each.gpu_series.values()
    ]
    return {
        "began": began,
        "ended": ended,
        "cores": _combined(own, 0),
        "memory_mib": _combined(own, 1),
        "gpu_percent": _combined(gpus, 0, is_mean=True),
        "gpu_memory_mib": _combined(gpus, 1),
    }


def _slots(series: Series, began: float, edges: list[float], is_late: bool) -> list[tuple[float, int] | None]:
    """The mean rate and the most memory in each slot."""
    points = series if is_late else [[0, 0, 0], *series]
    times = [began + point[0] / 1000 for point in points]

    def total_at(time: float) -> float:
        after = min(max(bisect.bisect_left(times, time), 1), len(times) - 1)
        share = (time - times[after - 1]) / (times[after] - times[after - 1] or 1)
        return (points[after - 1][1] + (points[after][1] - points[after - 1][1]) * share) / 1000

    found: list[tuple[float, int] | None] = []
    for left, right in zip(edges, edges[1:]):
        first, last = max(left, times[0]), min(right, times[-1])
        if last - first < (right - left) / 100:
            found.append(None)
            continue
        inside = points[bisect.bisect_right(times, first) : bisect.bisect_left(times, last) + 1]
        found.append(((total_at(last) - total_at(first)) / (last - first), max(point[2] for point in inside)))
    return found


def _combined(
    sources: list[list[tuple[float, int] | None]], column: int, is_mean: bool = False
) -> list[float | None]:
    slots = ([each[column] for each in slot if each] for slot in zip(*sources))
    return [round(sum(values) / (len(values) if is_mean else 1), 2) if values else None for values in slots]
