"""Keeps a file system that hangs from taking all of the web process's threads."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from motley_portal.errors import Unavailable
from motley_portal.settings import settings

# A browser has six requests under way at most.
MOST_FOR_USER = 8
_waiting, _lock = Counter[str](), threading.Lock()


@contextmanager
def waiting_for_storage(user: str) -> Iterator[None]:
    """A wait has no deadline, as each one given up would leave a process that cannot be killed."""
    with _lock:
        if _waiting[user] >= MOST_FOR_USER or 2 * sum(_waiting.values()) >= settings().threads:
            raise Unavailable("The file system is not answering. Try again later.")
        _waiting[user] += 1
    try:
        yield
    finally:
        with _lock:
            _waiting[user] -= 1
