"""What a new mount would hide."""

from __future__ import annotations

import filecmp
import os
import pwd
from pathlib import Path

SKELETON = Path("/etc/skel")


def first_hidden(folder: Path) -> str:
    """A file that somebody would miss, or a folder that cannot be read; empty if there is none.

    A fresh host has homes with nothing but the skeleton, and the dot files of Ansible's user, whose keys
    are tested once the share is mounted.
    """
    admin = pwd.getpwnam(os.environ.get("SUDO_USER", "root")).pw_dir
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append) if folder.is_dir() else ():
        if parent == admin:
            folders[:], files = ([name for name in each if name[0] != "."] for each in (folders, files))
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for file in (Path(parent, name) for name in sorted([*files, *links])):
            if not _is_from_skeleton(file, file.relative_to(folder).parts):
                return str(file)
    return str(closed[0].filename) if closed else ""


def _is_from_skeleton(file: Path, parts: tuple[str, ...]) -> bool:
    """Whether it is an unchanged copy from /etc/skel. Any folder above it may be the home."""
    for shipped in (SKELETON.joinpath(*parts[depth:]) for depth in range(len(parts))):
        if file.is_symlink():
            if shipped.is_symlink() and os.readlink(file) == os.readlink(shipped):
                return True
        elif shipped.is_file() and os.access(file, os.R_OK) and filecmp.cmp(file, shipped, shallow=False):
            return True
    return False
