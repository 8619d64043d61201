"""Points PAM and nsswitch.conf at sssd where no package does that, and undoes it."""

from __future__ import annotations

import pwd
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..host import HostError, Run, attempt, execute
from ..records import read_record, remove_record, replace_file, write_record
from ..state.selinux import relabel
from ..state.state_file import StateFile
from . import domain, pam_allow, pam_files, passwd
from .accounts import find
from .sessions import end_sessions, processes

PAM_FILES, NSSWITCH = ("pam.d/system-auth", "pam.d/password-auth"), "nsswitch.conf"
RECORD = "directory.json"
MEMORY_CACHE = Path("/var/lib/sss/mc")


def join_directory(run: Run, state_file: StateFile, profile: str) -> None:
    current, *features = selected = _selected()
    if current == profile or current.startswith("custom/"):
        return
    if current not in ("", "minimal", "local"):
        raise HostError(
            f"its users come through the profile {current}; change that, or leave the directory out"
        )
    # A profile would replace rules that authselect did not write, such as openEuler's pam_faillock.
    if not current or attempt("authselect", "check").returncode:
        _extend_own_files(run, state_file)
    elif run.change(f"select the profile {profile} of authselect"):
        _remember(state_file, profile=profile, replaced=selected)
        _select(profile, features)


def admit_only(run: Run, names: list[str]) -> None:
    """With no names, it takes its rules out."""
    for name in (name for name in pam_allow.SERVICES if (passwd.ETC / name).exists()):
        rules = partial(pam_allow.with_allow_rules, names=names, admits_root=name.endswith("su"))
        _edit(run, name, rules, "set who is admitted by")


def at_work() -> dict[int, str]:
    """The directory's users who have processes here, by uid."""
    local = {account.uid for account in passwd.local_accounts().values()}
    accounts = (
        find(pwd.getpwuid, uid) for uid in sorted({each.uid for each in processes().values()} - local)
    )
    return {e.pw_uid: e.pw_name for e in accounts if e and passwd.directory_uid(e.pw_name) == e.pw_uid}


def leave_directory(run: Run, state_file: StateFile) -> None:
    """Call it while sssd still runs, as only sssd knows the directory's users."""
    running = processes()
    for uid, name in at_work().items():
        end_sessions(run, name, uid, running)
    admit_only(run, [])
    domain.leave(run, state_file)
    if run.check_mode:
        run.rewritten.add(str(MEMORY_CACHE))
    else:
        # The name service would answer from these for minutes after sssd has stopped.
        for cache in MEMORY_CACHE.glob("*"):
            cache.unlink()
    if not (record := _recalled(state_file)):
        return
    current, *features = _selected()
    if current == record.get("profile"):
        old, *old_features = record["replaced"]
        if run.change(f"select the profile {old} of authselect"):
            _select(old, list(dict.fromkeys(old_features + features)))
    if "databases" in record:
        for name in PAM_FILES:
            _edit(run, name, pam_files.without_added_rules, "take sssd out of")
        without = partial(pam_files.without_nss_sss, databases=record["databases"])
        _edit(run, NSSWITCH, without, "take sssd out of")
    if not run.check_mode:
        remove_record(state_file.home / RECORD)


def _selected() -> list[str]:
    """The profile, empty for none, and then its features."""
    result = attempt("authselect", "current", "--raw")
    return ([] if result.returncode else result.stdout.split()) or [""]


def _select(profile: str, features: list[str]) -> None:
    known = execute("authselect", "list-features", profile).split()
    execute("authselect", "select", profile, *filter(known.__contains__, features))


def _extend_own_files(run: Run, state_file: StateFile) -> None:
    edits: dict[str, Callable[[str], str]] = {
        name: partial(pam_files.with_pam_sss, path=str(passwd.ETC / name)) for name in PAM_FILES
    }
    edits[NSSWITCH] = pam_files.with_nss_sss
    # So that no file is changed if one is refused.
    for name, change in edits.items():
        change((passwd.ETC / name).read_text())
    if not run.check_mode:
        lacking = pam_files.databases_without_sss((passwd.ETC / NSSWITCH).read_text())
        _remember(state_file, databases=sorted({*lacking, *_recalled(state_file).get("databases", ())}))
    for name, change in edits.items():
        _edit(run, name, change, "add sssd to")


def _edit(run: Run, name: str, change: Callable[[str], str], verb: str) -> None:
    file = (passwd.ETC / name).resolve()
    if (after := change(before := file.read_text())) == before:
        return
    run.add_diff(str(file), before, after)
    if run.change(f"{verb} {file}"):
        replace_file(file, after.encode(), partial(shutil.copymode, file))
        relabel([str(file)])


def _recalled(state_file: StateFile) -> dict[str, Any]:
    return read_record(state_file.home / RECORD)


def _remember(state_file: StateFile, **facts: object) -> None:
    write_record(state_file.home / RECORD, {**_recalled(state_file), **facts})
