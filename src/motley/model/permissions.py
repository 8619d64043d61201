"""File modes: a host's copy of a site file is never more readable than the original."""

import os
import stat
from pathlib import Path


def is_private(source: Path) -> bool:
    return os.path.isfile(source) and not source.stat().st_mode & stat.S_IROTH


def no_wider_than(source: Path, mode: str) -> str:
    """`mode`, without the rights of those who cannot read the source."""
    present = source.stat().st_mode if os.path.isfile(source) else 0o644
    allowed = 0o700 | (0o070 if present & stat.S_IRGRP else 0) | (0o007 if present & stat.S_IROTH else 0)
    return f"{int(mode, 8) & allowed:04o}"
