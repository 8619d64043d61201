"""Local users and groups. An existing id is never changed: files would lose their owner."""

from __future__ import annotations

import grp
import os
import pwd
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from ..host import HostError, Run, execute
from ..state.selinux import relabel
from .passwd import connecting_user, retired_name

Key = TypeVar("Key")
Found = TypeVar("Found")
Wanted = list[dict[str, Any]]
FLAGS = {"group": "-g", "comment": "-c", "shell": "-s", "home": "-d"}


def find(lookup: Callable[[Key], Found], key: Key) -> Found | None:
    try:
        return lookup(key)
    except KeyError:
        return None


def id_clashes(users: Wanted, groups: Wanted) -> list[str]:
    clashes = []
    kinds: list[tuple[str, str, Wanted, Any, Any]] = [
        ("user", "uid", users, pwd.getpwnam, pwd.getpwuid),
        ("group", "gid", groups, grp.getgrnam, grp.getgrgid),
    ]
    for kind, label, entries, by_name, by_id in kinds:
        for entry in entries:
            name, number = entry["name"], int(entry[label])
            named, numbered = find(by_name, name), find(by_id, number)
            if entry.get("keep_existing"):
                continue
            if named and named[2] != number:
                clashes.append(f"{kind} {name} has {label} {named[2]}, and the site says {number}")
            elif not named and numbered and numbered[0] != retired_name(name, number):
                clashes.append(f"{label} {number} belongs to {numbered[0]}, and the site gives it to {name}")
    return clashes


def ensure_accounts(run: Run, users: Wanted, groups: Wanted) -> None:
    if clashes := id_clashes(users, groups):
        raise HostError("; ".join(clashes))
    for group in groups:
        if not find(grp.getgrnam, group["name"]) and run.change(f"add group {group['name']}"):
            number = ["--system"] if find(grp.getgrgid, group["gid"]) else ["--gid", str(group["gid"])]
            execute("groupadd", *number, group["name"])
    for user in users:
        _ensure_user(run, user)
        if user["make_home_at"] and not os.path.lexists(user["make_home_at"]):
            make_home(run, Path(user["make_home_at"]), f"{user['name']}:{user['group']}")
    for group in groups:
        _ensure_members(run, group["name"], users)


def _ensure_user(run: Run, user: dict[str, Any]) -> None:
    name = user["name"]
    # In check mode, a user who is to be unlocked still has the retired name.
    found = find(pwd.getpwnam, name) or find(pwd.getpwnam, retired_name(name, user["uid"]))
    if not found:
        if run.change(f"add user {name}"):
            number = ["--system"] if find(pwd.getpwuid, user["uid"]) else ["--uid", str(user["uid"])]
            execute("useradd", "--no-create-home", "--no-log-init", *number, *_flags(user, FLAGS), name)
        return
    group = find(grp.getgrgid, found.pw_gid)
    present = dict(zip(FLAGS, (group and group.gr_name, found.pw_gecos, found.pw_shell, found.pw_dir)))
    stale = [
        field for field in FLAGS if field not in user["only_at_creation"] and user[field] != present[field]
    ]
    if stale and run.change(f"update user {name}"):
        execute("usermod", *_flags(user, stale), name)


def _flags(user: dict[str, Any], fields: Iterable[str]) -> list[str]:
    return [word for field in fields for word in (FLAGS[field], user[field])]


def make_home(run: Run, home: Path, owner: str) -> None:
    if not run.change(f"make {home}"):
        return
    # Built under another name, so that an interrupted run leaves no home that root owns.
    draft = home.with_name(f".motley-{home.name}")
    try:
        shutil.copytree("/etc/skel", draft, symlinks=True, dirs_exist_ok=True)
        execute("chown", "-R", "-h", owner, str(draft))
        draft.chmod(0o700)
        draft.rename(home)
        relabel([str(home)], "-R")
    except PermissionError:
        hint = "make it on the file server, or set `users.create_homes: false`"
        raise HostError(f"root may not make {home}; {hint}") from None


def _ensure_members(run: Run, group_name: str, users: Wanted) -> None:
    """Members that the site does not declare are left alone."""
    group = find(grp.getgrnam, group_name)
    members = set(group.gr_mem if group else ())
    for user in users:
        # Ansible's user is taken out of no group: it may be the one that gives it sudo.
        is_kept = user["name"] in members and user["name"] == connecting_user()
        belongs = is_kept or group_name in user["groups"]
        if belongs != (user["name"] in members):
            verb, place = ("add", "to") if belongs else ("delete", "from")
            if run.change(f"{verb} {user['name']} {place} group {group_name}"):
                execute("gpasswd", f"--{verb}", user["name"], group_name)
