"""The job's private folder on the node, which holds the application's socket."""

from __future__ import annotations

import os
import stat
import tempfile
from pathlib import Path

# Not TMPDIR, as a socket's path must be short, and the same for each step.
PARENT = Path("/tmp")
SOCKET, GREETING_FILE, ACTIVE = "socket", "greeting", "active"


def _prefix() -> str:
    return f"motley-app-{os.environ['SLURM_JOB_ID']}-"


def make() -> Path:
    return Path(tempfile.mkdtemp(prefix=_prefix(), dir=PARENT))


def find() -> Path | None:
    """Anyone can make one of a like name."""
    for folder in PARENT.glob(f"{_prefix()}*"):
        try:
            facts = folder.lstat()
        except FileNotFoundError:
            continue
        if facts.st_uid == os.getuid() and stat.S_ISDIR(facts.st_mode) and (folder / SOCKET).exists():
            return folder
    return None
