"""A source archive, unpacked to be compiled."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..host import HostError, attempt, execute

LONGEST_BUILD_SECONDS = 4 * 3600
# After an error, each level of make adds its own lines.
SHOWN_LINES = 40


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    # Not /tmp, which may be in memory.
    with tempfile.TemporaryDirectory(prefix="motley-source-", dir="/var/tmp") as folder:
        # A level down, since packaging writes beside the source.
        (source := Path(folder, "source")).mkdir()
        execute("tar", "-xf", str(archive), "-C", str(source), "--strip-components=1", "--no-same-owner")
        yield source


def cores() -> int:
    return len(os.sched_getaffinity(0))


def compile_in(folder: Path, *command: str, **variables: str) -> str:
    """Runs a build command, and returns the end of its output."""
    # Jobs may be running here. Compilers and packagers report a failure on either stream.
    words = ("sh", "-c", 'exec "$@" 2>&1', "sh", "nice", "env", f"--chdir={folder}", *command)
    result = attempt(*words, timeout=LONGEST_BUILD_SECONDS, **variables)
    output = "\n".join((result.stdout + result.stderr).strip().splitlines()[-SHOWN_LINES:])
    if result.returncode:
        raise HostError(f"`{' '.join(command)}` failed:\n{output}")
    return output
