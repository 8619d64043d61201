"""The kernel's inotify, for which a host's Python has no module."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Iterator
from pathlib import Path

CLOSED_AFTER_WRITING, DELETED, OVERFLOWED = 0x8, 0x200, 0x4000
# The watch, the event's kind, a cookie, and the length of the name that follows.
HEAD = struct.Struct("iIII")


class Inotify:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = _checked(self._libc.inotify_init1(os.O_CLOEXEC))

    def watch(self, folder: Path | str, kinds: int) -> int:
        return _checked(self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), kinds))

    def forget(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self._descriptor, watch)

    def wait(self) -> Iterator[tuple[int, int, str]]:
        """The watch, the kind and the file's name of each new event."""
        events, place = os.read(self._descriptor, 2**16), 0
        while place < len(events):
            watch, kind, _, length = HEAD.unpack_from(events, place)
            place += HEAD.size + length
            yield watch, kind, os.fsdecode(events[place - length : place].rstrip(b"\0"))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"inotify: {os.strerror(ctypes.get_errno())}")
    return result
