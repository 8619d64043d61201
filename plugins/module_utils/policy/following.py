"""Fills in the accounts that follow the directory's groups."""

from __future__ import annotations

import math
import pwd
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ..directory.groups import Answer
from ..host import attempt
from ..users.accounts import find
from .difference import Record
from .stored import Entities, Fields

ACCOUNT_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,62}")
# Slurm ends the jobs of a user who is taken out of an account, so a leaver with jobs only gets these limits.
# Both, as a QOS's limit of one kind takes the place of the association's.
CLOSED = {"grpsubmitjobs": "0", "maxsubmitjobs": "0"}
ALLOW_WORD = "empty-groups"


@dataclass
class Followed:
    database: Entities
    # The accounts whose members the directory decides.
    accounts: set[str] = field(default_factory=set)
    # What the admin should look at.
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def wanted_groups(follows: dict[str, Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and the patterns."""
    names = {group.lower() for groups in follows["groups"].values() for group in groups}
    return tuple(sorted(names)), tuple(each["pattern"] for each in follows["patterns"])


def groups_named_as_users(stated: Entities, live: Entities) -> list[str]:
    """With its @ forgotten, a group's members would all be taken out of the account."""
    new = [name.split("/") for name in stated["member"] if name not in live["member"]]
    unknown = {user for _, user in new if not find(pwd.getpwnam, user)}
    lines = attempt("getent", "--service=sss", "group", "--", *unknown).stdout if unknown else ""
    groups = {line.partition(":")[0].lower() for line in lines.splitlines()}
    return [
        f'policy.accounts.{account}.users: {user} is a group of the directory, not a user; write "@{user}"'
        for account, user in new
        if user in unknown and user.lower() in groups
    ]


def is_closed(fields: Fields) -> bool:
    return CLOSED.items() <= fields.items()


class Follower:
    """`answer` is None if the directory has failed. `staying` has the members that may not be removed yet.

    After `most_lookups` new members, the others are taken to be users without asking this host.
    """

    def __init__(
        self,
        table: dict[str, Any],
        live: Entities,
        record: Record,
        answer: Answer | None,
        staying: Collection[str],
        trusts_empty: bool = False,
        most_lookups: float = math.inf,
    ) -> None:
        self._follows, self._live, self._record, self._answer = table["follows"], live, record, answer
        self._staying, self._trusts_empty = staying, trusts_empty
        self._lookups_left = most_lookups
        self._result = Followed({kind: dict(entities) for kind, entities in table["database"].items()})
        self._present: dict[str, dict[str, Fields]] = {}
        for name, fields in live["member"].items():
            account, _, user = name.partition("/")
            self._present.setdefault(account, {})[user] = fields

    def follow(self) -> Followed:
        result, answer = self._result, self._answer
        for account, groups in self._follows["groups"].items():
            self._fill(account, groups)
            if answer:
                missing = (group for group in groups if group.lower() not in answer.members)
                result.errors += [
                    f'the directory has no group "{name}", which {account} follows' for name in missing
                ]
        declared = {*result.database["account"]}
        for name in sorted(
            {*(answer.members if answer else ()), *self._record.get("account", ())} - declared
        ):
            self._add_account(name)
        self._settle_users()
        if answer:
            unknown = self._follows["named"].keys() - result.database["account"].keys()
            result.errors += [
                f'{self._follows["named"][name]}: no account "{name}", as the directory has no such group'
                for name in sorted(unknown)
            ]
        return result

    def _add_account(self, name: str) -> None:
        database, is_listed = self._result.database, self._answer and name in self._answer.members
        entry = next((each for each in self._follows["patterns"] if fnmatchcase(name, each["pattern"])), None)
        if not entry or not (is_listed or name in self._live["account"]):
            return
        if not ACCOUNT_NAME.fullmatch(name) or name == "root":
            self._result.notes.append(f'the group "{name}" gets no account, as Slurm cannot take its name')
            return
        has_members = self._fill(name, {name: {}})
        if is_listed or has_members or not (self._answer and self._trusts_empty):
            database["account"][name] = entry["fields"]
            database["coordinator"] |= {f"{name}/{user}": {} for user in entry["coordinators"]}

    def _fill(self, account: str, groups: dict[str, Fields]) -> bool:
        """Returns whether the account has any member afterwards."""
        members, answer = self._result.database["member"], self._answer
        present = self._present.get(account, {})
        self._result.accounts.add(account)
        found: dict[str, Fields] = {}
        for group, fields in reversed(groups.items()):
            found |= dict.fromkeys(answer.members.get(group.lower(), ()) if answer else (), fields)
        found = {user: found[user] for user in sorted(found) if user in present or self._may_join(user)}
        gone = {
            user: was
            for user, was in present.items()
            if user not in found and f"{account}/{user}" not in members
        }
        is_doubted = self._is_doubted(
            account, groups, [user for user, was in gone.items() if not is_closed(was)]
        )
        for user, was in gone.items():
            ours = self._record.get("member", {}).get(f"{account}/{user}", ())
            kept = {key: was[key] for key in ours if key in was}
            if not answer or (is_doubted and user in answer.admitted):
                found[user] = kept
            elif f"{account}/{user}" in self._staying:
                found[user] = kept | CLOSED
        members |= {
            key: fields for user, fields in found.items() if (key := f"{account}/{user}") not in members
        }
        return bool(found)

    def _may_join(self, user: str) -> bool:
        """Slurm would have no uid for a user whom this host cannot look up."""
        self._lookups_left -= 1
        return self._lookups_left < 0 or _is_user(user)

    def _is_doubted(self, account: str, groups: Collection[str], gone: list[str]) -> bool:
        """A group that is gone, or that several people have left at once and for good, may be a mistake."""
        if not self._answer or self._trusts_empty:
            return False
        members, leavers = self._answer.members, len(self._answer.admitted.intersection(gone))
        for group in (group for group in groups if not members.get(group.lower())):
            is_there = group.lower() in members
            if leavers > is_there:
                what = "has no members" if is_there else "is not in the directory"
                hint = f"if that is right, run `motley apply --allow {ALLOW_WORD}`"
                self._result.notes.append(f"the group {group} {what}, so nobody leaves {account}; {hint}")
                return True
        return False

    def _settle_users(self) -> None:
        """Slurm knows only the users who are in an account, and none can submit with a closed default."""
        database, by_user = self._result.database, dict[str, dict[str, Fields]]()
        for name, fields in database["member"].items():
            account, _, user = name.partition("/")
            by_user.setdefault(user, {})[account] = fields
        known = by_user.keys() | {
            user
            for account, users in self._present.items()
            if account not in self._result.accounts
            for user in users
        }
        database["coordinator"] = {
            name: {} for name in database["coordinator"] if name.partition("/")[2] in known
        }
        database["user"] = {user: dict(fields) for user, fields in database["user"].items() if user in known}
        for user, accounts in by_user.items():
            stated = database["user"].get(user, {})
            usable = [name for name, fields in accounts.items() if not is_closed(fields)]
            if stated.get("defaultaccount") not in usable:
                stated.pop("defaultaccount", None)
            default = self._live["user"].get(user, {}).get("defaultaccount", "")
            if is_closed(accounts.get(default, {})) and usable and "defaultaccount" not in stated:
                database["user"][user] = stated | {"defaultaccount": usable[0]}


def _is_user(name: str) -> bool:
    return bool((found := find(pwd.getpwnam, name)) and found.pw_uid)
