"""Tracks the packages that Motley installed on a host. Only these are ever uninstalled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..host import Run
from ..state.state_file import StateFile
from .dependencies import Package, removable
from .manager import installed_versions, manager

NAMED, NEEDED = "named", "needed"
KERNELS = ("linux-image-*", "linux-modules-*", "kernel", "kernel-core", "kernel-modules*", "kernel-64k*")
PACKAGED_UNITS = ("usr/lib/systemd/system/*.*", "lib/systemd/system/*.*", "etc/init.d/*")
Ensure = Callable[[Run, dict[str, Any]], Any]


@contextmanager
def recording(run: Run, state_file: StateFile, named: Collection[str], hold_daemons: bool) -> Iterator[None]:
    """Records in the state file the packages that get installed inside this block."""
    if run.check_mode or not named or set(named) <= installed_versions().keys():
        yield
        return
    before, units = manager().dependencies(), _packaged_units()
    try:
        yield
    finally:
        state_file.installed.update({name: NAMED if name in named else NEEDED for name in _new_since(before)})
        # The package enabled these units. A later role must not think that the site did.
        for unit in _packaged_units() - units if hold_daemons else ():
            state_file.found.setdefault(unit, {"enabled": False, "active": False})
        state_file.save()


def installs_for(role: str) -> Callable[[Ensure], Ensure]:
    """Decorates an `ensure` that installs packages itself. They are removed with this role."""

    def decorate(ensure: Ensure) -> Ensure:
        @functools.wraps(ensure)
        def recorded(run: Run, params: dict[str, Any]) -> Any:
            if run.check_mode:
                return ensure(run, params)
            before = manager().dependencies()
            try:
                return ensure(run, params)
            finally:
                if run.changes and (new := _new_since(before)):
                    state_file = StateFile(read_only=False)
                    state_file.installed.update(dict.fromkeys(new, role))
                    state_file.save()

        return recorded

    return decorate


def unwanted_packages(state_file: StateFile, left_to_site: Sequence[str]) -> list[str]:
    kept = (*KERNELS, *left_to_site)
    candidates = {
        name
        for name, reason in state_file.installed.items()
        if reason not in state_file.roles and not any(fnmatchcase(name, pattern) for pattern in kept)
    }
    if not candidates:
        return []
    packages = manager().dependencies(candidates)
    candidates -= {name for name, package in packages.items() if package.is_protected}
    # The admin may since have installed by name a package that came as a dependency.
    candidates -= manager().manually_installed(
        {name for name in candidates if state_file.installed[name] == NEEDED}
    )
    return sorted(removable(packages, candidates, state_file.claimed("packages")))


def uninstall(run: Run, state_file: StateFile, names: list[str]) -> None:
    if run.change(f"uninstall {' '.join(names)}"):
        units = _packaged_units()
        manager().uninstall(*names)
        for unit in units - _packaged_units() - state_file.claimed("services"):
            state_file.found.pop(unit, None)
    for name in names:
        del state_file.installed[name]


def _new_since(before: dict[str, Package]) -> set[str]:
    """Leaves out a package that replaced another: removing it would leave the host with neither."""
    now = manager().dependencies()
    lost = {each for name in before.keys() - now.keys() for each in (name, *before[name].provides)}
    return {name for name in now.keys() - before.keys() if not lost & {name, *now[name].provides}}


def _packaged_units() -> set[str]:
    return {
        file.name.removesuffix(".service") for pattern in PACKAGED_UNITS for file in Path("/").glob(pattern)
    }
