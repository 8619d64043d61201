"""Which of the host's accounts may use the portal."""

from __future__ import annotations

import functools
import os
import pwd
import time
from pathlib import Path

from motley_portal.settings import settings

PASSWD, SHADOW = Path("/etc/passwd"), Path("/etc/shadow")
# The role `users` keeps a file here for each uid that it has locked out.
LOCKED_OUT = Path("/etc/motley/locked-out")
NO_SHELLS = ("nologin", "false")


def person(name: str) -> pwd.struct_passwd | None:
    try:
        account = pwd.getpwnam(name)
    except (KeyError, ValueError):
        return None
    is_person = account.pw_uid >= max(1, settings().least_uid)
    return account if is_person and not (LOCKED_OUT / str(account.pw_uid)).exists() else None


def exists(name: str) -> bool:
    try:
        return bool(pwd.getpwnam(name))
    except KeyError:
        return False


def is_locked(account: pwd.struct_passwd) -> bool:
    """By this host's own files. PAM's account check overlooks a locked password."""
    password, expires_on = _shadow(_version(SHADOW)).get(account.pw_name, ("", ""))
    return (
        # useradd writes only `!` or `!!` for an account that has no password yet.
        (password.startswith("!") and bool(password.lstrip("!")))
        or (expires_on.isdecimal() and 0 < int(expires_on) <= time.time() // 86400)
        or os.path.basename(account.pw_shell) in NO_SHELLS
    )


def version() -> object:
    """Changes when a local account does."""
    return [_version(each) for each in (PASSWD, SHADOW, LOCKED_OUT)]


def _version(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except FileNotFoundError:
        return ()
    return found.st_ino, found.st_mtime_ns, found.st_size


@functools.lru_cache(maxsize=1)
def _shadow(version: tuple[int, ...]) -> dict[str, tuple[str, str]]:
    lines = SHADOW.read_text(errors="surrogateescape").splitlines() if version else []
    return {row[0]: (row[1], row[7]) for row in (line.split(":") for line in lines) if len(row) == 9}
