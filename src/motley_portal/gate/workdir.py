"""Runs as the user: workdir.py ACT WORDS. Gives a job a new working folder, with a copy of an old one.

It prints JSON. A period is FIRST-LAST, in seconds since 1970: what was created in it is a job's result.
"""

from __future__ import annotations

import ctypes
import itertools
import json
import os
import re
import shutil
import stat
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

MOST_FILES, MOST_GIB = 10_000, 1
PORTALS_OWN = ("portal-jobs", "portal-templates")
AT_FDCWD, AT_SYMLINK_NOFOLLOW, STATX_BTIME, BTIME_OFFSET = -100, 0x100, 0x800, 80
LIBC = ctypes.CDLL(None)


class TooLarge(Exception):
    pass


def created(path: str) -> float:
    """0 where the file system does not record it. Python's own stat cannot tell."""
    facts = ctypes.create_string_buffer(256)
    has_failed = LIBC.statx(AT_FDCWD, os.fsencode(path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, facts)
    if has_failed or not struct.unpack_from("I", facts)[0] & STATX_BTIME:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", facts, BTIME_OFFSET)
    return float(seconds + nanoseconds / 1e9)


def inputs(root: str, period: str, results: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each folder comes before what is in it. What is left out as a result is added to `results`."""
    first, last = map(float, period.split("-")) if period else (1, 0)
    folders, count, size = [""], 0, 0
    while folders:
        folder = folders.pop()
        for name, facts in _entries(root, folder):
            is_in_home = not folder and root == _home()
            if re.fullmatch(r"slurm-[\d_]+\.out", name) or (
                is_in_home and name.startswith((".", *PORTALS_OWN))
            ):
                continue
            if first <= created(os.path.join(root, path := os.path.join(folder, name))) <= last:
                results.append(path)
                continue
            if (count := count + 1) > MOST_FILES or (size := size + facts.st_size) > MOST_GIB << 30:
                raise TooLarge(
                    f"{root} is too large to copy: it has over {MOST_GIB} GiB or {MOST_FILES:,} files."
                )
            folders += [path] * stat.S_ISDIR(facts.st_mode)
            yield path, facts


def _entries(root: str, folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """A running job may delete anything at any moment. Only the root must be there."""
    with suppress(*[FileNotFoundError] * bool(folder)), os.scandir(os.path.join(root, folder)) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                yield entry.name, entry.stat(follow_symlinks=False)


def plan(old: str, started: str, ended: str, output: str) -> dict[str, Any]:
    """What a copy would leave out or share, and a name for it. Beside the old one, ../ stays right."""
    root, start = os.path.realpath(old), int(started)
    # Slurm's times are whole seconds, but it creates the output just before the script starts.
    first = born if start <= (born := created(output)) < start + 1 else start + 1
    period, results, links, problem = f"{first}-{int(ended) + 1}" if start else "", list[str](), [], ""
    unsure = []
    try:
        for path, facts in inputs(root, period, results):
            if born < start <= created(os.path.join(root, path)) < first:
                unsure.append(path)
            if stat.S_ISLNK(facts.st_mode) and os.path.isabs(_target(root, path)):
                links.append(path)
    except TooLarge as error:
        problem = str(error)
    except OSError as error:
        if not os.path.isdir(root):
            raise
        problem = f"{error.filename or root} cannot be copied: {error.strerror}."
    is_beside = root != _home() and os.access(os.path.dirname(old), os.W_OK)
    place = old if is_beside else os.path.join(os.environ["HOME"], PORTALS_OWN[0], os.path.basename(old))
    return {
        "new": unused(place),
        "period": period,
        "results": sorted(results),
        "unsure": sorted(unsure),
        "links": sorted(links),
        "problem": problem,
    }


def unused(folder: str) -> str:
    stem = re.sub(r"-again-\d+$", "", folder)
    return next(name for count in itertools.count(1) if not os.path.lexists(name := f"{stem}-again-{count}"))


def copy(old: str, new: str, period: str) -> None:
    root = os.path.realpath(old)
    entries = list(inputs(root, period, []))
    os.makedirs(os.path.dirname(new), exist_ok=True)
    os.mkdir(new, stat.S_IMODE(os.stat(root).st_mode) | stat.S_IRWXU)
    try:
        for path, facts in entries:
            to = os.path.join(new, path)
            if stat.S_ISDIR(facts.st_mode):
                os.mkdir(to, stat.S_IMODE(facts.st_mode) | stat.S_IRWXU)
            elif stat.S_ISLNK(facts.st_mode):
                os.symlink(_target(root, path), to)
            elif stat.S_ISREG(facts.st_mode):
                _copy_file(os.path.join(root, path), to)
    except OSError:
        shutil.rmtree(new)
        raise


def _copy_file(path: str, to: str) -> None:
    try:
        shutil.copy2(path, to)
    except FileNotFoundError:
        if os.path.lexists(path):
            raise


def make(folder: str) -> bool:
    """Whether it is new. One that cannot be made here may be on the nodes."""
    try:
        os.makedirs(folder)
    except OSError:
        return False
    return True


def changed(path: str) -> float:
    """A file that was moved here may be older than the one that it replaced, but not by its ctime."""
    return os.stat(path).st_ctime


def _target(root: str, link: str) -> str:
    """Relative where it is inside the folder, so that the link's copy leads into the copy."""
    real = os.path.realpath(path := os.path.join(root, link))
    return os.path.relpath(real, os.path.dirname(path)) if os.path.commonpath([root, real]) == root else real


def _home() -> str:
    return os.path.realpath(os.environ["HOME"])


ACTS: dict[str, Callable[..., Any]] = {
    "plan": plan,
    "unused": unused,
    "copy": copy,
    "make": make,
    "changed": changed,
}

if __name__ == "__main__":
    try:
        print(json.dumps(ACTS[sys.argv[1]](*sys.argv[2:])))
    except OSError as error:
        sys.exit(f"{error.filename or sys.argv[2]}: {error.strerror}.")
    except TooLarge as error:
        sys.exit(str(error))
