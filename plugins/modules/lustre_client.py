#!/usr/bin/python
from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute, output_of
from ..module_utils.lustre.build import RUNNING, build, build_name, ensure_headers
from ..module_utils.lustre.live import LNET_UNIT, live_lnet, module_field, why_in_use
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.manager import installed_versions, manager
from ..module_utils.packages.own_packages import installs_for
from ..module_utils.state.services import unit_status
from ..module_utils.state.state_file import HOME

DOCUMENTATION = """
module: lustre_client
short_description: Installs a Lustre client that fits the running kernel
description:
  - Replaces no package while a file system is mounted or the host forwards; that is returned in C(pending).
  - With I(install=source), one host of each type compiles, and the admin's machine keeps the packages.
  - Supports check mode.
options:
  os: {description: The OS and its major version., type: str, required: true}
  version: {description: Lustre's version., type: str, required: true}
  install: {description: Its source., type: str, default: none, choices: [packages, dkms, source, none]}
  names: {description: The names of the C(programs) C(modules) C(dkms) and C(headers) packages., type: dict}
  source: {description: The archive on the admin's machine or its URL., type: str, default: ""}
  sha256: {description: Its checksum., type: str, default: ""}
  cache: {description: Where the admin's machine keeps archives and packages., type: str}
  configure: {description: Further options for configure., type: list, elements: str, default: []}
  build_packages: {description: What else a build needs., type: list, elements: str, default: []}
  uses_rdma: {description: Whether the host is on an o2ib net., type: bool, default: true}
  ofed_dir: {description: A vendor OFED's headers; empty for the kernel's own stack., type: str, default: ""}
  mounts: {description: Where file systems are to be mounted., type: list, elements: str, default: []}
  kernel: {description: A kernel to install only modules for before it boots., type: str, default: ""}
  archive: {description: Set by the action plugin to have the archive compiled., type: str}
  packages: {description: Set by the action plugin to have these files installed., type: list, elements: str}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# A file for each compiled package, which records what it was built from.
ORIGINS = HOME / "lustre-builds"


def is_version(found: str, wanted: str) -> bool:
    """2.15 takes any 2.15.x. A vendor's _ is - in a package's version."""
    return bool(re.match(rf"(\d+:)?{re.escape(wanted.replace('_', '-'))}(?![0-9])", found.replace("_", "-")))


def wanted_packages(params: dict[str, Any]) -> list[str]:
    modules = params["names"]["dkms" if params["install"] == "dkms" else "modules"]
    programs = [params["names"]["programs"]] if params["kernel"] == RUNNING else []
    return [*programs, modules.format(kernel=params["kernel"])]


def origin(name: str, params: dict[str, Any]) -> str:
    """The programs suit any kernel."""
    is_programs = name == params["names"]["programs"]
    return repr([params["sha256"], params["configure"]]) if is_programs else build_name(params)


def is_installed(params: dict[str, Any]) -> bool:
    present, names = installed_versions(), wanted_packages(params)
    if params["install"] != "source":
        return all(is_version(present.get(name, ""), params["version"]) for name in names)
    noted = {file.name: file.read_text() for file in ORIGINS.glob("*")}
    return all(noted.get(name) == origin(name, params) and name in present for name in names)


def pinned(name: str, version: str) -> str:
    offered = manager().offered_versions(name)
    if found := next((each for each in offered if is_version(each, version)), None):
        return manager().at_version(name, found)
    manager().forget_lists()
    if not offered and RUNNING in name:
        hint = (
            "reboot or rebuild: boot a kernel that the vendor built for, or use `install: dkms` or `source`"
        )
        raise HostError(f"no package {name} for the running kernel; {hint}")
    others = f", only {', '.join(offered)}" if offered else ""
    raise HostError(f"no source offers {name} {version}{others}; add the vendor's to `repositories.extra`")


def install(run: Run, params: dict[str, Any]) -> None:
    names, is_ahead = wanted_packages(params), params["kernel"] != RUNNING
    files = [file for file in params["packages"] or () if manager().name_of(file) in names]
    packages = files or [pinned(name, params["version"]) for name in names]
    if not is_ahead and unit_status(LNET_UNIT)["ActiveState"] == "active" and run.change(f"stop {LNET_UNIT}"):
        execute("systemctl", "stop", LNET_UNIT)
    for name in names:
        (ORIGINS / name).unlink(missing_ok=True)
    manager().install(*packages, may_remove=not is_ahead, replaces=True)
    if is_ahead:
        # The packages of 2.15 index only the running kernel's modules.
        attempt("depmod", params["kernel"])
    if files:
        ORIGINS.mkdir(exist_ok=True)
        for name in names:
            (ORIGINS / name).write_text(origin(name, params))


def require_fit(params: dict[str, Any], may_load: bool) -> None:
    hint = "reboot or rebuild: boot the kernel that they were made for, or install modules for this one"
    made_for = module_field("vermagic").partition(" ")[0]
    # A kmod package of Enterprise Linux serves later kernels too.
    if made_for != RUNNING and "/weak-updates/" not in module_field("filename"):
        kernels = {path.parts[3] for path in Path("/lib/modules").glob("*/**/lustre.ko*")} | {made_for}
        others = sorted(kernels - {"", RUNNING})
        found = f"are for Linux {', '.join(others)}" if others else "are not installed"
        raise HostError(f"Lustre's modules {found}, and it runs {RUNNING}; {hint}")
    # Only loading shows whether it fits the RDMA stack. A network driver starts no net.
    driver = "ko2iblnd" if params["uses_rdma"] else "ksocklnd"
    if may_load and (loading := attempt("modprobe", driver)).returncode:
        raise HostError(f"{driver} does not fit this kernel and RDMA stack ({output_of(loading)}); {hint}")
    if params["install"] == "source" and not is_version(found := module_field("version"), params["version"]):
        raise HostError(
            f"the archive holds Lustre {found}, and the site says {params['version']}; make the two agree"
        )


def ensure_packages(run: Run, params: dict[str, Any], what: str) -> dict[str, Any]:
    if params["install"] == "source" and not params["packages"] and not run.check_mode:
        return {"needs_build": build_name(params)}
    if run.change(f"install {what}"):
        install(run, params)
    return {}


def ensure_ahead(run: Run, params: dict[str, Any], what: str) -> dict[str, Any]:
    """Installs modules for a kernel that is not running yet, if their package is named after the kernel."""
    # The role `kernel` rebuilds DKMS modules.
    if params["kernel"] == RUNNING or params["install"] in ("none", "dkms"):
        return {}
    if "{kernel}" not in params["names"]["modules"]:
        return {}
    # What an OFED will build for a kernel is not known until that kernel is installed.
    is_known = Path("/lib/modules", params["kernel"]).exists()
    if is_known and is_installed(params):
        return {}
    return ensure_packages(run, params, f"{what} for Linux {params['kernel']}")


@installs_for("lustre_client")
def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    """Gives what the action plugin needs to know."""
    is_ahead, params = bool(params["kernel"]), {**params, "kernel": params["kernel"] or RUNNING}
    what = f"Lustre {params['version']} ({params['install']})"
    if params["archive"]:
        return {"packages": build(run, params)}
    if is_ahead:
        return ensure_ahead(run, params, what)
    if params["install"] == "dkms":
        ensure_headers(run, params)
    if params["install"] != "none" and not is_installed(params):
        if in_use := why_in_use(params["mounts"], live_lnet()):
            run.pending.append(f"installing {what} needs a restart of LNet, but {in_use}")
            return {}
        if (needs := ensure_packages(run, params, what)) or run.check_mode:
            return needs
    require_fit(params, may_load=not run.check_mode)
    return {}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
