"""A better request for a job that has ended. A job that follows it should not fail for that."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from motley_portal.slurm.jobs import Job
from motley_portal.slurm.records import mebibytes, seconds
from motley_portal.slurm.usage import Summary

LEAST_SECONDS, LEAST_READINGS, LEAST_GPU_READINGS = 60, 6, 3
MEMORY_MARGIN, SPARE_MIB = 1.25, 64
TIME_MARGIN, SPARE_MINUTES = 1.5, 5
CORE_MARGIN = 1.1
# Of one core: what the shell and Slurm's own processes add.
CORE_NOISE = 0.15
# A smaller gain is not worth a change.
WORTHWHILE = 0.75
# A job that came this close to a limit may reach it the next time.
CLOSE = 0.9
# A program that has so much as opened a GPU takes more of its memory.
UNOPENED_GPU_MIB = 100


@dataclass
class Suggestion:
    # By the form's field.
    changes: dict[str, str] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)

    def add(self, reason: str, **changes: object) -> None:
        self.reasons.append(reason)
        self.changes |= {key: str(value) for key, value in changes.items()}


def suggest(job: Job, used: Summary | None) -> Suggestion:
    found, nodes = Suggestion(), int(job.resources.get("node", 1))
    memory = mebibytes(job.resources.get("mem", "")) / nodes
    limit = seconds(job.limit) / 60 if re.fullmatch(r"[\d:-]+", job.limit) else 0
    # The form has one set of fields, and each part of a heterogeneous job has its own needs.
    if "+" in job.label:
        return found
    if job.ran_out_of_memory and memory:
        more = _memory(_round_mib(2 * max(memory, used.node_memory_mib if used else 0)))
        found.add(f"It ran out of memory. Try {more} on each node.", memory=more)
    elif job.state == "TIMEOUT" and limit:
        longer = _time(_round_minutes(2 * limit))
        found.add(f"It ran out of time. Try {longer}.", time=longer)
    elif used and _is_telling(job, used):
        cpus = int(job.resources.get("cpu", 1))
        if nodes > 1:
            _advise_on_nodes(found, used, memory * nodes)
        else:
            _suggest_cores(found, used, cpus)
            _suggest_gpus(found, used, int(job.resources.get("gres/gpu", 0)), cpus)
            _suggest_memory(found, used, memory)
        _suggest_time(found, seconds(job.elapsed) / 60, _added_minutes(found, used, cpus), limit)
    return found


def _is_telling(job: Job, used: Summary) -> bool:
    """One task of an array does not tell what the others need."""
    is_whole = job.state == "COMPLETED" and "_" not in job.label and used.is_complete and not used.is_late
    is_long = seconds(job.elapsed) >= LEAST_SECONDS and used.readings >= LEAST_READINGS
    # A requeued job may have gone on from a checkpoint.
    return is_whole and is_long and not used.is_rerun


def _added_minutes(found: Suggestion, used: Summary, cpus: int) -> float:
    """What fewer cores cost at most: all the work may have come in bursts that the readings averaged out."""
    if "cores" not in found.changes:
        return 0
    return used.cpu_seconds / 60 * (1 / int(found.changes["cores"]) - used.tasks / cpus)


def _suggest_time(found: Suggestion, minutes: float, added: float, limit: float) -> None:
    wanted = _round_minutes((minutes + added) * TIME_MARGIN + SPARE_MINUTES)
    if limit and minutes > CLOSE * limit:
        found.add(f"It nearly ran out of time. Ask for {_time(wanted)}.", time=_time(wanted))
    elif limit and minutes + added > CLOSE * limit:
        found.add(f"With fewer cores it may run longer. Ask for {_time(wanted)}.", time=_time(wanted))
    elif not limit or wanted <= WORTHWHILE * limit:
        found.add(f"A time limit of {_time(wanted)} is enough, and may start it sooner.", time=_time(wanted))


def _suggest_cores(found: Suggestion, used: Summary, cpus: int) -> None:
    """The number of tasks stays, as a program's results may depend on it."""
    needed = max(1, math.ceil(used.node_cores * CORE_MARGIN - CORE_NOISE))
    if needed > WORTHWHILE * cpus:
        return
    most = f"It never kept more than {needed} of its {cpus} cores busy."
    # For each task, as one of them may have been all the load.
    if 0 < needed * used.tasks <= WORTHWHILE * cpus:
        found.add(f"{most} Ask for {needed} for each task.", tasks=used.tasks, cores=needed)
    else:
        found.add(f"{most} See whether it can do with fewer tasks or cores.")


def _suggest_gpus(found: Suggestion, used: Summary, held: int, cpus: int) -> None:
    if not held or len(used.gpus) != held or any(gpu.readings < LEAST_GPU_READINGS for gpu in used.gpus):
        return
    opened = sum(bool(gpu.percent) or gpu.memory_mib >= UNOPENED_GPU_MIB for gpu in used.gpus)
    if opened > WORTHWHILE * held:
        return
    # It may have used one between two readings.
    wanted, changes = max(opened, 1), {}
    # Cores and tasks that came with each GPU would go with them, so the request must state both.
    if wanted < held and "cores" in found.changes:
        changes = {"gpus": wanted}
    elif wanted < held and used.tasks and not cpus % used.tasks:
        changes = {"gpus": wanted, "tasks": used.tasks, "cores": cpus // used.tasks}
    unseen = "No GPU was seen in use. If the program needs none, ask for 0."
    found.add(f"It used {opened} of its {held} GPUs." if opened else unseen, **changes)


def _suggest_memory(found: Suggestion, used: Summary, had: float) -> None:
    wanted = _wanted_mib(used)
    if had and used.node_memory_mib > CLOSE * had:
        found.add(f"It nearly ran out of memory. Ask for {_memory(wanted)}.", memory=_memory(wanted))
    elif wanted <= WORTHWHILE * had:
        found.add(f"{_memory(wanted)} of memory is enough.", memory=_memory(wanted))
    elif had and found.changes.keys() & {"cores", "gpus"}:
        # Memory that came with each core or GPU would go with them.
        found.changes["memory"] = f"{math.ceil(had)}M"


def _advise_on_nodes(found: Suggestion, used: Summary, had: float) -> None:
    """Only in words: Slurm may spread the tasks otherwise the next time, and a node then needs more."""
    if used.unused_nodes:
        found.add(
            f"Nothing ran on {used.unused_nodes} of its {used.nodes} nodes. Use srun, or ask for fewer."
        )
    wanted = _wanted_mib(used)
    if wanted * used.nodes <= WORTHWHILE * had:
        found.add(f"With the same tasks on each node, {_memory(wanted)} of memory on each is enough.")


def _wanted_mib(used: Summary) -> int:
    return _round_mib(used.node_memory_bound_mib * MEMORY_MARGIN + SPARE_MIB)


def _round_mib(mib: float) -> int:
    step = 1024 if mib > 4096 else 64
    return math.ceil(mib / step) * step


def _round_minutes(minutes: float) -> int:
    step = 60 if minutes > 240 else 5
    return math.ceil(minutes / step) * step


def _memory(mib: int) -> str:
    return f"{mib // 1024}G" if mib > 4096 else f"{mib}M"


def _time(minutes: int) -> str:
    return f"{minutes // 60}h" if minutes > 240 else f"{minutes}m"
