"""Waiting for a condition."""

import time
from collections.abc import Callable

from motley.model.errors import Failure


def is_met_within(condition: Callable[[], object], seconds: float, pause: float = 0.25) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    if not is_met_within(condition, seconds):
        raise Failure(f"waited {seconds:.0f} s in vain for {what}")
