"""Takes out of a host what its state file has and no role wants."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..host import Run, execute
from ..packages.own_packages import uninstall, unwanted_packages
from ..slurm.commands import JOBS, has_running_steps
from ..storage.mounts import live_mounts, release_mounts
from . import undo
from .claims import claim
from .files import dropped_files, ensure_files, forget_file
from .folders import release_folders
from .own_services import Dropped, note_services, stop_services
from .selinux import ensure_selinux, relabel, release_booleans
from .state_file import StateFile


def why_it_stays(host: undo.Host, removal: dict[str, Any], needed_by: str) -> str:
    if removal["waits_for_jobs"] and has_running_steps():
        return JOBS
    if removal["waits_for_jobs"] and needed_by:
        return f"{needed_by} may need it"
    return str(getattr(undo, removal["in_use"])(host)) if removal["in_use"] else ""


def take_out(run: Run, state_file: StateFile, removal: dict[str, Any]) -> Dropped:
    """The role stays in the state file until all is done, so the next run can finish the removal."""
    role = removal["name"]
    if removal["undo"]:
        getattr(undo, removal["undo"])(run, state_file)
    claims = state_file.roles[role]
    dropped = claim(state_file, role, None)
    state_file.roles[role] = claims
    note_services(state_file, dropped)
    for name in dropped if removal["stop_preexisting"] else ():
        state_file.found[name] = {"enabled": False, "active": False}
    stop_services(run, state_file, (name for name in dropped if name not in removal["skip_exec_stop"]))
    changed = ensure_files(run, state_file, role, [])
    ensure_selinux(run, state_file, role, {"booleans": [], "rules": []})
    if changed and not run.check_mode:
        relabel(changed)
        execute("systemctl", "daemon-reload")
    # systemd has forgotten their unit files, and so runs no ExecStop.
    stop_services(run, state_file, (name for name in dropped if name in removal["skip_exec_stop"]))
    if removal["undo_last"]:
        getattr(undo, removal["undo_last"])(run, state_file)
    patterns = removal["remove_folders"]
    matches = (each for pattern in patterns for each in sorted(Path("/").glob(pattern[1:])))
    # In /tmp, a user may have given a file or a link such a name.
    for folder in (each for each in matches if each.is_dir() and not each.is_symlink()):
        run.rewritten.update([str(folder)] if run.check_mode else ())
        if run.change(f"remove {folder}"):
            shutil.rmtree(folder)
    del state_file.roles[role]
    state_file.save()
    return dropped


def hand_over(run: Run, state_file: StateFile, role: str) -> None:
    """Forgets the role and changes nothing on the host: the site manages what it put there from now on."""
    for path in dropped_files(state_file, role, ()):
        forget_file(run, state_file, path)
    claims = state_file.roles.pop(role)
    for name in claims["services"].keys() - state_file.claimed("services"):
        state_file.services.pop(name, None)
        state_file.found.pop(name, None)
    for path in claims["directories"]:
        state_file.folders.pop(path, None)
    state_file.booleans.difference_update(claims["booleans"])
    for name, reason in list(state_file.installed.items()):
        if name in claims["packages"] or reason == role:
            del state_file.installed[name]
    state_file.save()


def release_the_rest(
    run: Run, state_file: StateFile, left_packages: Sequence[str], unmounted: set[str]
) -> None:
    """Removes unwanted packages, booleans and folders. They go last, as several roles may share them."""
    # A mount that has to stay needs its client and its boolean.
    is_mounted = bool(state_file.mounts.keys() - state_file.claimed("mounts"))
    if state_file.has_dropped_packages:
        names = unwanted_packages(state_file, left_packages)
        why = JOBS if names and has_running_steps() else "a dropped share is still mounted" * is_mounted
        if names and why:
            run.pending.append(f"uninstalling {' '.join(names)} waits, as {why}")
        else:
            if names:
                uninstall(run, state_file, names)
            state_file.has_dropped_packages = False
    if not is_mounted:
        release_booleans(run, state_file)
    release_folders(run, state_file, live_mounts(), unmounted if run.check_mode else ())
    state_file.save()


def release_alone(run: Run, state_file: StateFile, role: str) -> None:
    """No clean-up follows a role in another playbook. Format 1 does not say what the other roles need."""
    unmounted = release_mounts(run, state_file, role)
    if all(claims["origin"] != "format 1" for claims in state_file.roles.values()):
        release_the_rest(run, state_file, (), unmounted)
