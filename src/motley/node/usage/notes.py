"""What the prolog and the epilog leave for the recorder, in a folder that only root can enter.

The prolog writes JOB, with one line: the time, the numbers of tasks and of restarts, and the job's cgroups.
The epilog adds the cgroups' files, as `grep -H` prints them, and renames it JOB.PID.ended.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from . import cgroups
from .record import UNKNOWN

ENDED = ".ended"


class Note(NamedTuple):
    # 0 if no prolog ran, as on a node where the job started nothing.
    began: float
    tasks: int
    restarts: int
    folders: list[str]
    written: float
    last_reading: cgroups.Reading | None


def read_note(file: Path) -> Note:
    first, *lines = file.read_text().splitlines() or ["0 0 0"]
    began, tasks, restarts, *folders = first.split()
    texts: dict[str, list[str]] = {}
    for path, _, text in (line.partition(":") for line in lines):
        texts.setdefault(path, []).append(text)
    reading = cgroups.parse((path.rpartition("/")[2], "\n".join(text)) for path, text in texts.items())
    return Note(float(began), int(tasks), int(restarts), folders, file.stat().st_mtime, reading)


def write_note(file: Path, began: float, folders: list[str]) -> None:
    file.write_text(" ".join([repr(began), "0", str(UNKNOWN), *folders]) + "\n")
