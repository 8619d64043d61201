"""Stores standard input, a plain file, as a file of the user's: all of it or none."""

from __future__ import annotations

import errno
import os
import pwd
import signal
import stat
from contextlib import suppress

BLOCK = 2**20
ACLS = ("system.posix_acl_access", "system.nfs4_acl")


def create(path: str) -> None:
    require_free(path)
    draft = _draft_beside(path)
    try:
        with open(draft, "xb") as file:
            _copy(file.fileno(), 0, _length())
        move_to_free_name(draft, path)
    finally:
        _discard(draft)


def replace(path: str, digest: str = "") -> None:
    """Changes only the content. With a SHA-256 `digest`, only if the file still has that content."""
    if not os.path.lexists(path):
        if digest:
            raise OSError(errno.ESTALE, "It was renamed or deleted after you opened it")
        create(path)
        return
    if not stat.S_ISREG((facts := os.stat(path)).st_mode):
        raise OSError(errno.EINVAL, "It is not a plain file, so it is not replaced")
    require_writable(path)
    # A new file would be another owner's, or be parted from its other names.
    if facts.st_uid != os.getuid() or facts.st_nlink > 1 or not _swap(path, facts, digest):
        _overwrite(path, digest)


def why_read_only(path: str) -> str:
    """Empty if it is not. The kernel is asked, so ACLs count."""
    if os.access(path, os.W_OK) or not os.path.exists(path):
        return ""
    if (uid := os.stat(path).st_uid) == os.getuid():
        return "It is read-only"
    with suppress(KeyError):
        return f"It belongs to {pwd.getpwuid(uid).pw_name} and is read-only for you"
    return "It is read-only for you"


def require_writable(path: str) -> None:
    """The kernel would let a rename replace it all the same."""
    if reason := why_read_only(path):
        raise OSError(errno.EACCES, f"{reason}, so it is not replaced")


def require_free(path: str) -> None:
    if os.path.lexists(path):
        raise OSError(errno.EEXIST, "It exists already")


def move_to_free_name(old: str, new: str) -> None:
    """link() never replaces anything, on NFS too. Where it does not serve, a look must do, as for `mv -n`."""
    if os.lstat(old).st_uid == os.getuid():
        try:
            os.link(old, new, follow_symlinks=False)
        except OSError:
            pass
        else:
            os.unlink(old)
            return
    require_free(new)
    os.rename(old, new)


def _swap(path: str, facts: os.stat_result, digest: str) -> bool:
    """Puts a new file in its place. Returns False where no new file could have the same access."""
    draft = _draft_beside(path)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            _copy_access(path, facts, file.fileno())
            _copy(file.fileno(), 0, _length())
            os.fsync(file.fileno())
        _require_unchanged(path, digest)
        os.replace(draft, path)
    except PermissionError:
        return False
    finally:
        _discard(draft)
    return True


def _copy_access(path: str, facts: os.stat_result, draft: int) -> None:
    if os.fstat(draft).st_gid != facts.st_gid:
        os.fchown(draft, -1, facts.st_gid)
    # It may have got one from its folder.
    if ACLS[0] in _attributes(draft):
        os.removexattr(draft, ACLS[0])
    for name in _attributes(path):
        if name.startswith("user."):
            os.setxattr(draft, name, os.getxattr(path, name))
    os.fchmod(draft, stat.S_IMODE(facts.st_mode))
    for name in set(ACLS).intersection(_attributes(path)):
        os.setxattr(draft, name, os.getxattr(path, name))


def _attributes(file: str | int) -> list[str]:
    try:
        return os.listxattr(file)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return []
        raise


def _overwrite(path: str, digest: str) -> None:
    """Grows the file first, so that a full disk shows before any of the old content is gone."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _require_unchanged(path, digest)
    with open(os.open(path, os.O_WRONLY), "wb") as file:
        target, new = file.fileno(), _length()
        old = os.fstat(target).st_size
        try:
            _copy(target, old, new)
            os.fsync(target)
        except OSError:
            os.ftruncate(target, old)
            raise
        try:
            _copy(target, 0, min(old, new))
            os.ftruncate(target, new)
            os.fsync(target)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}. It is partly written, so store it again") from None


def _require_unchanged(path: str, digest: str) -> None:
    if not digest:
        return
    # Loading OpenSSL would slow every other act.
    import hashlib

    found = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(BLOCK):
            found.update(block)
    if found.hexdigest() != digest:
        raise OSError(errno.ESTALE, "It has changed since you opened it")


def _length() -> int:
    if not stat.S_ISREG((facts := os.fstat(0)).st_mode):
        raise OSError(errno.EINVAL, "Its content did not arrive")
    return facts.st_size


def _copy(target: int, start: int, end: int) -> None:
    while start < end:
        if not (block := os.pread(0, min(BLOCK, end - start), start)):
            raise OSError(errno.EIO, "Its content did not arrive")
        start += os.pwrite(target, block, start)


def _draft_beside(path: str) -> str:
    return f"{os.path.dirname(path)}/.upload-{os.urandom(8).hex()}"


def _discard(draft: str) -> None:
    if os.path.lexists(draft):
        os.unlink(draft)
