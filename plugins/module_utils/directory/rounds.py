"""`motley-members`: one round of keeping accounts, homes and sssd's cache in step with the directory."""

from __future__ import annotations

import os
import pwd
import sys
import time
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..host import HostError, Run, attempt, described
from ..policy import difference, sacctmgr
from ..policy.difference import Change
from ..policy.following import CLOSED, wanted_groups
from ..policy.plan import RECORD, TABLE, PolicyPlan, changing_policy, plan_database, recorded_policy
from ..records import read_record, write_record
from ..slurm.commands import Slurm
from ..state.state_file import HOME
from ..storage.mounts import live_mounts
from ..users.accounts import find, make_home
from .groups import Answer, query
from .ldap import SETTINGS

# The users who have a home, and those whom sssd has cached.
HOUSED, CACHED = HOME / "members-housed.json", HOME / "members-cached.json"
# `budget` reads it, to tell each group's manager.
MANAGERS = HOME / "group-managers.json"
# So that a first round over many users keeps no new member waiting.
SECONDS_A_DUTY = 20
MOST_FORGOTTEN = 100


def ours(plan: PolicyPlan) -> Iterator[Change]:
    """What follows from the directory. Whatever else differs from the site is left to `apply`."""
    for change in plan.changes:
        is_inside = change.name.partition("/")[0] in plan.wanted.accounts
        if change.kind == "user":
            default = plan.live["user"].get(change.name, {}).get("defaultaccount")
            is_inside = default in plan.wanted.accounts or not default
        if is_inside and change.verb == "set" and change.kind != "user":
            own = tuple(each for each in change.fields if each[0] in CLOSED and change.kind == "member")
            yield from [Change("set", "member", change.name, own)] * bool(own)
        elif is_inside and (change.verb != "remove" or change.kind == "member"):
            yield change


def keep_accounts(run: Run, slurm: Slurm) -> list[str]:
    """Returns what the admin should look at."""
    with changing_policy():
        if not (table := read_record(TABLE)):
            return []
        plan = plan_database(slurm, table | {"prune": False}, is_read_only=False, closes_first=True)
        changes, record = list(ours(plan)), recorded_policy()
        # Before the change, so that what a killed round has made is not taken for the admin's work.
        during = difference.recorded(plan.wanted.database, record)
        _save(during, record)
        complaints = sacctmgr.carry_out(slurm, changes, table["cluster"])
        run.changes += [batch.sentence() for batch in sacctmgr.batches(changes)]
        if not complaints:
            wanted = difference.recorded({"member": plan.wanted.database["member"]}, {})["member"]
            settled = {
                name: each
                for name, each in during["member"].items()
                if name in wanted or name.partition("/")[0] not in plan.wanted.accounts
            }
            # A limit that was lifted is no longer Motley's.
            reopened = {
                each.name: wanted[each.name]
                for each in changes
                if (each.verb, each.kind) == ("set", "member")
            }
            _save(during | {"member": settled | reopened}, during)
    users = {each.name.partition("/")[2] for each in changes if each.kind == "member"}
    # Jobs get their groups from the controller.
    for user in users if len(users) <= MOST_FORGOTTEN else ():
        attempt("sss_cache", "--user", user)
    return [*plan.unread, *plan.wanted.errors, *plan.wanted.notes, *complaints[:15]]


def _save(record: difference.Record, before: difference.Record) -> None:
    if record != before:
        write_record(RECORD, {"format": 1, "stated": record})


def _once_for_each(
    file: Path, users: set[str], serve: Callable[[pwd.struct_passwd], bool], purpose: str = ""
) -> None:
    """The file lists the users that have been served, for as long as the purpose stays the same."""
    record = read_record(file)
    before = {*record["users"]} if record.get("purpose") == purpose else set()
    done, deadline = before & users, time.monotonic() + SECONDS_A_DUTY
    try:
        for name in takewhile(lambda _: time.monotonic() < deadline, users - done):
            if (user := find(pwd.getpwnam, name)) and user.pw_uid and serve(user):
                done.add(name)
    finally:
        if done != before:
            write_record(file, {"purpose": purpose, "users": sorted(done)})


def make_homes(run: Run, users: set[str], homes: dict[str, str]) -> None:
    if homes["mount"] and homes["mount"] not in live_mounts():
        raise HostError(f"no home is made while {homes['mount']} is not mounted")

    def house(user: pwd.struct_passwd) -> bool:
        # The directory must not choose where root writes.
        if Path(homes["folder"]) not in (home := Path(os.path.normpath(user.pw_dir))).parents:
            return False
        if not os.path.lexists(place := Path(homes["place"], home.relative_to(homes["folder"]))):
            make_home(run, place, f"{user.pw_uid}:{user.pw_gid}")
        return True

    _once_for_each(HOUSED, users, house, purpose=homes["place"])


def fill_cache(users: set[str]) -> None:
    """While the directory is down, sssd knows only those whom it has looked up before."""
    _once_for_each(CACHED, users, lambda user: bool(os.getgrouplist(user.pw_name, user.pw_gid)))


def _groups(settings: dict[str, Any]) -> Answer:
    table = read_record(TABLE) if settings["keeps_accounts"] else {}
    # With the very arguments that the accounts use, the directory is asked once.
    if table:
        return query(*wanted_groups(table["follows"]))
    if settings["domain"]:
        return query((), ())
    return query(tuple(settings["groups"]), tuple(settings["patterns"]))


def one_round(run: Run, settings: dict[str, Any]) -> Iterator[str]:
    """Yields each problem. One duty's failure does not stop the next."""
    answer = _groups(settings)
    users = answer.admitted if settings["domain"] else set[str]().union(*answer.members.values())
    try:
        if settings["homes"]:
            make_homes(run, users, settings["homes"])
    except (HostError, OSError) as error:
        yield described(error)
    if settings["keeps_accounts"]:
        if read_record(MANAGERS) != answer.managers:
            write_record(MANAGERS, answer.managers)
        yield from keep_accounts(run, Slurm.of(settings))
    if settings["caches"]:
        fill_cache(users)


def main() -> int:
    os.umask(0o022)
    run, problems = Run(check_mode=False), list[str]()
    try:
        problems.extend(one_round(run, read_record(SETTINGS)))
    except (HostError, OSError) as error:
        problems.append(described(error))
    sys.stdout.writelines(f"{line}\n" for line in run.changes)
    sys.stderr.writelines(f"{line}\n" for line in problems)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
