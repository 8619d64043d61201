"""Ends users' processes on a host, except those that a job is made of or depends on."""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..host import Run

PROC = Path("/proc")
# A user can name cgroups of their own, but only under user.slice.
JOB_CGROUP = re.compile(r"(?m)^(?!.*/user\.slice/).*/(job_\d+|\w*slurmstepd\.scope)(/|$)")
# An interactive job ends with its client.
CLIENTS = ("srun", "salloc")
POLL_SECONDS, POLLS = 0.1, 30


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    uid: int
    # Empty unless root owns it.
    program: str
    cgroups: str


def processes() -> dict[int, Process]:
    found = {}
    for folder in PROC.glob("[0-9]*"):
        # It may end while it is read.
        with suppress(FileNotFoundError, ProcessLookupError):
            lines = (folder / "status").read_bytes().decode(errors="replace").split("\n")
            status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
            if status["State"][0] != "Z" or status["Threads"] != ["1"]:
                pid, parent, uid = int(folder.name), int(status["PPid"][0]), int(status["Uid"][0])
                cgroups = (folder / "cgroup").read_text(errors="replace")
                found[pid] = Process(pid, parent, uid, _program(folder / "exe"), cgroups)
    return found


def _program(link: Path) -> str:
    with suppress(OSError):
        if link.stat().st_uid == 0:
            return os.path.basename(os.readlink(link)).removesuffix(" (deleted)")
    return ""


def _lineage(process: Process, running: dict[int, Process]) -> Iterator[Process]:
    for _ in running:
        yield process
        if process.parent not in running:
            return
        process = running[process.parent]


def _is_client(process: Process) -> bool:
    # The portal's srun only shows a desktop or an application, whose job goes on without it.
    return process.program in CLIENTS and "/motley-gate.service" not in process.cgroups


def sort_processes(uid: int, running: dict[int, Process]) -> tuple[set[int], set[int]]:
    """The user's processes: those of sessions, and those that jobs need."""
    own, needed = [each for each in running.values() if each.uid == uid], set()
    for process in own:
        lineage = list(_lineage(process, running))
        if _is_client(process):
            # With the shell and the terminal that it runs in.
            needed |= {each.pid for each in lineage if each.uid == uid}
        elif JOB_CGROUP.search(process.cgroups) or any(
            each.program == "slurmstepd" or _is_client(each) for each in lineage
        ):
            needed.add(process.pid)
    return {each.pid for each in own} - needed, needed


def end_sessions(run: Run, name: str, uid: int, running: dict[int, Process]) -> bool:
    """Returns whether the user has no process left."""
    sessions, needed = sort_processes(uid, running)
    if needed:
        run.pending.append(f"{name} keeps the processes of a job; apply again when it has ended")
    if sessions and run.change(f"end the sessions of {name}") and not _kill(uid, sessions):
        run.pending.append(f"some processes of {name} did not end when killed; apply again when they have")
        return False
    return not needed


def _kill(uid: int, pids: set[int]) -> bool:
    """Sends SIGHUP before SIGKILL, so that editors save their files."""
    for poll in range(2 * POLLS):
        for pid in pids if poll == 0 or poll >= POLLS else ():
            with suppress(ProcessLookupError):
                for number in (signal.SIGKILL,) if poll else (signal.SIGHUP, signal.SIGTERM):
                    os.kill(pid, number)
        time.sleep(POLL_SECONDS)
        if not (pids := sort_processes(uid, processes())[0]):
            return True
    return False
