"""What each role wants on a host. What the state file has, and no role claims, is removed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..host import Run
from .files import dropped_files
from .own_services import forget_service, stop_services
from .state_file import StateFile, no_claims, unit_of_file


def claims_of(wanted: dict[str, Any]) -> dict[str, Any]:
    """Of a role's declared state."""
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


@dataclass(frozen=True)
class Dropped:
    """The services that no role wants any more, with how each rereads its files."""

    services: dict[str, dict[str, Any]]

    def stop(self, run: Run, state_file: StateFile, skip_exec_stop: Sequence[str]) -> None:
        """Before their files go."""
        stop_services(run, state_file, (name for name in self.services if name not in skip_exec_stop))

    def stop_rest(self, run: Run, state_file: StateFile, skip_exec_stop: Sequence[str]) -> None:
        """Once systemd has forgotten their unit files."""
        stop_services(run, state_file, (name for name in self.services if name in skip_exec_stop))

    def forget(self, run: Run, state_file: StateFile) -> None:
        for name, how in self.services.items():
            forget_service(run, state_file, name, how)


def claim(state_file: StateFile, role: str, claims: dict[str, Any] | None) -> Dropped:
    """In place of the role's earlier claims. With None, it leaves the host."""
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
    return Dropped({name: before["services"].get(name, {}) for name in names if name not in wanted})


def foresee(state_file: StateFile, claims: dict[str, dict[str, Any]]) -> None:
    """In check mode: records what the roles would have."""
    for role, each in claims.items():
        for name in claim(state_file, role, each).services:
            state_file.services.pop(name, None)
        for path in dropped_files(state_file, role, each["files"]):
            del state_file.files[path]
        state_file.files.update({path: role for path in each["files"] if path in state_file.files})
