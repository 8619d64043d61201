#!/usr/bin/python
from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from ..module_utils.host import Run, attempt, execute
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.archive import unpack_newest
from ..module_utils.provisioning.installing import ARMED, BOOT_SCRIPT, SERVER

DOCUMENTATION = """
module: install_arm
short_description: On the provisioner, arms machines for an install, or disarms them
description: An armed machine that boots from the network loses its disk. Guards are in C(motley provision).
options:
  fetch: {description: The release of each installer's package to have ready., type: dict, default: {}}
  arm: {description: Each machine's C(files) and C(installers) by address., type: dict, default: {}}
  seconds: {description: How long an armed machine has to begin., type: int, default: 3600}
  disarm: {description: The addresses of machines to disarm., type: list, elements: str, default: []}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

INSTALLERS = Path("/var/cache/motley-install")
BOOTED = ("linux", "initrd.gz")


def disarm(address: str) -> None:
    attempt("systemctl", "stop", f"motley-disarm-{address}.timer")
    if (ARMED / address).exists():
        shutil.rmtree(ARMED / address)


def arm(address: str, wanted: dict[str, Any], seconds: int) -> None:
    disarm(address)
    (folder := ARMED / address).mkdir(parents=True)
    # First, so that nothing stays armed if this run dies.
    timer = (f"--unit=motley-disarm-{address}", f"--on-active={seconds}", "--timer-property=AccuracySec=1s")
    execute("systemd-run", "--collect", *timer, "rm", "-f", str(folder / BOOT_SCRIPT))
    (folder / "said").mkdir()
    shutil.chown(folder / "said", SERVER)
    for arch, package in wanted["installers"].items():
        (folder / arch).symlink_to(INSTALLERS / package)
    for name in sorted(wanted["files"], key=lambda name: name == BOOT_SCRIPT):
        (folder / name).write_text(wanted["files"][name])


def ensure(run: Run, params: dict[str, Any]) -> None:
    # An older installer finds no modules for its kernel on the mirror.
    for package, suite in params.get("fetch", {}).items():
        if run.change(f"fetch {package}"):
            members = [f"*/text/debian-installer/*/{name}" for name in BOOTED]
            unpack_newest(suite, package, members, INSTALLERS / package)
    for address in params.get("disarm", ()):
        if (ARMED / address).exists() and run.change(f"disarm {address}"):
            disarm(address)
    for address, wanted in params.get("arm", {}).items():
        if run.change(f"arm {address}"):
            arm(address, wanted, params["seconds"])


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
