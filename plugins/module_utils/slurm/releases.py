"""Slurm's releases, written as 24.11, and which of them can take over from which."""

from __future__ import annotations

import re
from pathlib import Path

from ..state.state_file import HOME

# The release that the host last ran, which its programs no longer show once they are replaced.
RECORD = Path("/etc/motley/slurm-release")
# The checksum of the archive that its packages were compiled from.
ARCHIVE_RECORD = HOME / "slurm-archive"
NINE_MONTHLY = ("19.05", "20.02", "20.11", "21.08", "22.05", "23.02", "23.11")
RELEASES = (*NINE_MONTHLY, *(f"{year}.{month}" for year in range(24, 100) for month in ("05", "11")))
# From this release on, Slurm reads the state of three earlier releases; before it, of two.
WIDER_WINDOW = "24.11"


def recorded() -> str:
    """The release that the host last ran. Empty if none is recorded."""
    found = re.match(r"\d\d\.\d\d", RECORD.read_text(errors="replace") if RECORD.exists() else "")
    return found[0] if found else ""


def recorded_archive() -> str:
    """Empty for packages that Motley did not compile."""
    return ARCHIVE_RECORD.read_text() if ARCHIVE_RECORD.exists() else ""


def record_archive(sha256: str) -> None:
    ARCHIVE_RECORD.parent.mkdir(mode=0o700, exist_ok=True)
    ARCHIVE_RECORD.write_text(sha256)


def stops_between(old: str, new: str) -> list[str]:
    """The releases that an upgrade must pass through."""
    earlier = [release for release in RELEASES if release < new]
    oldest = min(earlier[-3 if new >= WIDER_WINDOW else -2 :], default=old)
    return [] if old >= oldest else [*stops_between(old, oldest), oldest]
