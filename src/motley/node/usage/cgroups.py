"""Finds and reads the cgroups that Slurm makes for jobs, under cgroup v1 and v2."""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

MOUNT = Path("/sys/fs/cgroup")
PROC = Path("/proc")
# An empty cgroup inside the job's. Slurm then cannot remove that one, whose counters outlive the job's steps.
PIN = "motley-usage"
# The role's prolog and epilog name the same places and files.
JOB_FOLDERS = (
    *(f"{slices}/*slurmstepd.scope/*" for slices in ("*.slice", "*.slice/*.slice")),
    *(f"{controller}/slurm*/uid_*/job_*" for controller in ("cpuacct", "memory")),
)
CHARGES = ("memory.current", "memory.usage_in_bytes")
# In this order, memory that grows between two reads cannot pass for a peak.
FILES = ("memory.peak", "memory.max_usage_in_bytes", "memory.stat", *CHARGES, "cpu.stat", "cpuacct.usage")
MIB = 2**20


class Reading(NamedTuple):
    """Memory is in bytes."""

    cpu_seconds: float
    # Anonymous and shared memory, which the kernel cannot take back.
    held: int
    # All else that is charged to the job, which is mostly the page cache.
    cache: int
    mapped_files: int
    # The kernel's high-water mark of both together. It is 0 under cgroup v2 before Linux 5.19.
    peak: int


def parse(files: Iterable[tuple[str, str]]) -> Reading | None:
    """From the names and texts of a job's files. None if Slurm does not count both CPU and memory there."""
    values = dict.fromkeys(("cpu", "held", "file", "mapped", "usage", "peak"), 0)
    has_cpu = has_memory = False
    for name, text in files:
        if name == "memory.stat":
            stat, has_memory = _pairs(text), True
            is_v1 = "total_rss" in stat
            keys = ("total_rss", "total_shmem", "total_cache", "total_mapped_file")
            anonymous, shared, file, mapped = (
                int(stat.get(key, 0)) for key in (keys if is_v1 else ("anon", "shmem", "file", "file_mapped"))
            )
            values["held"] += anonymous + shared
            values["file"] += file - shared
            values["mapped"] += mapped
        elif name == "cpu.stat":
            if spent := _pairs(text).get("usage_usec"):
                values["cpu"], has_cpu = values["cpu"] + int(spent) * 1000, True
        elif name == "cpuacct.usage":
            values["cpu"], has_cpu = values["cpu"] + int(text), True
        else:
            values["usage" if name in CHARGES else "peak"] += int(text)
    # Under v1, only jobacct_gather/cgroup puts processes into cpuacct.
    if not (has_cpu and has_memory) or (values["peak"] > MIB and not values["cpu"]):
        return None
    cache = max(values["usage"] - values["held"], values["file"], 0)
    return Reading(values["cpu"] / 1e9, values["held"], cache, values["mapped"], values["peak"])


def _pairs(text: str) -> dict[str, str]:
    words = text.split()
    return dict(zip(words[::2], words[1::2]))


def files_in(folders: Iterable[str]) -> list[tuple[str, str]]:
    """The names and paths of the files that this kernel has."""
    found = ((name, f"{folder}/{name}") for folder in folders for name in FILES)
    return [(name, path) for name, path in found if os.path.exists(path)]


def read(files: list[tuple[str, str]]) -> Reading | None:
    try:
        return parse((name, _text(path)) for name, path in files)
    except OSError:
        return None


def _text(path: str) -> str:
    # Several times cheaper than `open`.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 2**14).decode()
    finally:
        os.close(descriptor)


def has_steps(folders: Iterable[str]) -> bool:
    for folder in folders:
        with suppress(OSError):
            if any(name.startswith("step_") for name in os.listdir(folder)):
                return True
    return False


def find_jobs(known: set[str]) -> dict[str, list[str]]:
    """By job id, the folders that have steps, other than the known ones."""
    found: dict[str, list[str]] = {}
    for folder in (each for pattern in JOB_FOLDERS for each in MOUNT.glob(pattern)):
        if str(folder) not in known and "." not in folder.name and has_steps([str(folder)]):
            job = folder.name[4:] if folder.name.startswith("job_") else _job_of_sluid(folder)
            if job.isdecimal():
                found.setdefault(job, []).append(str(folder))
    return found


def _job_of_sluid(folder: Path) -> str:
    """Slurm 26.05 names the folder by SLUID. A slurmstepd's title has the id, and no user can set that."""
    for file in folder.glob("step_*/slurm/cgroup.procs"):
        with suppress(OSError):
            for pid in file.read_text().split():
                if title := re.match(rb"slurmstepd: \[(\d+)\.", (PROC / pid / "cmdline").read_bytes()):
                    return title[1].decode()
    return ""


def pin(folders: Iterable[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.mkdir(f"{folder}/{PIN}")


def counts_memory(folder: str) -> bool:
    return os.path.exists(f"{folder}/memory.stat")


def is_spent(folder: str) -> bool:
    """Whether memory is still charged to a cgroup whose steps have all ended."""
    charged = (path for name, path in files_in([folder]) if name in CHARGES)
    # A new one is charged a little for its pin.
    return not has_steps([folder]) and any(int(_text(path)) > MIB for path in charged)


@contextmanager
def locked(folder: str, waits: bool) -> Iterator[None]:
    """Slurm's own lock, which keeps a starting step from losing the job's folder."""
    parents = Path(folder).parents
    descriptor = os.open(parents[2] if parents[0].name.startswith("uid_") else parents[0], os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def renew(folder: str) -> None:
    """Leaves an empty, pinned cgroup in the place of this one."""
    try:
        os.rmdir(f"{folder}/{PIN}")
        os.rmdir(folder)
    finally:
        os.makedirs(f"{folder}/{PIN}", exist_ok=True)


def release(folders: Iterable[str]) -> bool:
    """False if Slurm is busy there."""
    for folder in folders:
        try:
            with locked(folder, waits=False):
                for each in (f"{folder}/{PIN}", folder):
                    with suppress(OSError):
                        os.rmdir(each)
        except BlockingIOError:
            return False
        except OSError:
            continue
    return True
