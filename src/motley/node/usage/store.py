"""The records of all jobs, in SQLite. They name no user: readers get that from Slurm."""

from __future__ import annotations

import json
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from .record import UNKNOWN, Record
from .summary import Placed, graphs, summarise

FILE = Path("/var/lib/motley-usage-store/usage.sqlite")
# `began` and `ended` are by the node's clock, which `shift` turns into the controller's.
SCHEMA = """
    pragma journal_mode = wal;
    pragma synchronous = normal;
    create table if not exists records (
        job integer, node text, began real, ended real, shift real, is_over integer, record blob,
        primary key (job, node, began)
    );
"""
# A record may come twice, and a late one must not replace a newer.
ADD = """
    insert into records values (?, ?, ?, ?, ?, ?, ?) on conflict (job, node, began) do update
    set ended = excluded.ended, is_over = excluded.is_over, record = excluded.record
    where not is_over and (excluded.is_over or excluded.ended > ended)
"""
# Slurm's state may be on the same disk. As a backup does, the store leaves 5% of it free, up to this much.
MOST_SPARED = 2 * 2**30
# How long after a job's end a prolog may still begin, and its epilog still run.
LATE_PROLOG_SECONDS, LATE_EPILOG_SECONDS = 8, 100


class Full(Exception):
    pass


class Store:
    def __init__(self, file: Path = FILE) -> None:
        self._folder = file.parent
        self._database = sqlite3.connect(file, timeout=30, check_same_thread=False)
        self._database.executescript(SCHEMA)
        # With a connection of their own, readers keep no writer waiting.
        self._reader = sqlite3.connect(file, timeout=30, check_same_thread=False)
        self._fetching = threading.Lock()

    def add(self, node: str, records: Iterable[dict[str, Any]], shift: float = 0) -> int:
        return self._add((node, shift, record) for record in records)

    def _add(self, records: Iterable[tuple[str, float, dict[str, Any]]]) -> int:
        disk = shutil.disk_usage(self._folder)
        if disk.free < min(disk.total // 20, MOST_SPARED):
            raise Full(f"the disk of {self._folder} is nearly full")
        rows = (
            (each["job"], node, each["began"], each["ended"], shift, each["is_over"], _packed(each))
            for node, shift, each in records
        )
        with self._database:
            return self._database.executemany(ADD, rows).rowcount

    def describe(
        self, job: int, start: float, end: float, with_graphs: bool = False
    ) -> dict[str, Any] | None:
        """One run of a job, by Slurm's times. A requeued job has several, and ids are used again."""
        query = "select node, shift, record from records where job = ? order by node, began"
        with self._fetching:
            rows = self._reader.execute(query, [job]).fetchall()
        found: Placed = []
        has_earlier = False
        for node, shift, packed in rows:
            record = _shifted(packed, shift)
            if record.watched_since:
                belongs = record.watched_since <= start <= record.ended <= end + LATE_EPILOG_SECONDS
            else:
                belongs = start <= record.ended and record.began <= end + LATE_PROLOG_SECONDS
            found += [(node, record)] * belongs
            has_earlier |= record.ended < start
        if not found:
            return None
        # Where Slurm does not say, an earlier record may be of this job or of another with its id.
        restarts = max(record.restarts for _, record in found)
        is_rerun = has_earlier if restarts == UNKNOWN else restarts > 0
        summary = summarise(found, time.time()) | {"is_rerun": is_rerun}
        return summary | {"graphs": graphs(found)} if with_graphs else summary

    def purge(self, before: float) -> None:
        with self._database:
            self._database.execute("delete from records where ended < ?", [before])

    def export(self) -> Iterator[str]:
        """A line of JSON for each record, all as of one moment."""
        for node, shift, packed in self._database.execute("select node, shift, record from records"):
            yield f"[{json.dumps(node)},{shift},{zlib.decompress(packed).decode()}]\n"

    def merge(self, lines: Iterable[str]) -> int:
        """Adds what `export` wrote and the store lacks. Returns how many records that was."""
        return self._add(map(json.loads, lines))


def _packed(record: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(record, separators=(",", ":")).encode())


def _shifted(packed: bytes, shift: float) -> Record:
    fields = json.loads(zlib.decompress(packed))
    # A node may have a newer release.
    record = Record(**{key: value for key, value in fields.items() if key in Record.__dataclass_fields__})
    since = record.watched_since and record.watched_since + shift
    return replace(record, began=record.began + shift, ended=record.ended + shift, watched_since=since)
