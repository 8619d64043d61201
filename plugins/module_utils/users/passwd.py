"""The host's own account files, apart from what a directory adds to them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..host import attempt

ETC = Path("/etc")
LOCAL_SOURCES = {"files", "compat", "systemd", "altfiles"}


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int
    home: str
    shell: str
    is_password_locked: bool
    has_password: bool
    # Days since 1970, or empty.
    changed_on: str
    expires_on: str


def _rows(file: str, width: int) -> dict[str, list[str]]:
    lines = (ETC / file).read_text(errors="surrogateescape").splitlines()
    return {row[0]: row for row in (line.split(":") for line in lines) if len(row) == width}


def local_accounts() -> dict[str, Account]:
    shadow, accounts = _rows("shadow", 9), {}
    for name, (_, _, uid, gid, _, home, shell) in _rows("passwd", 7).items():
        if uid.isdecimal() and gid.isdecimal():
            _, password, changed, *_, expires, _ = shadow.get(name, [""] * 9)
            state = (password.startswith("!"), bool(password.lstrip("!")))
            accounts[name] = Account(name, int(uid), int(gid), home, shell, *state, changed, expires)
    return accounts


def local_members() -> dict[str, set[str]]:
    return {name: set(row[3].split(",")) for name, row in _rows("group", 4).items()}


def directory_uid(name: str) -> int | None:
    """The uid that a directory has for the name, even while a local account hides it."""
    line = re.search(r"(?m)^passwd:([^#\n]*)", (ETC / "nsswitch.conf").read_text())
    for source in re.sub(r"\[.*?\]", " ", line[1]).split() if line else ():
        if source not in LOCAL_SOURCES:
            row = attempt("getent", "--service", source, "passwd", name).stdout.split(":")
            if row[0] == name:
                return int(row[2])
    return None


def connecting_user() -> str:
    """The site's `ssh.user`."""
    return os.environ.get("SUDO_USER") or "root"


def retired_name(name: str, uid: int) -> str:
    """For a locked account whose own name must stop resolving."""
    return f"{name[:20]}-{uid}"
