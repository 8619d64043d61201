"""Records of closed partitions and suspended jobs, so that the next run can undo an interrupted one."""

from __future__ import annotations

from ..state.state_file import HOME
from .commands import OFFLINE_MARK, Slurm

# `apply --wait` records the `partitions` that it has closed to new jobs.
CLOSED = HOME / "closed.json"
# `rotate` records the `partitions` that it has stopped, and the `jobs` that it has suspended.
PAUSED = HOME / "paused.json"
# `roll` records the hosts that it has not finished.
ROLLING = HOME / "roll.json"
# Why `apply --wait` has drained a node.
EMPTYING = f"{OFFLINE_MARK}it is being removed or changed"


def emptied_nodes(slurm: Slurm) -> list[str]:
    lines = slurm.listing("sinfo", "--Node", "--format=%N %E").splitlines()
    return sorted({line.partition(" ")[0] for line in lines if line.partition(" ")[2] == EMPTYING})


def partitions_in(slurm: Slurm, state: str) -> list[str]:
    lines = map(str.split, slurm.listing("sinfo", "--format=%R %a").splitlines())
    return [name for name, found in lines if found == state]
