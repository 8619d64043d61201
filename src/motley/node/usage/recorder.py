"""Follows the jobs of a node. It asks Slurm nothing, and no job waits for it."""

from __future__ import annotations

import json
import os
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import bounded
from . import cgroups
from .gpus import Gpus
from .notes import ENDED, Note, read_note, write_note
from .outbox import Outbox
from .record import Record
from .renewal import Renewal, Renewer

SPOOL = Path("/var/lib/motley-usage-recorder")
ROUND_SECONDS = 5
# With more jobs each is read less often, so that the cost stays the same.
SECONDS_FOR_EACH_JOB = 1
# A running job is reported after a tenth of its age, within these limits.
LEAST_REPORT_SECONDS, MOST_REPORT_SECONDS = 9, 120
SEARCH_SECONDS = SAVE_SECONDS = 120
# An allocation may go without a step for long. After this, its epilog is taken as missed.
LONGEST_REST_SECONDS = 86400
LONGEST_UNREAD_SECONDS = 3600


@dataclass
class Track:
    record: Record
    folders: list[str]
    files: list[tuple[str, str]] = field(default_factory=list)
    reported: float = 0
    # When it last had a step, as far as the recorder has looked.
    active: float = 0


class Recorder:
    def __init__(self, settings: dict[str, Any], outbox: Outbox, gpus: Callable[[], dict[str, Any]]) -> None:
        self._has_scripts, self._outbox, self._gpu_settings = settings["has_scripts"], outbox, gpus
        self._notes, self._gpus = bounded.RUN / "usage", Gpus()
        bounded.RUN.mkdir(exist_ok=True)
        self._notes.mkdir(0o700, exist_ok=True)
        self._tracks: dict[str, Track] = {}
        # The renewer's thread adds to this.
        self.renewals: deque[Renewal] = deque()
        self._unclaimed: dict[tuple[int, float], list[Renewal]] = {}
        self._read = self._searched = 0.0
        self._saved = self._since = time.time()
        self._strangers: set[str] = set()
        # Of the jobs that ran when the last recorder stopped, by job and beginning.
        self._earlier: dict[tuple[int, float], Record] = {}
        with suppress(OSError, ValueError, TypeError, KeyError):
            saved = json.loads((self._notes / "saved.json").read_text())
            self._since = saved["since"]
            self._earlier = {(each["job"], each["began"]): Record(**each) for each in saved["records"]}
        self.save()

    def save(self) -> None:
        records = [vars(each) for each in (*self._earlier.values(), *self._running())]
        (draft := self._notes / "saved.new").write_text(
            json.dumps({"since": self._since, "records": records})
        )
        draft.replace(self._notes / "saved.json")

    def _running(self) -> list[Record]:
        return [track.record for track in self._tracks.values()]

    def round(self, now: float) -> None:
        if now - self._searched >= SEARCH_SECONDS or self._strangers or not self._has_scripts:
            self._search(now)
        names = os.listdir(self._notes)
        # After the listing, so that no renewal of an ended job is yet to come.
        self._collect_renewals(now)
        endings = [self._notes / name for name in names if name.endswith(ENDED)]
        over = [record for file in endings if (record := self._finish(file))]
        for name in (name for name in names if name.isdecimal() and name not in self._tracks):
            self._follow(name, now)
        self._earlier = {}
        for track in self._tracks.values():
            if self._claim_renewals(track.record):
                # What the old cgroup counted is now nowhere else.
                track.active, self._saved = now, 0
        # Less one second, as rounds are not exactly apart. The clock may also be set back.
        if not 0 <= now - self._read < len(self._tracks) * SECONDS_FOR_EACH_JOB - 1:
            self._read = now
            over += [
                track.record for name, track in [*self._tracks.items()] if self._sample(name, track, now)
            ]
        self._sample_gpus(now)
        self._outbox.send([vars(record) for record in (*over, *self._due(now))])
        # Only now, so that a recorder that dies sends them again.
        for file in endings:
            file.unlink()
        if self._tracks and now - self._saved >= SAVE_SECONDS:
            self._saved = now
            self.save()

    def _collect_renewals(self, now: float) -> None:
        self._unclaimed = {
            run: each for run, each in self._unclaimed.items() if now - each[-1].time < SEARCH_SECONDS
        }
        while self.renewals:
            renewal = self.renewals.popleft()
            self._unclaimed.setdefault((renewal.job, renewal.began), []).append(renewal)

    def _claim_renewals(self, record: Record) -> bool:
        renewals = self._unclaimed.pop((record.job, record.began), [])
        for each in renewals:
            record.end_cgroup(each.time, each.last_reading, each.resets_cpu)
        return bool(renewals)

    def _record_of(self, job: str, note: Note) -> Record:
        fresh = Record(int(job), note.began, note.began, note.tasks, note.restarts)
        return self._earlier.pop((int(job), note.began), fresh)

    def _follow(self, job: str, now: float) -> None:
        # The prolog may still be writing, or the epilog have taken it.
        with suppress(OSError, ValueError):
            if (note := read_note(self._notes / job)).folders:
                self._tracks[job] = Track(self._record_of(job, note), note.folders, active=now)

    def _finish(self, file: Path) -> Record | None:
        job = file.name.partition(".")[0]
        try:
            note = read_note(file)
        except ValueError:
            return None
        if not note.began:
            return Record(int(job), note.written, note.written, is_over=True, watched_since=self._since)
        is_followed = job in self._tracks and self._tracks[job].record.began == note.began
        record = self._tracks.pop(job).record if is_followed else self._record_of(job, note)
        if not note.last_reading:
            return None
        self._claim_renewals(record)
        record.add(note.written, note.last_reading)
        record.is_over = True
        return record

    def _sample(self, job: str, track: Track, now: float) -> bool:
        """True if the job has ended without an epilog."""
        record, before = track.record, track.record.cpu_seconds
        track.files = track.files or cgroups.files_in(track.folders)
        if reading := cgroups.read(track.files):
            record.add(now, reading)
        else:
            track.files = []
        if (record.cpu_seconds > before and not record.is_late) or cgroups.has_steps(track.folders):
            track.active = now
            return False
        is_awaited = self._has_scripts and not record.is_late and now - track.active < LONGEST_REST_SECONDS
        if is_awaited or not reading:
            if not reading and now - record.ended > LONGEST_UNREAD_SECONDS:
                self._give_up(job, track)
            return False
        # Once more, now that nothing can be added.
        record.add(now, cgroups.read(track.files) or reading)
        record.is_over = self._forget(job, track)
        return record.is_over

    def _give_up(self, job: str, track: Track) -> None:
        """An epilog that finds no note reports that nothing ran here, so one without cgroups stays."""
        if cgroups.release(track.folders):
            if self._has_scripts and (self._notes / job).exists():
                write_note(self._notes / job, track.record.began, [])
            else:
                (self._notes / job).unlink(missing_ok=True)
            del self._tracks[job]

    def _forget(self, job: str, track: Track) -> bool:
        if not cgroups.release(track.folders):
            return False
        (self._notes / job).unlink(missing_ok=True)
        del self._tracks[job]
        return True

    def _search(self, now: float) -> None:
        """For jobs that had no prolog of Motley's. One that is new may yet get it, until the next round."""
        found = cgroups.find_jobs({folder for track in self._tracks.values() for folder in track.folders})
        strangers = {job for job in found if job not in self._tracks and not (self._notes / job).exists()}
        taken = strangers & self._strangers if self._has_scripts else strangers
        for job in taken:
            cgroups.pin(found[job])
            write_note(self._notes / job, now, found[job])
            self._tracks[job] = Track(Record(int(job), now, now, is_late=True), found[job], active=now)
        self._searched, self._strangers = now, strangers - taken

    def _sample_gpus(self, now: float) -> None:
        holders = f"{bounded.RUN}/gpu-jobs"
        if (
            not self._tracks
            or not os.path.isdir(holders)
            or self._tracks.keys().isdisjoint(os.listdir(holders))
        ):
            return
        readings = self._gpus.latest(now, self._gpu_settings)
        for gpu, (jobs, *values) in readings.get("gpus", {}).items():
            for job in self._tracks.keys() & jobs:
                self._tracks[job].record.add_gpu(readings["time"], gpu, *values)

    def _due(self, now: float) -> list[Record]:
        """Once one job is due, those that are half due go with it, so that messages stay few."""
        lateness = [
            ((now - track.reported) / _report_seconds(now - track.record.began), track)
            for track in self._tracks.values()
            if track.record.readings and track.record.ended > track.reported
        ]
        due = [track for share, track in lateness if share >= 0.5]
        if not any(share >= 1 for share, _ in lateness):
            return []
        for track in due:
            track.reported = now
        return [track.record for track in due]


def _report_seconds(age: float) -> float:
    return min(max(LEAST_REPORT_SECONDS, age / 10), MOST_REPORT_SECONDS)


def serve(settings: dict[str, Any], node: str, gpus: Callable[[], dict[str, Any]]) -> None:
    recorder, stop = Recorder(settings, Outbox(settings, node, SPOOL), gpus), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    renewer = Renewer(bounded.RUN / "usage", recorder.renewals)
    renewer.start()
    while not stop.is_set():
        _try_round(recorder)
        stop.wait(ROUND_SECONDS)
    renewer.stop()
    if recorder.renewals:
        _try_round(recorder)
    recorder.save()


def _try_round(recorder: Recorder) -> None:
    try:
        recorder.round(time.time())
    except Exception:
        traceback.print_exc(limit=-1)
