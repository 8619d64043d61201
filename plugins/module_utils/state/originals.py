"""The copy of a file as it was before Motley.

Hosts that share a folder each keep a copy, and all but the first find Motley's own file there. They need not
know of each other: Motley's file is always newer than the one it replaces, so the oldest one is the original.
"""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..host import execute
from .state_file import StateFile

# A lock that lasts longer was left by a run that was killed.
LOCK_TRIES, LOCK_POLL_SECONDS = 1200, 0.05
# Some file systems keep only whole seconds.
TICK_NS = 10**9


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Locks a file against other hosts. mkdir is atomic even on a shared file system without locks."""
    lock = path.with_name(f".motley-lock-{path.name}"[:200])
    for _ in range(LOCK_TRIES):
        try:
            lock.mkdir()
        except FileExistsError:
            time.sleep(LOCK_POLL_SECONDS)
            continue
        except OSError:
            # Nothing can be changed in this folder either, and that error names the file.
            pass
        break
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def keep_original(state_file: StateFile, path: Path) -> None:
    """Saves a copy of the file. Call it before the file is changed."""
    original = state_file.original(str(path))
    is_first = str(path) not in state_file.files and not os.path.lexists(original)
    if os.path.lexists(path) and (is_first or _is_older(path, original)):
        set_aside(state_file, str(path))
        original.parent.mkdir(parents=True, exist_ok=True)
        draft = original.with_name(".motley-draft")
        _copy(path, draft)
        draft.replace(original)


def make_newer(draft: Path, replaced: Path) -> None:
    """Dates the draft after the file that it replaces, as the hosts' clocks may differ."""
    if os.path.lexists(replaced) and not _is_older(replaced, draft):
        os.utime(draft, ns=(replaced.lstat().st_mtime_ns + TICK_NS,) * 2)


def undoing(state_file: StateFile, path: Path) -> str:
    """How to undo Motley's change: restore, remove, or nothing if another host has undone it."""
    original = state_file.original(str(path))
    if not os.path.lexists(original):
        return "remove" if os.path.lexists(path) else ""
    if not os.path.lexists(path):
        return "" if str(path) in state_file.unchanged else "restore"
    # On a cluster that was taken over, the original is the cluster's key too.
    if str(path) in state_file.secrets and original.is_file() and original.read_bytes() == path.read_bytes():
        return "remove"
    return "" if _is_older(path, original) else "restore"


def restore(state_file: StateFile, path: Path) -> None:
    """The saved copy stays until the state file has forgotten the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, original = path.with_name(f".motley-{path.name}"[:200]), state_file.original(str(path))
    try:
        _copy(original, draft)
        draft.replace(path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        # The file is a mount point.
        path.write_bytes(original.read_bytes())
    finally:
        draft.unlink(missing_ok=True)


def set_aside(state_file: StateFile, path: str) -> None:
    """Moves a saved copy that will not be restored to set-aside/. That of a secret is deleted."""
    original, aside = state_file.original(path), state_file.home / "set-aside" / path.lstrip("/")
    if path in state_file.secrets:
        original.unlink(missing_ok=True)
    elif os.path.lexists(original):
        aside.parent.mkdir(parents=True, exist_ok=True)
        original.replace(aside)


def _is_older(file: Path, other: Path) -> bool:
    return os.path.lexists(other) and file.lstat().st_mtime_ns < other.lstat().st_mtime_ns


def _copy(source: Path, target: Path) -> None:
    execute("cp", "--archive", "--remove-destination", "--no-target-directory", str(source), str(target))
