"""The host's package manager. It upgrades or removes nothing unless it is told which."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from ..host import HostError, Run
from ..systems import uses_rpm
from . import apt, dnf
from .dependencies import Package


class Manager(Protocol):
    def installed_versions(self) -> dict[str, str]:
        """A name that a package only provides has an empty version."""

    def offered_versions(self, name: str) -> list[str]:
        """The newest first."""

    def at_version(self, name: str, version: str) -> str: ...

    def name_of(self, file: str) -> str: ...

    def install(
        self, *packages: str, hold_daemons: bool = True, may_remove: bool = True, replaces: bool = False
    ) -> None:
        """With `replaces`, also over a newer version or the same one. They may be files."""

    def download(self, *packages: str) -> None: ...

    def remove(self, *names: str) -> None: ...

    def dependencies(self, with_files_of: Collection[str] = ()) -> dict[str, Package]:
        """Of all that are installed. Where a file can be depended on, these provide theirs."""

    def asked_for(self, names: set[str]) -> set[str]:
        """Those that are marked as wanted for their own sake."""

    def uninstall(self, *names: str) -> None:
        """Exactly these or none, and never their settings and data."""

    def may_autoremove(self, names: set[str]) -> list[str]: ...

    def keep(self, *names: str) -> None: ...

    def write_index(self, folder: Path) -> None:
        """Makes a folder of packages a source."""

    def forget_lists(self) -> None: ...


def manager() -> Manager:
    if uses_rpm():
        return dnf
    return apt


def installed_versions() -> dict[str, str]:
    return manager().installed_versions()


def ensure_packages(run: Run, wanted: list[str], hold_daemons: bool = True) -> bool:
    """Whether any was missing."""
    present = installed_versions() if wanted else {}
    missing = [name for name in wanted if name not in present]
    if missing and run.change(f"install {' '.join(missing)}"):
        manager().install(*missing, hold_daemons=hold_daemons)
    return bool(missing)


def newest_of(name: str, series: str) -> str:
    """What to install for the newest version of a series, like 25.11."""
    if found := next(
        (each for each in manager().offered_versions(name) if each.startswith(f"{series}.")), ""
    ):
        return manager().at_version(name, found)
    manager().forget_lists()
    raise HostError(f"no source offers {name} {series}; add one to `repositories.extra`")
