"""Finds the users that a run would lock out, for preflight. Changes nothing."""

from __future__ import annotations

import pwd
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..host import attempt
from ..state.state_file import StateFile
from .accounts import Wanted, find
from .passwd import connecting_user, directory_uid, local_accounts
from .record import KEYS, UserRecord
from .site_users import dropped_users


def leaving_users(
    state_file: StateFile, users: Wanted, has_directory: bool, uids: Iterable[int]
) -> dict[int, str]:
    """Those of the uids that this run locks out, with their names."""
    accounts = local_accounts()
    loses_directory = _loses_directory(state_file, has_directory)
    dropped = {
        known.uid: name
        for name, known in dropped_users(UserRecord(state_file, accounts), users).items()
        if known.is_made and not known.unlocked
    }
    local = {account.uid for account in accounts.values()} | {int(user["uid"]) for user in users}
    leaving = {}
    for uid in set(uids):
        if uid in dropped and (loses_directory or directory_uid(dropped[uid]) != uid):
            leaving[uid] = dropped[uid]
        elif loses_directory and uid not in local and (listed := find(pwd.getpwuid, uid)):
            leaving[uid] = listed.pw_name
    return leaving


def user_problems(
    state_file: StateFile, users: Wanted, has_directory: bool, allows_no_users: bool
) -> Iterator[str]:
    accounts, admin = local_accounts(), connecting_user()
    loses_directory = _loses_directory(state_file, has_directory)
    # The accounts of Motley's own services come without a home.
    people = {user["name"]: user for user in users if "home" in user}
    if not (allows_no_users or has_directory or people.keys() - {admin}):
        known = UserRecord(state_file, accounts).users.values()
        if loses_directory or leaving_users(state_file, users, has_directory, (each.uid for each in known)):
            yield "no user would be left who can log in; if you mean that, give `--allow no-users`"
    if loses_directory and admin not in accounts:
        yield f"`ssh.user` {admin} comes from the directory, which would go; connect as a local account first"
    loses_keys = state_file.files.get(str(KEYS / admin)) == "users" and not people.get(admin, {}).get(
        "ssh_keys"
    )
    if loses_keys and not _has_own_keys(admin):
        yield f"`ssh.user` {admin} would lose its only SSH keys; keep them, or connect as another user first"


def _loses_directory(state_file: StateFile, has_directory: bool) -> bool:
    return not has_directory and "sssd" in state_file.files.values()


def _has_own_keys(name: str) -> bool:
    file = Path(pwd.getpwnam(name).pw_dir, ".ssh/authorized_keys")
    # As the user: root may not read a home on a share.
    return not attempt("runuser", "--user", name, "--", "test", "-s", str(file)).returncode
