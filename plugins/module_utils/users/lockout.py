"""Locks a local account out, lets it back in, or gives its name over to the directory.

Every PAM service refuses an expired account: sshd with any key, the portal, cron, at and systemd's user
manager. slurmctld and a portal session do not use PAM, and look for the uid in MARKS.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..host import Run, execute
from ..state.selinux import relabel
from ..state.services import unit_status
from .passwd import Account, retired_name
from .sessions import Process, end_sessions

MARKS = Path("/etc/motley/locked-out")
LINGERING = Path("/var/lib/systemd/linger")
NO_SHELL = "/usr/sbin/nologin"
# Some programs take day 0 for never.
EXPIRED = "1"


def state_of(account: Account) -> dict[str, Any]:
    """What `let_in` puts back."""
    return {
        "shell": account.shell,
        "expires_on": account.expires_on,
        "has_usable_password": account.has_password and not account.is_password_locked,
        "lingers": (LINGERING / account.name).exists(),
    }


def lock_out(run: Run, name: str, account: Account, running: dict[int, Process], hides_name: bool) -> None:
    mark = MARKS / str(account.uid)
    is_locked = (account.expires_on, account.shell, account.is_password_locked) == (EXPIRED, NO_SHELL, True)
    if not (is_locked and mark.exists()) and run.change(f"lock out user {name}"):
        execute("usermod", "--lock", "--expiredate", EXPIRED, "--shell", NO_SHELL, account.name)
        MARKS.mkdir(parents=True, exist_ok=True)
        mark.write_text(f"{name}\n")
        relabel([str(MARKS)], "-R")
    if not end_sessions(run, name, account.uid, running):
        return
    if (LINGERING / account.name).exists() and run.change(f"stop the lingering services of {name}"):
        execute("loginctl", "disable-linger", account.name)
    retired = retired_name(name, account.uid)
    if hides_name and account.name != retired and run.change(f"rename user {name} to {retired}"):
        execute("usermod", "--login", retired, name)


def let_in(run: Run, name: str, account: Account, before: dict[str, Any], restores_shell: bool) -> None:
    if not run.change(f"let user {name} in again"):
        return
    flags = ["--expiredate", before["expires_on"]]
    flags += ["--shell", before["shell"]] if restores_shell else []
    flags += ["--unlock"] if before["has_usable_password"] else []
    flags += ["--login", name] if account.name != name else []
    execute("usermod", *flags, account.name)
    if before["lingers"]:
        execute("loginctl", "enable-linger", name)
    _unmark(account, name)


def hand_over(run: Run, name: str, account: Account) -> None:
    """The directory has the same name and uid, so files, jobs and sessions keep their owner."""
    if run.change(f"hand user {name} over to the directory"):
        # --force: also while it has processes. Files go only with --remove.
        execute("userdel", "--force", account.name)
        _unmark(account, name)


def clear_marks(run: Run, locked: set[int]) -> None:
    """Removes the marks of accounts that an admin has deleted, whose uids may be reused."""
    for mark in sorted(MARKS.glob("*")):
        if not (mark.name.isdecimal() and int(mark.name) in locked) and run.change(f"remove {mark}"):
            mark.unlink()


def _unmark(account: Account, name: str) -> None:
    (MARKS / str(account.uid)).unlink(missing_ok=True)
    # A daemon that started while the user was renamed has no uid for their associations.
    for daemon in ("slurmdbd", "slurmctld") if account.name != name else ():
        if unit_status(daemon)["ActiveState"] == "active":
            execute("systemctl", "reload", daemon)
