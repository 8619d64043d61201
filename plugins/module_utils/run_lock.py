"""The lock that a run holds on a host, from the host's side."""

from __future__ import annotations

import fcntl
from pathlib import Path

from .host import HostError

LOCK = Path("/run/motley-run.lock")


def lock_holder() -> tuple[str, str]:
    """The id of the run that has the lock, and a description of it. Both are empty if none has."""
    try:
        with LOCK.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                run_id, _, who = file.read().strip().partition(" ")
                return run_id, who
    except FileNotFoundError:
        pass
    return "", ""


def require_own_host(run_id: str) -> None:
    """Fails if another run has locked this host, as a run does that cannot reach a controller."""
    holder, who = lock_holder()
    if holder and holder != run_id:
        raise HostError(f"{who} is changing this host; wait for that run")
