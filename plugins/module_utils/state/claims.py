"""What each role wants on a host. What the state file has, and no role claims, is removed."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .files import dropped_files
from .own_services import Dropped
from .state_file import StateFile, no_claims, unit_of_file


def claims_of(wanted: dict[str, Any]) -> dict[str, Any]:
    """The parts of a role's declared state that the state file records."""
    return {
        "origin": wanted["origin"],
        "packages": sorted({*wanted["packages"], *wanted["from_another_release"]["packages"]}),
        "files": sorted(file["path"] for file in wanted["files"]),
        "directories": sorted(each["path"] for each in wanted["directories"]),
        "booleans": sorted(wanted["selinux"]["booleans"]),
        "mounts": sorted(mount["service"]["name"] for mount in wanted["mounts"]),
        "services": {
            each["name"]: {"restart_on": each["restart_on"], "reload": each["reload"]}
            for each in wanted["services"]
        },
    }


def own_units(paths: Collection[str]) -> list[str]:
    """The services that these files define."""
    return [unit for unit in map(unit_of_file, paths) if unit and not unit.endswith(".mount")]


def claim(state_file: StateFile, role: str, claims: dict[str, Any] | None) -> Dropped:
    """Replaces the role's claims, or with None removes them. Returns the services that no role now wants."""
    before = state_file.roles.pop(role, no_claims())
    if claims:
        state_file.roles[role] = claims
    state_file.has_dropped_packages |= not claims or not set(before["packages"]) <= set(claims["packages"])
    files = set(dropped_files(state_file, role, ())) - state_file.claimed("files")
    # Timers first, or one could start its service again.
    names = sorted(
        {*before["services"], *own_units(files)}, key=lambda name: (not name.endswith(".timer"), name)
    )
    wanted = state_file.claimed("services")
    return {name: before["services"].get(name, {}) for name in names if name not in wanted}


def foresee(state_file: StateFile, claims: dict[str, dict[str, Any]]) -> None:
    """In check mode: records the claims that the roles would have made in a real run."""
    for role, each in claims.items():
        for name in claim(state_file, role, each):
            state_file.services.pop(name, None)
        for path in dropped_files(state_file, role, each["files"]):
            del state_file.files[path]
        state_file.files.update({path: role for path in each["files"] if path in state_file.files})
