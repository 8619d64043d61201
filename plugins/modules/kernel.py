#!/usr/bin/python
from __future__ import annotations

import platform
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils.host import SYSTEM_PATH, HostError, Run, attempt, execute, output_of
from ..module_utils.kernel import grub, grubby
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.apt import keep_from_autoremove
from ..module_utils.packages.manager import installed_versions, manager, require_offered
from ..module_utils.packages.source_tree import LONGEST_BUILD_SECONDS
from ..module_utils.systems import uses_rpm

DOCUMENTATION = """
module: kernel
short_description: Installs a pinned kernel beside the running one
description:
  - The host goes on booting the running kernel until I(switches) is given. No kernel is removed.
  - Returns C(awaits_kernel) while it runs another. Supports check mode.
options:
  release: {description: As uname prints it; empty to end a pin., type: str, default: ""}
  names: {description: The C(image) and C(headers) and C(more) packages., type: dict, required: true}
  needed_modules: {description: Out-of-tree modules to keep., type: list, elements: str, default: []}
  switches: {description: Boot it from now on if it has its modules., type: bool, default: false}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

RUNNING = platform.release()
LOADER = grubby if uses_rpm() else grub


def has_dkms() -> bool:
    return bool(shutil.which("dkms", path=SYSTEM_PATH))


def unbuilt(release: str) -> list[str]:
    """The DKMS modules that are built for the running kernel, but not for this one."""
    listing = execute("dkms", "status") if has_dkms() and release != RUNNING else ""
    installed = re.findall(r"(?m)^([^/,]+)/[^,]+, ([^,]+), \S+: installed", listing)
    return sorted(
        {name for name, kernel in installed if kernel == RUNNING and (name, release) not in installed}
    )


def has_added_module(release: str, pattern: str) -> bool:
    folders = (Path("/lib/modules", release, name) for name in ("updates", "extra", "weak-updates"))
    return any(any(folder.rglob(f"{pattern}.ko*")) for folder in folders)


def lost_modules(params: dict[str, Any]) -> list[str]:
    return [
        pattern.strip("*")
        for pattern in params["needed_modules"]
        if has_added_module(RUNNING, pattern) and not has_added_module(params["release"], pattern)
    ]


def install(packages: list[str]) -> None:
    require_offered(packages, "; correct `pinned_kernel`, or add a source")
    try:
        manager().install(*packages, may_remove=False)
    except HostError:
        # A module that does not compile leaves them half set up, and every later install would fail.
        with suppress(HostError):
            manager().remove(*packages)
        raise


def ensure_installed(run: Run, params: dict[str, Any]) -> None:
    release, present = params["release"], installed_versions()
    images = {each: params["names"]["image"].format(kernel=each) for each in (RUNNING, release)}
    wanted = [images[release], *([params["names"]["headers"].format(kernel=release)] if has_dkms() else [])]
    wanted += [name.format(kernel=release) for name in params["names"].get("more", ())]
    missing = [name for name in wanted if name not in present]
    # dnf never autoremoves the running kernel, nor one that was installed by name.
    if not uses_rpm():
        keep_from_autoremove(run, present.keys() & {*images.values(), *wanted})
    # Pin the running kernel first, or GRUB would boot a new one with or without its modules.
    if missing or lost_modules(params) or not LOADER.boots(release):
        LOADER.ensure_boots(run, RUNNING)
    if missing and run.change(f"install {' '.join(missing)}"):
        install(missing)
    if (names := unbuilt(release)) and run.change(f"compile {', '.join(names)} for Linux {release}"):
        # Jobs may be running here.
        result = attempt("nice", "dkms", "autoinstall", "-k", release, timeout=LONGEST_BUILD_SECONDS)
        if names := unbuilt(release):
            raise HostError(f"{', '.join(names)} does not compile for Linux {release}:\n{output_of(result)}")


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    if not (release := params["release"]):
        LOADER.release_choice(run)
    elif not params["switches"]:
        ensure_installed(run, params)
    elif lost := lost_modules(params):
        raise HostError(f"Linux {release} has no module {', '.join(lost)}; install one for it")
    else:
        LOADER.ensure_boots(run, release)
    if awaits := release not in ("", RUNNING):
        run.pending.append(f"it runs Linux {RUNNING}, and {release} waits for `roll` and a reboot")
    return {"awaits_kernel": awaits}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
