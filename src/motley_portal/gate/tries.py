"""How often a sign-in may be tried. The count is not stored, as a typed name is often a password."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Callable

from motley_portal.errors import TooManyTries

TRY_SECONDS = 15 * 60
# A stranger elsewhere needs many more tries to lock a user out than the user has.
MOST_FOR_BOTH, MOST_FOR_ADDRESS, MOST_FOR_NAME = 5, 30, 100


class Tries:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now, self._lock = now, threading.Lock()
        self._tries: deque[tuple[float, str, str]] = deque()

    def count(self, name: str, address: str) -> None:
        """Called before the try is judged, so that parallel tries count too."""
        with self._lock:
            while self._tries and self._tries[0][0] < self._now() - TRY_SECONDS:
                self._tries.popleft()
            alike = Counter((each[1] == name, each[2] == address) for each in self._tries)
            both = alike[True, True]
            if (
                both >= MOST_FOR_BOTH
                or both + alike[False, True] >= MOST_FOR_ADDRESS
                or both + alike[True, False] >= MOST_FOR_NAME
            ):
                raise TooManyTries(f"Too many wrong tries. Wait {TRY_SECONDS // 60} minutes.")
            self._tries.append((self._now(), name, address))

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            self._tries = deque(each for each in self._tries if each[1:] != (name, address))
