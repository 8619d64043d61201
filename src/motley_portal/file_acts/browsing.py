"""Lists and searches folders. On Lustre a stat() asks several servers, so only what is shown gets one."""

from __future__ import annotations

import fnmatch
import itertools
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from motley_portal.file_acts.writing import why_read_only

MOST_ENTRIES = 1_000_000
MOST_FOLLOWED_LINKS = 200
MOST_FOUND = 200
SEARCH_SECONDS = 10.0
COUNT_SECONDS = 3.0


def listing(path: str, first: str, count: str, hidden: str) -> dict[str, Any]:
    """`count` entries from position `first`, or else the last page. Folders come first."""
    folders, links, others = [], [], []
    with os.scandir(path) as found:
        for entry in itertools.islice(found, MOST_ENTRIES):
            if not hidden and entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif entry.is_symlink():
                links.append(entry.name)
            else:
                others.append(entry.name)
        is_cut = next(found, None) is not None
    for name in links:
        is_folder = len(links) <= MOST_FOLLOWED_LINKS and os.path.isdir(f"{path}/{name}")
        (folders if is_folder else others).append(name)
    # Sorted twice, so that names that differ only in case keep their order from page to page.
    names = [name for part in (folders, others) for name in sorted(sorted(part), key=str.lower)]
    rows = int(count)
    start = min(int(first), max(0, len(names) - 1) // rows * rows)
    entries = [_row(path, name) for name in names[start : start + rows]]
    return {"entries": entries, "first": start, "total": len(names), "is_cut": is_cut}


def search(path: str, text: str, hidden: str) -> dict[str, Any]:
    """Finds the names that hold `text`, or match it as a shell pattern, in any case."""
    text = text.casefold()
    matches = re.compile(fnmatch.translate(text)).match
    walk, entries = _Walk(path, SEARCH_SECONDS, bool(hidden)), list[dict[str, Any]]()
    for entry in walk:
        if text in (name := entry.name.casefold()) or matches(name):
            if len(entries) == MOST_FOUND:
                walk.cut = "results"
                break
            entries.append(_row(path, os.path.relpath(entry.path, path)))
    entries.sort(key=lambda each: each["name"].lower().split("/"))
    return {"entries": entries, "cut": walk.cut, "unread": walk.unread}


def describe(path: str, counts: str = "") -> dict[str, Any]:
    """With `counts`, also what a folder holds."""
    facts = os.lstat(path)
    found: dict[str, Any] = {"kind": kind_of(facts), "size": facts.st_size, "read_only": why_read_only(path)}
    if found["kind"] == "link":
        found["target"] = os.readlink(path)
    if found["kind"] == "folder" and counts:
        walk, files, folders = _Walk(path, COUNT_SECONDS, True), 0, 0
        for entry in walk:
            is_folder = entry.is_dir(follow_symlinks=False)
            files, folders = files + (not is_folder), folders + is_folder
        found |= {"files": files, "folders": folders, "is_cut": bool(walk.cut or walk.unread)}
    return found


def kind_of(facts: os.stat_result) -> str:
    return {stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}.get(stat.S_IFMT(facts.st_mode), "file")


def _row(folder: str, name: str) -> dict[str, Any]:
    path = f"{folder}/{name}"
    row = {"name": name, "is_folder": False, "size": None, "changed": None, "target": None}
    try:
        facts = os.lstat(path)
        if stat.S_ISLNK(facts.st_mode):
            row["target"] = os.readlink(path)
            facts = os.stat(path)
    except OSError:
        # It is gone by now, a broken link, or in a folder that may be read and not entered.
        return row
    return row | {"is_folder": stat.S_ISDIR(facts.st_mode), "size": facts.st_size, "changed": facts.st_mtime}


class _Walk:
    """The entries below a folder, the nearest first, until the time is up. It follows no link."""

    def __init__(self, top: str, seconds: float, hidden: bool) -> None:
        self._top, self._deadline, self._hidden = top, time.monotonic() + seconds, hidden
        self.cut, self.unread = "", 0

    def __iter__(self) -> Iterator[os.DirEntry[str]]:
        waiting = deque([self._top])
        while waiting and not self._is_late():
            try:
                with os.scandir(folder := waiting.popleft()) as found:
                    for entry in found:
                        if self._is_late():
                            return
                        if self._hidden or not entry.name.startswith("."):
                            if entry.is_dir(follow_symlinks=False):
                                waiting.append(entry.path)
                            yield entry
            except OSError:
                if folder == self._top:
                    raise
                self.unread += 1

    def _is_late(self) -> bool:
        if time.monotonic() > self._deadline:
            self.cut = "time"
        return bool(self.cut)
