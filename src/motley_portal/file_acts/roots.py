"""Keeps paths inside the folders that the user may browse."""

from __future__ import annotations

import errno
import os
from collections.abc import Sequence


def followed(path: str, roots: Sequence[str]) -> str:
    """What the path leads to, through any link."""
    return _inside(os.path.realpath(path), roots)


def named(path: str, roots: Sequence[str]) -> str:
    """The entry that the path names. If that is a link, the link itself."""
    return _inside(_entry(path), roots)


def removable(path: str, roots: Sequence[str]) -> str:
    """As `named`, for what may be renamed or deleted."""
    entry = _entry(path)
    for root in (*roots, os.path.expanduser("~")):
        if _holds(entry, os.path.realpath(root)) or _holds(entry, _entry(root)):
            raise OSError(errno.EACCES, "It is or holds one of your top folders, which stay as they are")
    return _inside(entry, roots)


def _entry(path: str) -> str:
    folder, name = os.path.split(path.rstrip("/") or "/")
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _inside(path: str, roots: Sequence[str]) -> str:
    if not any(_holds(os.path.realpath(root), path) for root in roots):
        raise OSError(errno.EACCES, "It is outside your folders")
    return path


def _holds(folder: str, path: str) -> bool:
    return os.path.commonpath([folder, path]) == folder
