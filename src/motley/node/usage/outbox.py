"""Sends records to the store. Those of ended jobs wait on the node's disk while it does not answer."""

from __future__ import annotations

import json
import shutil
import sys
import time
import zlib
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from .wire import Unanswered, ask

BATCH = 50
SECONDS, RETRY_SECONDS = 5, 20
# A full disk would drain the node.
MOST_FILES, LEAST_FREE = 20_000, 2**30
FILES_A_ROUND = 20
Records = list[dict[str, Any]]


class Outbox:
    def __init__(self, settings: dict[str, Any], node: str, folder: Path) -> None:
        self._settings, self._node, self._folder = settings, node, folder
        self._waiting = deque(sorted(folder.glob("*.json.z")))
        self._retry_at, self._trouble = 0.0, ""

    def send(self, records: Records) -> None:
        for batch in (records[first : first + BATCH] for first in range(0, len(records), BATCH)):
            if not self._delivers(batch) and (ended := [each for each in batch if each["is_over"]]):
                self._keep(ended)
        for _ in range(min(len(self._waiting), FILES_A_ROUND)):
            # A file that a power cut has spoilt is dropped.
            with suppress(OSError, ValueError, zlib.error):
                if not self._delivers(json.loads(zlib.decompress(self._waiting[0].read_bytes()))):
                    return
            self._waiting.popleft().unlink(missing_ok=True)

    def _delivers(self, records: Records) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            ask(self._settings, {"node": self._node, "sent": time.time(), "records": records}, SECONDS)
        except Unanswered as why:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._complain(str(why))
            return False
        self._trouble = ""
        return True

    def _keep(self, records: Records) -> None:
        file = self._folder / f"{time.time_ns()}.json.z"
        with suppress(OSError):
            if len(self._waiting) < MOST_FILES and shutil.disk_usage(self._folder).free > LEAST_FREE:
                file.write_bytes(zlib.compress(json.dumps(records).encode()))
                self._waiting.append(file)
                return
        jobs = ", ".join(str(each["job"]) for each in records)
        print(f"{self._folder} has no room, so the usage of job {jobs} is lost", file=sys.stderr)

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            print(trouble, file=sys.stderr)
        self._trouble = trouble
