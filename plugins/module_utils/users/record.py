"""What a host remembers of the site's users: which accounts Motley made, and what it did to them."""

from __future__ import annotations

import copy
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..host import attempt
from ..records import read_record, write_record
from ..state.state_file import StateFile
from .passwd import Account, retired_name

KEYS = Path("/etc/ssh/motley-keys")
DAY = 86_400


@dataclass
class Known:
    uid: int
    is_made: bool
    # While the site sets the user's primary group: the group to restore afterwards.
    own_group: str = ""
    # While the account is locked out: its settings from before.
    unlocked: dict[str, Any] | None = None


class UserRecord:
    def __init__(self, state_file: StateFile, accounts: dict[str, Account]) -> None:
        self._file = state_file.home / "accounts.json"
        self._saved = read_record(self._file, is_sound=_is_sound)
        stored = copy.deepcopy(self._saved) or _first_record(state_file, accounts)
        # An account that an admin has deleted is forgotten.
        self.users = {
            name: Known(**each)
            for name, each in stored["users"].items()
            if account_of(name, each["uid"], accounts)
        }
        # By group: the members that Motley put there.
        self.members = {group: set(names) for group, names in stored["members"].items()}
        # Accounts that an older Motley, which kept no record, may have made. Declaring one claims it.
        self.unclaimed: dict[str, int] = stored["unclaimed"]

    def is_unsaved(self) -> bool:
        return self._stored() != self._saved

    def save(self) -> None:
        if (stored := self._stored()) != self._saved:
            write_record(self._file, stored)
            self._saved = stored

    def _stored(self) -> dict[str, Any]:
        return {
            "format": 1,
            "users": {name: asdict(each) for name, each in self.users.items()},
            "members": {group: sorted(names) for group, names in self.members.items() if names},
            "unclaimed": dict(self.unclaimed),
        }


def _is_sound(stored: dict[str, Any]) -> bool:
    return all(isinstance(stored.get(key), dict) for key in ("users", "members", "unclaimed"))


def account_of(name: str, uid: int, accounts: dict[str, Account]) -> Account | None:
    found = (accounts.get(each) for each in (name, retired_name(name, uid)))
    return next((account for account in found if account and account.uid == uid), None)


def _first_record(state_file: StateFile, accounts: dict[str, Account]) -> dict[str, Any]:
    """Migrates from an older Motley, by when it first ran on the host and which users it gave keys."""
    unclaimed = _made_since(_birth(str(state_file.home)), accounts) if state_file.is_inherited else {}
    keyed = [name for name in unclaimed if state_file.files.get(str(KEYS / name)) == "users"]
    users = {name: {"uid": unclaimed.pop(name), "is_made": True} for name in keyed}
    return {"users": users, "members": {}, "unclaimed": unclaimed}


def _made_since(arrival: float, accounts: dict[str, Account]) -> dict[str, int]:
    """The accounts, except those that a password's date, the journal or a local home shows to be older."""
    query = ("--identifier=useradd", "_UID=0", f"--until=@{arrival:.6f}", "--output=cat", "--no-pager")
    logged = set(re.findall(r"new user: name=([^,]+),", attempt("journalctl", *query).stdout))
    return {
        name: account.uid
        for name, account in accounts.items()
        if account.uid
        and name not in logged
        and not (account.changed_on.isdecimal() and 0 < int(account.changed_on) < arrival // DAY)
        and not 0 < _local_birth(account.home) < arrival
    }


def _local_birth(path: str) -> float:
    """A home on another file system may be older than the host itself."""
    is_local = os.path.isdir(path) and attempt("stat", "--format=%m", "--", path).stdout == "/\n"
    return _birth(path) if is_local else 0


def _birth(path: str) -> float:
    """The creation time; 0 where the file system does not record it."""
    return float(attempt("stat", "--format=%.6W", "--", path).stdout or 0)
