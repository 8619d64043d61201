"""Replaces a job's memory cgroup when its last step on the node ends.

Slurm removes the cgroup at that moment, so files that the step leaves in a tmpfs do not count against the
next step. The pin must not change that.
"""

from __future__ import annotations

import fcntl
import os
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import cgroups, inotify
from .notes import Note, read_note

# These end with the job, so the epilog follows.
LAST_STEPS = ("step_batch", "step_extern")


class Renewal(NamedTuple):
    job: int
    began: float
    time: float
    last_reading: cgroups.Reading
    # Under cgroup v2, the count of CPU time begins again too.
    resets_cpu: bool


class Renewer:
    """It has its own thread, as the next step may start within milliseconds."""

    def __init__(self, notes: Path, done: deque[Renewal]) -> None:
        self._notes, self._done, self._inotify = notes, done, inotify.Inotify()
        self._of_notes = self._inotify.watch(notes, inotify.CLOSED_AFTER_WRITING)
        self._jobs: dict[int, str] = {}
        self._busy = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._busy.acquire(timeout=2)

    def _run(self) -> None:
        jobs = os.listdir(self._notes)
        while True:
            with self._busy:
                for job in filter(str.isdecimal, jobs):
                    try:
                        self._look_at(job)
                    except Exception:
                        traceback.print_exc(limit=-1)
            jobs = self._changed()

    def _changed(self) -> list[str]:
        jobs = []
        for watch, kind, name in self._inotify.wait():
            if kind & inotify.OVERFLOWED:
                jobs += os.listdir(self._notes)
            elif watch == self._of_notes:
                jobs.append(name)
            elif name == cgroups.PIN:
                # The kernel keeps the watch of a cgroup that is removed.
                self._inotify.forget(watch)
                self._jobs.pop(watch, None)
            elif name.startswith("step_") and name not in LAST_STEPS:
                jobs.append(self._jobs.get(watch, ""))
        return jobs

    def _look_at(self, job: str) -> None:
        # In both cases, the epilog has taken the note.
        with suppress(FileNotFoundError, BlockingIOError), (self._notes / job).open() as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            note = read_note(self._notes / job)
            for folder in filter(cgroups.counts_memory, note.folders):
                # First, so that a step that ends now is not missed.
                self._watch(job, folder)
                if cgroups.is_spent(folder):
                    self._renew(job, note, folder)

    def _watch(self, job: str, folder: str) -> None:
        self._jobs[self._inotify.watch(folder, inotify.DELETED)] = job

    def _renew(self, job: str, note: Note, folder: str) -> None:
        with cgroups.locked(folder, waits=True):
            if not cgroups.is_spent(folder):
                return
            files = cgroups.files_in(note.folders)
            reading, resets_cpu = cgroups.read(files), ("cpu.stat", f"{folder}/cpu.stat") in files
            cgroups.renew(folder)
            if reading:
                self._done.append(Renewal(int(job), note.began, time.time(), reading, resets_cpu))
            self._watch(job, folder)
