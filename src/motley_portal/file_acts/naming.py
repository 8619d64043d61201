"""Makes, renames and deletes entries. A link is itself the entry: nothing here follows one."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator

from motley_portal.file_acts.browsing import kind_of
from motley_portal.file_acts.writing import move_to_free_name, require_free, require_writable

# nginx waits 60 s for an answer.
DELETE_SECONDS = 45.0


def make_folder(path: str) -> None:
    require_free(path)
    os.makedirs(path)


def rename(path: str, name: str, replaces: str = "") -> None:
    if name in ("", ".", "..") or "/" in name:
        raise OSError(errno.EINVAL, "Give a name without a slash")
    kind, new = kind_of(os.lstat(path)), f"{os.path.dirname(path)}/{name}"
    try:
        if os.path.lexists(new):
            _require_replaceable(path, kind, new)
        (os.replace if replaces else move_to_free_name)(path, new)
    except OSError as error:
        raise OSError(error.errno, f"It is not renamed. {name}: {error.strerror}") from None


def delete(path: str, kind: str = "") -> None:
    """With `kind`, only if it still is what the user was asked about."""
    if (found := kind_of(os.lstat(path))) != (kind or found):
        raise OSError(errno.ESTALE, f"It is a {found}, not a {kind}, so it is not deleted")
    if found != "folder":
        os.unlink(path)
        return
    # Else it would be emptied, and then stay.
    if not os.access(os.path.dirname(path), os.W_OK):
        raise OSError(errno.EACCES, "The folder that holds it is read-only")
    deadline, deleted, trouble = time.monotonic() + DELETE_SECONDS, 0, ""
    for folder, descriptor, name, is_folder in _deepest_first(path):
        if time.monotonic() > deadline:
            trouble = "That took all the time that a page has. Delete it again for the rest"
            break
        try:
            (os.rmdir if is_folder else os.unlink)(name, dir_fd=descriptor)
            deleted += 1
        except OSError as error:
            trouble = trouble or f"{os.path.relpath(f'{folder}/{name}', path)}: {error.strerror}"
    if trouble:
        raise OSError(errno.EIO, f"It is still there, and {deleted:,} of its entries are deleted. {trouble}")
    os.rmdir(path)


def _require_replaceable(path: str, kind: str, new: str) -> None:
    if os.path.isdir(new) or kind == "folder":
        raise OSError(errno.EINVAL, "It exists already, and a folder neither replaces nor is replaced")
    if os.path.exists(path) and os.path.exists(new) and os.path.samefile(path, new):
        raise OSError(errno.EINVAL, "It is another name of the same file")
    require_writable(new)


def _deepest_first(top: str) -> Iterator[tuple[str, int, str, bool]]:
    """By descriptors, so that a folder that becomes a link meanwhile leads nowhere else."""
    for folder, folders, files, descriptor in os.fwalk(top, topdown=False):
        for name in files:
            yield folder, descriptor, name, False
        # These include links to folders.
        for name in folders:
            yield folder, descriptor, name, not os.path.islink(f"{folder}/{name}")
