"""A job's samples as lines to draw."""

import time
from typing import NamedTuple

from motley_portal.slurm.jobs import Job
from motley_portal.slurm.records import mebibytes
from motley_portal.slurm.usage import Point
from motley_portal.web.wording import counted, size

WIDTH, HEIGHT = 300, 80


class Graph(NamedTuple):
    title: str
    now: str
    top: str
    span: str
    points: str


def graphs(job: Job, points: list[Point]) -> list[Graph]:
    """Each graph is scaled to what the job was allocated."""
    had = job.resources
    tops = {"cores": float(had.get("cpu", 1)), "memory": mebibytes(had.get("mem", "")), "gpu": 100.0}
    titles = {"cores": "CPU", "memory": "Memory", "gpu": "GPU"}
    found = []
    for key, title in titles.items():
        if series := [(each.time, value) for each in points if (value := getattr(each, key)) is not None]:
            top = max(tops[key], *(value for _, value in series), 1e-9)
            first, last = series[0][0], series[-1][0]
            places = [((when - first) / (last - first or 1), value / top) for when, value in series]
            places += [(1, places[0][1])] * (len(places) == 1)
            line = " ".join(f"{x * WIDTH:.1f},{(1 - y) * HEIGHT:.1f}" for x, y in places)
            span = " to ".join(time.strftime("%H:%M", time.localtime(when)) for when in (first, last))
            found.append(Graph(title, _label(key, series[-1][1]), _label(key, top), span, line))
    return found


def _label(key: str, value: float) -> str:
    if key == "cores":
        return counted(f"{value:.1f}".removesuffix(".0"), "core")
    return size(value * 2**20) if key == "memory" else f"{value:.0f}%"
