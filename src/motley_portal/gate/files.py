"""Runs as the user: files.py ROOTS ACT PATH [WORDS]. ROOTS is a JSON list of the folders that it stays in.

It prints a line of JSON, and then any bytes of the file. It exits with 1 if the act is refused.
"""

from __future__ import annotations

import errno
import json
import os
import signal
import stat
import sys
from collections.abc import Callable, Sequence
from typing import Any

if __name__ == "__main__":
    # Python runs this isolated, without the package on its path.
    sys.path.append(os.path.normpath(f"{__file__}/../../.."))

from motley_portal.file_acts import browsing, naming, writing
from motley_portal.file_acts.roots import followed, named, removable

STATUSES = {errno.ENOENT: 404, errno.ENOTDIR: 404, errno.EACCES: 403, errno.EPERM: 403, errno.EEXIST: 409}

# For each act: how its path is resolved, and what it does.
Acts = dict[str, tuple[Callable[[str, Sequence[str]], str], Callable[..., Any]]]


def report(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def read(path: str, offset: str = "0", most: str = "") -> None:
    """Prints the bytes after `offset`. With `most`, only that many at the end."""
    # Opening a pipe would wait for a writer.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG((facts := os.fstat(descriptor)).st_mode):
        raise OSError(errno.EINVAL, "It is not a plain file")
    end = facts.st_size
    start = max(int(offset) if int(offset) <= end else 0, end - int(most) if most else 0)
    report(start=start, size=end)
    try:
        while start < end and (block := os.pread(descriptor, min(2**18, end - start), start)):
            start += sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()
    except OSError:
        # A report would now pass for the file's bytes. The reader sees that some are missing.
        os._exit(1)


READS: Acts = {
    "read": (followed, read),
    "list": (followed, browsing.listing),
    "search": (followed, browsing.search),
    "describe": (removable, browsing.describe),
}
CHANGES: Acts = {
    "create": (named, writing.create),
    "replace": (followed, writing.replace),
    "make folder": (named, naming.make_folder),
    "rename": (removable, naming.rename),
    "delete": (removable, naming.delete),
}


def is_change(words: Sequence[str]) -> bool:
    """Whether a run with these arguments belongs in the gate's log."""
    return len(words) > 1 and words[1] in CHANGES


def main(roots: str, act: str, path: str, *words: str) -> int:
    # Unwinding removes a draft.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    resolve, do = (READS | CHANGES)[act]
    try:
        facts = do(resolve(path, json.loads(roots)), *words)
        if do is not read:
            report(**facts or {})
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        report(status=STATUSES.get(error.errno or 0, 400), message=f"{path}: {error.strerror}.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
