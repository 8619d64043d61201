"""The interface to apt and dnf. It upgrades or removes only the packages that it is given."""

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
        """Takes names or files. With `replaces`, it also downgrades or reinstalls."""

    def download(self, *packages: str) -> None: ...

    def remove(self, *names: str) -> None: ...

    def dependencies(self, with_files_of: Collection[str] = ()) -> dict[str, Package]:
        """All installed packages. Under rpm, those in `with_files_of` also provide their files."""

    def manually_installed(self, names: set[str]) -> set[str]:
        """Those of the packages that are not marked as mere dependencies."""

    def uninstall(self, *names: str) -> None:
        """Removes exactly these packages or none, and never their settings and data."""

    def write_index(self, folder: Path) -> None:
        """Turns a folder of packages into a repository."""

    def forget_lists(self) -> None: ...

    def updates(self) -> dict[str, str]:
        """The newer version that the sources offer now, by package."""

    def update(self, hold_daemons: bool) -> None:
        """Removes no package."""


def manager() -> Manager:
    if uses_rpm():
        return dnf
    return apt


def installed_versions() -> dict[str, str]:
    return manager().installed_versions()


def ensure_packages(run: Run, wanted: list[str], hold_daemons: bool = True) -> bool:
    """Returns whether any package was missing."""
    present = installed_versions() if wanted else {}
    missing = [name for name in wanted if name not in present]
    if missing and run.change(f"install {' '.join(missing)}"):
        manager().install(*missing, hold_daemons=hold_daemons)
    return bool(missing)


def require_offered(names: list[str], hint: str) -> None:
    """`hint` ends the message. The package lists are dropped, so that the next run fetches them again."""
    if unknown := [name for name in names if not manager().offered_versions(name)]:
        manager().forget_lists()
        raise HostError(f"no source offers {' '.join(unknown)}{hint}")


def newest_of(name: str, series: str) -> str:
    """What to install for the newest version of a series, like 25.11."""
    for version in manager().offered_versions(name):
        if version.startswith(f"{series}."):
            return manager().at_version(name, version)
    manager().forget_lists()
    raise HostError(f"no source offers {name} {series}; add one to `repositories.extra`")
