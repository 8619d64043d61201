"""Caches Slurm's answers, so that a hundred viewers cause no more queries than one."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Generic, TypeVar

from motley_portal.errors import Refused, Unavailable

T = TypeVar("T")
# Slurm's commands keep trying a dead controller for far longer.
LEAST_PATIENCE, MOST_PATIENCE = 1.5, 10.0
DOWN = "Slurm is not answering. Jobs that are running carry on."


class Shared(Generic[T]):
    def __init__(
        self, fetch: Callable[[], T], seconds: float, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._fetch, self._seconds, self._now = fetch, seconds, now
        self._changed = threading.Condition()
        self._kept: list[T] = []
        self._has_failed = False
        # When the last finished query began, when the running one began, and when Slurm was last changed.
        self._queried = -math.inf
        self._querying: float | None = None
        self._invalidated = -math.inf
        self._patience = LEAST_PATIENCE

    def get(self) -> T:
        """Returns the cached value. One that has just expired is returned while the next is fetched."""
        with self._changed:
            came = self._now()
            needed = max(self._invalidated, came - 2 * self._seconds)
            while True:
                if self._querying is None and self._queried < max(needed, came - self._seconds):
                    self._querying = self._now()
                    threading.Thread(target=self._refresh, args=[self._querying], daemon=True).start()
                left = math.inf if self._querying is None else self._querying + self._patience - self._now()
                if left <= 0 or (self._has_failed and self._queried >= needed and self._querying is None):
                    raise Unavailable(DOWN)
                if self._queried >= needed and not self._has_failed:
                    return self._kept[0]
                self._changed.wait(left)

    def latest(self, default: T) -> T:
        """Like `get`, but returns the last value or the default while Slurm is down."""
        try:
            return self.get()
        except Unavailable:
            return next(iter(self._kept), default)

    def invalidate(self) -> None:
        with self._changed:
            self._invalidated = self._now()

    def _refresh(self, started: float) -> None:
        fetched: list[T] = []
        try:
            fetched.append(self._fetch())
        except (Refused, OSError):
            pass
        finally:
            with self._changed:
                self._kept, self._has_failed = fetched or self._kept, not fetched
                self._queried, self._querying = started, None
                if fetched:
                    self._patience = min(max(LEAST_PATIENCE, 3 * (self._now() - started)), MOST_PATIENCE)
                self._changed.notify_all()


class ByJob(Generic[T]):
    """Keeps the answers about single jobs. A key starts with the job's number. A failure is not kept."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now, self._lock = now, threading.Lock()
        # Each with the time when it expires.
        self._kept: dict[tuple[str, ...], tuple[float, Future[T]]] = {}

    def get(self, key: tuple[str, ...], fetch: Callable[[], T], seconds: float) -> T:
        now, mine = self._now(), Future[T]()
        with self._lock:
            self._kept = {
                each: (end, answer)
                for each, (end, answer) in self._kept.items()
                if not answer.done() or (now < end and not answer.exception())
            }
            _, answer = self._kept.setdefault(key, (now + seconds, mine))
        if answer is mine:
            try:
                mine.set_result(fetch())
            except BaseException as error:
                mine.set_exception(error)
        return answer.result()

    def forget(self, numbers: Collection[str]) -> None:
        """Also forgets a query that is under way, as it may have missed the change."""
        with self._lock:
            self._kept = {key: kept for key, kept in self._kept.items() if key[0] not in numbers}
