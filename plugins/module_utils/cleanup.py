"""Takes out of a host what its ledger has and no role wants."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import undo
from .claims import Dropped, claim
from .files import dropped_files, ensure_files, forget_file
from .folders import release_folders
from .host import Run, execute
from .ledger import Ledger
from .mounts import live_mounts, release_mounts
from .own_packages import uninstall, unwanted_packages
from .own_services import note_services
from .selinux import ensure_selinux, relabel, release_booleans
from .slurm import JOBS, has_running_steps


def why_it_stays(host: undo.Host, removal: dict[str, Any], needed_by: str) -> str:
    if removal["waits_for_jobs"] and has_running_steps():
        return JOBS
    if removal["waits_for_jobs"] and needed_by:
        return f"{needed_by} may need it"
    return str(getattr(undo, removal["in_use"])(host)) if removal["in_use"] else ""


def take_out(run: Run, ledger: Ledger, removal: dict[str, Any]) -> Dropped:
    """The role stays in the ledger until all is done, so the next run ends what this one could not."""
    role = removal["name"]
    if removal["undo"]:
        getattr(undo, removal["undo"])(run, ledger)
    claims = ledger.roles[role]
    dropped = claim(ledger, role, None)
    ledger.roles[role] = claims
    note_services(ledger, dropped.services)
    for name in dropped.services if removal["always_stops"] else ():
        ledger.found[name] = {"enabled": False, "active": False}
    dropped.stop(run, ledger, removal["skip_exec_stop"])
    changed = ensure_files(run, ledger, role, [])
    ensure_selinux(run, ledger, role, {"booleans": [], "rules": []})
    if changed and not run.check_mode:
        relabel(changed)
        execute("systemctl", "daemon-reload")
    dropped.stop_rest(run, ledger, removal["skip_exec_stop"])
    for folder in (each for pattern in removal["discards"] for each in sorted(Path("/").glob(pattern[1:]))):
        run.rewritten.update([str(folder)] if run.check_mode else ())
        if run.change(f"remove {folder}"):
            shutil.rmtree(folder)
    del ledger.roles[role]
    ledger.save()
    return dropped


def hand_over(run: Run, ledger: Ledger, role: str) -> None:
    """All stays as it is, and is the site's from now on."""
    for path in dropped_files(ledger, role, ()):
        forget_file(run, ledger, path)
    claims = ledger.roles.pop(role)
    for name in claims["services"].keys() - ledger.claimed("services"):
        ledger.services.pop(name, None)
        ledger.found.pop(name, None)
    for path in claims["directories"]:
        ledger.folders.pop(path, None)
    ledger.booleans.difference_update(claims["booleans"])
    for name in [
        name for name, reason in ledger.installed.items() if name in claims["packages"] or reason == role
    ]:
        del ledger.installed[name]
    ledger.save()


def release_the_rest(run: Run, ledger: Ledger, left_packages: Sequence[str], unmounted: set[str]) -> None:
    """What several roles may want, and so goes last."""
    # A mount that has to stay needs its client and its boolean.
    is_mounted = bool(ledger.mounts.keys() - ledger.claimed("mounts"))
    if ledger.has_dropped_packages:
        names = unwanted_packages(ledger, left_packages)
        why = JOBS if names and has_running_steps() else "a dropped share is still mounted" * is_mounted
        if names and why:
            run.pending.append(f"uninstalling {' '.join(names)} waits, as {why}")
        else:
            if names:
                uninstall(run, ledger, names)
            ledger.has_dropped_packages = False
    if not is_mounted:
        release_booleans(run, ledger)
    release_folders(run, ledger, live_mounts(), unmounted if run.check_mode else ())
    ledger.save()


def release_alone(run: Run, ledger: Ledger, role: str) -> None:
    """No clean-up follows a role in another playbook. Format 1 does not say what the other roles need."""
    unmounted = release_mounts(run, ledger, role)
    if all(claims["origin"] != "format 1" for claims in ledger.roles.values()):
        release_the_rest(run, ledger, (), unmounted)
