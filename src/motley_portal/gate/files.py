"""Runs as the user: files.py ROOTS ACT PATH [WORDS]. ROOTS is a JSON list of the folders that it stays in.

It prints a line of JSON, and then any bytes of the file.
"""

from __future__ import annotations

import errno
import itertools
import json
import os
import shutil
import stat
import sys
from collections.abc import Callable

MOST_ENTRIES = 5000
STATUSES = {errno.ENOENT: 404, errno.ENOTDIR: 404, errno.EACCES: 403, errno.EPERM: 403}


def report(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def listing(path: str) -> None:
    entries = []
    with os.scandir(path) as found:
        for entry in itertools.islice(found, MOST_ENTRIES):
            facts = entry.stat(follow_symlinks=False)
            is_folder, size, changed = os.path.isdir(entry.path), facts.st_size, facts.st_mtime
            entries.append({"name": entry.name, "is_folder": is_folder, "size": size, "changed": changed})
        report(entries=entries, is_cut=next(found, None) is not None)


def read(path: str, offset: str = "0", most: str = "") -> None:
    """Prints the bytes after `offset`. With `most`, only that many at the end."""
    # Opening a pipe would wait for a writer.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG((facts := os.fstat(descriptor)).st_mode):
        raise OSError(errno.EINVAL, "It is not a plain file")
    end = facts.st_size
    start = max(int(offset) if int(offset) <= end else 0, end - int(most) if most else 0)
    report(start=start, size=end)
    while start < end and (block := os.pread(descriptor, min(2**18, end - start), start)):
        start += sys.stdout.buffer.write(block)
    sys.stdout.buffer.flush()


def write(path: str, mode: str = "new") -> None:
    if mode == "new" and os.path.lexists(path):
        raise OSError(errno.EEXIST, "It exists already")
    draft = f"{os.path.dirname(path)}/.upload-{os.urandom(8).hex()}"
    try:
        with open(draft, "xb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        if os.path.exists(path):
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
    report()


def make_folder(path: str) -> None:
    os.makedirs(path)
    report()


def remove_folder(path: str) -> None:
    shutil.rmtree(path)
    report()


def main(roots: str, act: str, path: str, *words: str) -> None:
    real = os.path.realpath(path)
    try:
        inside = (os.path.realpath(root) for root in json.loads(roots))
        if not any(os.path.commonpath([root, real]) == root for root in inside):
            raise OSError(errno.EACCES, "It is outside your folders")
        ACTS[act](real, *words)
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        report(status=STATUSES.get(error.errno or 0, 400), message=f"{path}: {error.strerror}.")


ACTS: dict[str, Callable[..., None]] = {
    "list": listing,
    "read": read,
    "write": write,
    "make folder": make_folder,
    "remove folder": remove_folder,
}

if __name__ == "__main__":
    main(*sys.argv[1:])
