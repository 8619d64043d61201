"""The role `users`: those whom the site declares can log in, and those whom it has dropped cannot."""

from __future__ import annotations

import pwd

from ..host import HostError, Run, execute
from ..state.state_file import StateFile
from .accounts import Wanted, ensure_accounts, find, id_clashes
from .directory import MEMORY_CACHE
from .lockout import EXPIRED, clear_marks, hand_over, let_in, lock_out, state_of
from .passwd import Account, connecting_user, directory_uid, local_accounts, local_members
from .record import Known, UserRecord, account_of
from .sessions import processes

# A token names its user and cannot be withdrawn, so a host that checks tokens must not know the name.
TOKEN_KEYS = {"/etc/motley/slurmctld-jwt.key", "/etc/motley/slurmdbd-jwt.key"}


def ensure_site_users(run: Run, state_file: StateFile, users: Wanted, groups: Wanted) -> bool:
    """Returns whether there is something to record, even if nothing changes."""
    if clashes := id_clashes(users, groups):
        raise HostError("; ".join(clashes))
    accounts = local_accounts()
    record = UserRecord(state_file, accounts)
    dropped = dropped_users(record, users)
    _note_declared(record, users, accounts)
    for name, known in dropped.items():
        if known.is_made and not known.unlocked and (account := account_of(name, known.uid, accounts)):
            known.unlocked = state_of(account)
    # Saved before any change, so that an interrupted run loses nothing.
    _save(run, record)
    clear_marks(run, {known.uid for known in record.users.values() if known.unlocked})
    _leave_groups(run, record, users, groups)
    _shut_out(run, state_file, record, dropped, accounts)
    for user in users:
        entry, account = record.users.get(user["name"]), account_of(user["name"], user["uid"], accounts)
        if entry and entry.unlocked and account:
            let_in(run, user["name"], account, entry.unlocked, "shell" in user["only_at_creation"])
            entry.unlocked = None
            _save(run, record)
    ensure_accounts(run, users, groups)
    # In check mode, the directory that is being left still resolves the users who become local.
    for user in users if str(MEMORY_CACHE) in run.rewritten else ():
        if user["name"] not in record.users:
            run.change(f"add user {user['name']}")
    _leave_primary_groups(run, record, users)
    _save(run, record)
    return record.is_unsaved() or bool(dropped and _awaits_directory(run))


def take_out_users(run: Run, state_file: StateFile) -> None:
    ensure_site_users(run, state_file, [], [])


def dropped_users(record: UserRecord, users: Wanted) -> dict[str, Known]:
    staying = {"root", connecting_user(), *(user["name"] for user in users)}
    return {name: known for name, known in record.users.items() if name not in staying}


def _awaits_directory(run: Run) -> bool:
    """In check mode, sssd lacks its new settings, so the directory's users are not known yet."""
    return "/etc/sssd/sssd.conf" in run.rewritten and str(MEMORY_CACHE) not in run.rewritten


def _save(run: Run, record: UserRecord) -> None:
    if not run.check_mode:
        record.save()


def _note_declared(record: UserRecord, users: Wanted, accounts: dict[str, Account]) -> None:
    members = local_members()
    for user in users:
        name, account = user["name"], accounts.get(user["name"])
        is_directorys = name not in record.users and not account and find(pwd.getpwnam, name) is not None
        if name not in record.users and not is_directorys:
            is_made = not account or record.unclaimed.pop(name, None) == account.uid
            record.users[name] = Known(user["uid"], is_made)
        known = record.users.get(name)
        if known and not known.own_group and "group" not in user["only_at_creation"]:
            known.own_group = str(account.gid) if account and not known.is_made else name
        for group in user["groups"]:
            if (known and known.is_made) or name not in members.get(group, ()):
                record.members.setdefault(group, set()).add(name)


def _leave_groups(run: Run, record: UserRecord, users: Wanted, groups: Wanted) -> None:
    wanted, present = {user["name"]: user["groups"] for user in users}, local_members()
    declared = {group["name"] for group in groups}
    for group, names in record.members.items():
        for name in sorted(names - {connecting_user()}):
            if group in wanted.get(name, ()):
                continue
            names.remove(name)
            # `ensure_accounts` sees to a declared user in a declared group.
            is_left = name in present.get(group, ()) and not (name in wanted and group in declared)
            if is_left and run.change(f"delete {name} from group {group}"):
                execute("gpasswd", "--delete", name, group)


def _leave_primary_groups(run: Run, record: UserRecord, users: Wanted) -> None:
    """Restores a primary group that the site no longer sets. A locked account keeps its group."""
    stating = {user["name"] for user in users if "group" not in user["only_at_creation"]}
    for name, known in list(record.users.items()):
        if known.unlocked or name in stating or name == connecting_user():
            continue
        if known.own_group and run.change(f"give {name} their own primary group back"):
            execute("usermod", "--gid", known.own_group, name)
        known.own_group = ""
    for name, known in dropped_users(record, users).items():
        if not known.is_made:
            del record.users[name]


def _shut_out(
    run: Run,
    state_file: StateFile,
    record: UserRecord,
    dropped: dict[str, Known],
    accounts: dict[str, Account],
) -> None:
    running = processes() if dropped else {}
    for name, known in dropped.items():
        if not known.is_made or not (account := account_of(name, known.uid, accounts)):
            continue
        if (listed := directory_uid(name)) == known.uid:
            hand_over(run, name, account)
            del record.users[name]
        elif listed is None and _awaits_directory(run) and account.expires_on != EXPIRED:
            run.change(f"lock out user {name}, unless the directory has them")
        else:
            # Under another uid, the directory's user needs the name, and the old files need their owner.
            hides_name = listed is not None or not TOKEN_KEYS.isdisjoint(state_file.files)
            lock_out(run, name, account, running, hides_name)
