"""Folders. One that Motley made goes when it is empty and no longer wanted; what users put there stays."""

from __future__ import annotations

import grp
import os
import pwd
import shutil
import stat
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..host import HostError, Run
from ..users.accounts import find
from .state_file import StateFile


def note_folders(state_file: StateFile, directories: list[dict[str, Any]]) -> None:
    """Records the owner and mode of each existing folder that Motley is about to take over."""
    known = state_file.claimed("directories") | state_file.folders.keys()
    for wanted in (each for each in directories if each["path"] not in known and not each["keep_existing"]):
        if (path := Path(wanted["path"])).is_dir() and not has_attributes(path, wanted):
            state_file.folders[str(path)] = _attributes(path)


def ensure_directory(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> None:
    path = Path(wanted["path"])
    if path.is_dir() and (wanted["keep_existing"] or has_attributes(path, wanted)):
        return
    if run.change(f"{'set owner and mode of' if path.is_dir() else 'make'} {path}"):
        make_folder(state_file, path)
        set_attributes(path, wanted)


def make_folder(state_file: StateFile, path: Path) -> None:
    missing = [each for each in (path, *path.parents) if not os.path.lexists(each)]
    path.mkdir(parents=True, exist_ok=True)
    state_file.folders.update({str(each): [] for each in missing})


def release_folders(
    run: Run, state_file: StateFile, mounted: Collection[str], unmounted: Collection[str]
) -> None:
    """In check mode, one that this run has `unmounted` is still mounted, and is taken to be empty."""
    used = {
        *state_file.files,
        *state_file.claimed("directories"),
        *(each["path"] for each in state_file.mounts.values()),
    }
    wanted = used | {str(parent) for path in used for parent in Path(path).parents}
    gone = {path for path in run.rewritten if not os.path.lexists(state_file.original(path))}
    for name in sorted(state_file.folders, reverse=True):
        path, before = Path(name), state_file.folders[name]
        if name in (used if before else wanted):
            continue
        # In check mode, a folder that has gone with its role is still there.
        is_there = path.is_dir() and gone.isdisjoint(map(str, (path, *path.parents)))
        if (name in mounted and name not in unmounted) or not is_there or path.is_symlink():
            pass
        elif before:
            if _attributes(path) != before and run.change(f"set owner and mode of {path}"):
                os.chown(path, before[0], before[1])
                path.chmod(before[2])
        elif name in mounted or (os.access(path, os.R_OK) and gone.issuperset(map(str, path.iterdir()))):
            gone.add(name)
            if run.change(f"remove the empty folder {path}"):
                path.rmdir()
        del state_file.folders[name]


def has_attributes(path: Path, wanted: dict[str, Any]) -> bool:
    owner, group = find(pwd.getpwnam, wanted["owner"]), find(grp.getgrnam, wanted["group"])
    return _attributes(path) == [owner and owner.pw_uid, group and group.gr_gid, int(wanted["mode"], 8)]


def set_attributes(path: Path, wanted: dict[str, Any]) -> None:
    try:
        shutil.chown(path, wanted["owner"], wanted["group"])
    except LookupError as error:
        raise HostError(f"{wanted['path']}: {error}") from None
    path.chmod(int(wanted["mode"], 8))


def _attributes(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)]
