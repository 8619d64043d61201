"""The empty cgroups with which the role job_usage keeps those of jobs. Its epilog usually removes them."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from ..host import Run

# As in motley.node.usage.cgroups, which a module cannot import.
MOUNT, PIN = Path("/sys/fs/cgroup"), "motley-usage"
JOB_FOLDERS = (
    *(f"{slices}/*slurmstepd.scope/*" for slices in ("*.slice", "*.slice/*.slice")),
    *(f"{controller}/slurm*/uid_*/job_*" for controller in ("cpuacct", "memory")),
)


def remove_pins(run: Run) -> None:
    """A job's own cgroup goes too, unless it has a step. Slurm then removes it."""
    pins = [pin for pattern in JOB_FOLDERS for pin in MOUNT.glob(f"{pattern}/{PIN}")]
    if not (pins and run.change("release the cgroups of jobs")):
        return
    for pin in pins:
        root = pin.parents[3] if pin.parents[1].name.startswith("uid_") else pin.parents[1]
        with suppress(OSError):
            descriptor = os.open(root, os.O_RDONLY)
            try:
                # Slurm's lock keeps a starting step from losing the job's cgroup.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                pin.rmdir()
                pin.parent.rmdir()
            finally:
                os.close(descriptor)
