"""Installs NVIDIA's driver and its daemons. `wanted` is the arguments of the module nvidia."""

from __future__ import annotations

from typing import Any

from ..host import HostError, Run
from ..packages.archive import install_with
from ..packages.manager import installed_versions, manager, require_offered
from ..systems import uses_rpm
from .daemons import FABRIC_MANAGER, daemons_stopped, is_active
from .versions import Daemon, Offers, hold_branch, upstream


def stale_packages(wanted: dict[str, Any], present: dict[str, str]) -> list[str]:
    branch = wanted["branch"]
    return [
        name
        for name in wanted["driver"]
        if name not in present or (branch and present[name] and not present[name].startswith(f"{branch}."))
    ]


def driver_version(wanted: dict[str, Any], present: dict[str, str]) -> str:
    return upstream(next(filter(None, map(present.get, wanted["driver"])), ""))


def fabric_manager_of(wanted: dict[str, Any]) -> Daemon:
    return Daemon("Fabric Manager", r"nvidia-fabric-?manager(-\d+)?", wanted["fabric_manager"])


def daemons_of(wanted: dict[str, Any], present: dict[str, str]) -> list[Daemon]:
    """The daemons that must have the driver's version."""
    imex = Daemon("IMEX", r"nvidia-imex(-\d+)?", wanted["imex"])
    daemons = [fabric_manager_of(wanted)] if wanted["nvswitch"] else []
    return [*daemons, imex] if imex.names and imex.installed(present) else daemons


def is_behind(daemon: Daemon, wanted: dict[str, Any], present: dict[str, str]) -> bool:
    if not (installed := daemon.installed(present)):
        # A Fabric Manager that runs without a package is the site's own, until the driver changes.
        return not is_active(FABRIC_MANAGER)
    return driver_version(wanted, present) not in installed.values()


def install_driver(wanted: dict[str, Any], offers: Offers, version: str) -> None:
    if version:
        offers.install_driver(wanted["driver"], version)
    elif wanted["driver_components"]:
        install_with(wanted["driver_components"], "--allow-downgrades", *wanted["driver"])
    else:
        manager().install(*wanted["driver"], replaces=True)
    found, branch = installed_versions()[wanted["driver"][0]], wanted["branch"]
    if branch and not found.startswith(f"{branch}."):
        raise HostError(
            f"the host's sources have {wanted['driver'][0]} {found}, and none of the branch {branch}"
        )


def install_daemon(daemon: Daemon, offers: Offers, version: str) -> None:
    installed = daemon.installed(installed_versions())
    if version in installed.values():
        return
    package = offers.exactly(daemon.names_for(version), version)
    # An older version under another package name has the same files.
    if others := [name for name in installed if not package.startswith(manager().at_version(name, version))]:
        manager().uninstall(*others)
    manager().install(package, may_remove=False, replaces=True)


def replace_packages(run: Run, wanted: dict[str, Any], present: dict[str, str], is_stale: bool) -> None:
    """Call it on a node without jobs. A package that no source offers is found before anything changes."""
    daemons, offers, branch = daemons_of(wanted, present), Offers(), wanted["branch"]
    version = old = "" if is_stale else driver_version(wanted, present)
    if (daemons or (branch and uses_rpm())) and not (old and offers.has(daemons, old)):
        version = offers.newest(wanted["driver"], daemons, branch or old.partition(".")[0])
    if old and version != old:
        run.change(f"replace the driver {old} with {version}, as no source has its {daemons[0].title}")
    if is_new := is_stale or version != old:
        hold_branch(run, branch if uses_rpm() else "")
        install_driver(wanted, offers, version)
    with daemons_stopped(unloads=is_new):
        for daemon in daemons:
            install_daemon(daemon, offers, version)


def ensure_nvlink5(run: Run, wanted: dict[str, Any], present: dict[str, str]) -> None:
    missing = [name for name in wanted["nvlink5"] if name not in present and wanted["nvswitch"] == "nvlink5"]
    if missing and run.change(f"install {' '.join(missing)}"):
        require_offered(missing, " for NVLink 5; add NVIDIA's to `repositories.extra`")
        manager().install(*missing, may_remove=False)
