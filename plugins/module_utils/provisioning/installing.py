"""What the provisioner's services leave behind."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

# As the role `provisioner` has them.
ARMED = Path("/run/motley-install")
SERVER = "motley-install"
BOOT_SCRIPT = "boot.ipxe"
# By DHCP's number for the firmware.
ARCHITECTURES = {0: "x86_64", 7: "x86_64", 9: "x86_64", 11: "aarch64"}


def progress(folder: Path) -> dict[str, Any]:
    """Of one machine."""
    log, key = (
        file.read_text(errors="replace") if file.is_file() and not file.is_symlink() else ""
        for file in (folder / "said/log", folder / "said/key")
    )
    return {
        "is_armed": (folder / BOOT_SCRIPT).exists() and not key,
        "fetched": list(dict.fromkeys(re.findall(r"(?m)^20\d /(\S+)$", log))),
        "key": key,
    }


def strangers(log: str) -> dict[str, str]:
    """Machines that tried to boot and got no answer, in that order, with their architectures."""
    firmware: dict[str, int] = {}
    found = {}
    for line in log.splitlines():
        if asked := re.match(r"(\d+) vendor class: PXEClient:Arch:(\d{5})", line):
            firmware[asked[1]] = int(asked[2])
        ignored = re.match(
            r"(\d+) DHCPDISCOVER\(\S+\) (?:[\d.]+ )?([0-9a-f:]{17}) (ignored|no address)", line
        )
        if ignored and firmware.get(ignored[1]) in ARCHITECTURES:
            found[ignored[2]] = ARCHITECTURES[firmware[ignored[1]]]
    return found
