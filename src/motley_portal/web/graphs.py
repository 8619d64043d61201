"""What a job used, as its page shows it: figures, graphs and a better request."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from motley_portal.errors import Unavailable
from motley_portal.settings import settings
from motley_portal.slurm.jobs import Job
from motley_portal.slurm.records import mebibytes, seconds
from motley_portal.slurm.suggestions import CLOSE, suggest
from motley_portal.slurm.usage import Summary, summary_with_graphs
from motley_portal.web.wording import counted, size

WIDTH, HEIGHT = 300, 80
# After a job's end, its last figures are awaited for this long.
AWAITED_SECONDS = 120


class Graph(NamedTuple):
    title: str
    # Like "mean" or "peak".
    kind: str
    value: str
    top: str
    span: str
    points: str
    first: float
    last: float


@dataclass
class Usage:
    summary: Summary | None = None
    is_awaited: bool = False
    notes: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    graphs: list[Graph] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    again: str = ""


def job_usage(job: Job) -> Usage | None:
    """None for a job that has not run."""
    if not (settings().has_job_usage and job.nodes and job.started) or job.state == "PENDING":
        return None
    try:
        used = summary_with_graphs(job)
    except Unavailable as why:
        return _with_suggestion(job, Usage(notes=[str(why)]))
    is_recent = bool(job.is_over and job.ended) and _seconds_since(job.ended) < AWAITED_SECONDS
    found = Usage(used, is_awaited=is_recent and not (used and used.is_complete))
    found.notes = _notes(job, used, is_pending=found.is_awaited or not job.is_over)
    if used:
        found.facts, found.graphs = _facts(job, used), _graphs(job, used)
    return _with_suggestion(job, found)


def _seconds_since(moment: str) -> float:
    return time.time() - datetime.fromisoformat(moment).timestamp()


def _with_suggestion(job: Job, usage: Usage) -> Usage:
    suggestion = suggest(job, usage.summary)
    usage.reasons = suggestion.reasons
    if suggestion.changes:
        usage.again = f"/submit?{urlencode({'again': job.address, **suggestion.changes})}"
    return usage


def _notes(job: Job, used: Summary | None, is_pending: bool) -> list[str]:
    if not used:
        return ["No node has reported yet." if is_pending else "No node has reported what this job used."]
    notes, held = [], int(job.resources.get("gres/gpu", 0))
    if used.missing_nodes:
        notes.append(
            f"{used.missing_nodes} of its {used.nodes + used.missing_nodes} nodes "
            f"{'has' if used.missing_nodes == 1 else 'have'} not reported{' yet' * is_pending}. "
            "The figures are of the others."
        )
    if not (used.is_final or is_pending):
        notes.append("A node stopped reporting before the job ended, so the figures are too low.")
    if job.ran_out_of_memory and used.memory_mib < CLOSE * _asked(job, used)[1] / used.nodes:
        notes.append("Its last peak of memory may have fallen between two readings.")
    if used.is_late:
        notes.append("Recording began after the job had started.")
    if len(used.gpus) < held and not is_pending:
        notes.append(f"There is no reading of {held - len(used.gpus)} of its {counted(held, 'GPU')}.")
    return notes


def _facts(job: Job, used: Summary) -> dict[str, str]:
    cpus, memory = _asked(job, used)
    cores = _mean_cores(job, used)
    facts = {
        "CPU time": _clock(used.cpu_seconds),
        "Mean CPU use": _against(cores, cpus, f"{cores:.2f}", counted(f"{cpus:.0f}", "core")),
        "Peak memory": _against(used.memory_mib, memory, _size(used.memory_mib), _size(memory)),
    }
    return facts | ({"On the fullest node": _size(used.node_memory_mib)} if used.nodes > 1 else {})


def _asked(job: Job, used: Summary) -> tuple[float, float]:
    """Cores and MiB. Both are 0 while a node is missing, whose share would look unused."""
    had = {} if used.missing_nodes else job.resources
    return float(had.get("cpu", 0)), mebibytes(had.get("mem", ""))


def _mean_cores(job: Job, used: Summary) -> float:
    if used.is_late and not job.is_over:
        return used.cpu_seconds / max(1, _seconds_since(job.started) - (time.time() - used.ended))
    if used.is_final and job.is_over and seconds(job.elapsed):
        # Slurm's time leaves out suspensions. It is in whole seconds, which is too coarse for a short job.
        elapsed, recorded = seconds(job.elapsed), used.ended - used.began
        return used.cpu_seconds / (recorded if abs(recorded - elapsed) < 2 else elapsed)
    return used.cpu_seconds / max(used.ended - used.began, 0.001)


def _against(value: float, asked: float, text: str, asked_text: str) -> str:
    return f"{text} of {asked_text} ({value / asked:.0%})" if asked else text


def _clock(total: float) -> str:
    minutes, rest = divmod(round(total), 60)
    return f"{total:.1f} s" if total < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _cores(cores: float) -> str:
    return counted(f"{round(cores, 1 if cores >= 1 else 2):g}", "core")


def _size(mib: float) -> str:
    return size(mib * 2**20)


def _graphs(job: Job, used: Summary) -> list[Graph]:
    """Each is scaled to what the job was allocated."""
    cpus, memory = _asked(job, used)
    kinds = (
        ("cores", "CPU", cpus, _cores),
        ("memory_mib", "Memory", memory, _size),
        ("gpu_percent", "GPU", 100, "{:.0f}%".format),
        ("gpu_memory_mib", "GPU memory", sum(gpu.size_mib for gpu in used.gpus), _size),
    )
    found = []
    for key, title, asked, label in kinds:
        values = used.graphs.get(key, [])
        if not (known := [(slot, value) for slot, value in enumerate(values) if value is not None]):
            continue
        peak, width = max(value for _, value in known), WIDTH / len(values)
        top = max(asked, peak, 1)
        # A value holds for the whole of its slot.
        places = [
            ((slot + side) * width, (1 - value / top) * HEIGHT) for slot, value in known for side in (0, 1)
        ]
        kind, value = ("peak", peak) if job.is_over else ("now", known[-1][1])
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        scale = label(asked or top)
        found.append(Graph(title, kind, label(value), scale, _span(used), line, places[0][0], places[-1][0]))
    return found


def _span(used: Summary) -> str:
    times = (used.graphs["began"], used.graphs["ended"])
    layout = (
        "%m-%d %H:%M" if times[1] - times[0] > 43200 else "%H:%M:%S" if times[1] - times[0] < 600 else "%H:%M"
    )
    return " to ".join(time.strftime(layout, time.localtime(each)) for each in times)
