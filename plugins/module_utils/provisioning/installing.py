"""Reads the progress of network installs from the provisioner's files and logs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

# These match the role `provisioner`.
ARMED = Path("/run/motley-install")
SERVER = "motley-install"
BOOT_SCRIPT = "boot.ipxe"
# By DHCP's client architecture type.
ARCHITECTURES = {0: "x86_64", 7: "x86_64", 9: "x86_64", 11: "aarch64"}


def progress(folder: Path) -> dict[str, Any]:
    """How far one machine's install has come."""
    log, key = (
        file.read_text(errors="replace") if file.is_file() and not file.is_symlink() else ""
        for file in (folder / "said/log", folder / "said/key")
    )
    return {
        "is_armed": (folder / BOOT_SCRIPT).exists() and not key,
        "fetched": list(dict.fromkeys(re.findall(r"(?m)^20\d /(\S+)$", log))),
        "key": key,
    }


def unknown_machines(log: str) -> dict[str, str]:
    """Machines that tried to boot and got no address, in that order, with their architectures."""
    firmware: dict[str, int] = {}
    found = {}
    for line in log.splitlines():
        if request := re.match(r"(\d+) vendor class: PXEClient:Arch:(\d{5})", line):
            firmware[request[1]] = int(request[2])
        ignored = re.match(
            r"(\d+) DHCPDISCOVER\(\S+\) (?:[\d.]+ )?([0-9a-f:]{17}) (ignored|no address)", line
        )
        if ignored and firmware.get(ignored[1]) in ARCHITECTURES:
            found[ignored[2]] = ARCHITECTURES[firmware[ignored[1]]]
    return found
