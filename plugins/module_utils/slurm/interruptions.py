"""What a run notes before it closes a partition or suspends a job, for the next run to undo if it dies."""

from __future__ import annotations

from ..state.state_file import HOME
from .commands import OFFLINE_MARK, Slurm

# Of `apply --wait`: the `partitions` that it has closed to new jobs.
CLOSED = HOME / "closed.json"
# Of `rotate`: the `partitions` that it has stopped, and the `jobs` that it has suspended.
PAUSED = HOME / "paused.json"
# Of `roll`: the hosts that are left.
ROLLING = HOME / "roll.json"
# Why `apply --wait` has drained a node.
EMPTYING = f"{OFFLINE_MARK}it is being removed or changed"


def emptied_nodes(slurm: Slurm) -> list[str]:
    lines = slurm.run("sinfo", "--all", "--noheader", "--Node", "--format=%N %E").splitlines()
    return sorted({line.partition(" ")[0] for line in lines if line.partition(" ")[2] == EMPTYING})


def partitions_in(slurm: Slurm, state: str) -> list[str]:
    lines = map(str.split, slurm.run("sinfo", "--all", "--noheader", "--format=%R %a").splitlines())
    return [name for name, found in lines if found == state]
