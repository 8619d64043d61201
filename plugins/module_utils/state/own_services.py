"""Returns a service that no role wants any more to the state that it had before Motley."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..host import Run, attempt, execute
from .services import file_digest, unit_status
from .state_file import UNIT_SUFFIXES, UNITS, StateFile

# Never stopped, whatever the state file says: under socket activation it looks as if Motley started it.
SSH_UNITS = ("ssh", "sshd")
RUNNING = ("active", "activating", "reloading")
# The services that no role wants any more, each with how it rereads its files.
Dropped = dict[str, dict[str, Any]]


def note_services(state_file: StateFile, names: Iterable[str]) -> None:
    """Records whether each is enabled and active. Call it before anything is installed or started."""
    for name in (name for name in names if name not in state_file.found and not _is_template(name)):
        if name in state_file.services or _unit_file(name) in state_file.files:
            state_file.found[name] = _deduced(state_file, name)
        else:
            status = unit_status(name)
            is_enabled = status["UnitFileState"] in ("enabled", "generated")
            state_file.found[name] = {"enabled": is_enabled, "active": status["ActiveState"] in RUNNING}


def _deduced(state_file: StateFile, name: str) -> dict[str, bool]:
    """Format 1 did not record this. A unit was there before if its link is older than Motley's folder."""
    unit = _unit_file(name)
    links = [link.lstat().st_mtime for link in Path(UNITS).glob("*.wants/*") if link.name == Path(unit).name]
    born = attempt("stat", "--format=%W", str(state_file.home)).stdout.strip()
    if links and born.isdigit() and int(born):
        was_there = min(links) < int(born)
    else:
        was_there = unit not in state_file.files or os.path.lexists(state_file.original(unit))
    return {"enabled": was_there, "active": was_there}


def was_there(state_file: StateFile, name: str) -> bool:
    note_services(state_file, [name])
    return name in SSH_UNITS or name not in state_file.found or any(state_file.found[name].values())


def stop_services(run: Run, state_file: StateFile, names: Iterable[str]) -> None:
    """Stops and disables the services, as far as Motley started and enabled them."""
    # All are queried first, as one may stop with another that it requires.
    for name, status in {name: unit_status(name) for name in names if not _is_template(name)}.items():
        stays = was_there(state_file, name)
        if name in SSH_UNITS or name not in state_file.found:
            continue
        state_file.save()
        is_ours = status["UnitFileState"] == "enabled" and not state_file.found[name]["enabled"]
        if is_ours and run.change(f"disable {name}"):
            execute("systemctl", "disable", "--", name)
        if not stays and status["ActiveState"] in RUNNING and run.change(f"stop {name}"):
            execute("systemctl", "stop", "--", name)
        if not stays and not run.check_mode:
            attempt("systemctl", "reset-failed", "--", name)


def forget_services(run: Run, state_file: StateFile, dropped: Dropped) -> None:
    """Takes them out of the state file. One that keeps running rereads the files that were restored."""
    for name, how in dropped.items():
        read = state_file.services.get(name, {}).get("read", {})
        stale = {path for path in read if path in run.rewritten or file_digest(path) != read[path]}
        if stale and was_there(state_file, name) and unit_status(name)["ActiveState"] == "active":
            if stale.intersection(how.get("restart_on", ())):
                if run.change(f"restart {name}"):
                    execute("systemctl", "restart", "--", name)
            elif run.change(f"reload {name}"):
                execute(*(how.get("reload") or ["systemctl", "reload-or-restart", "--", name]))
        state_file.services.pop(name, None)
        state_file.found.pop(name, None)
        state_file.save()


def _is_template(name: str) -> bool:
    """It has no state, and systemctl refuses its name. A service's name comes without its suffix."""
    return "@." in name or name.endswith("@")


def _unit_file(name: str) -> str:
    return f"{UNITS}/{name}" if name.endswith(UNIT_SUFFIXES) else f"{UNITS}/{name}.service"
