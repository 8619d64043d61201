"""One machine's BMC, by IPMI."""

from __future__ import annotations

import shutil
from typing import Any

from ..host import SYSTEM_PATH, HostError, attempt, output_of
from .bmc import BAD_LOGIN, RESPONSE_SECONDS, Unreachable


class Ipmi:
    def __init__(self, bmc: dict[str, Any]) -> None:
        self._bmc, self._is_boot_set = bmc, False

    def state(self) -> str:
        return self._chassis("power", "status").split()[-1]

    def switch(self, state: str) -> None:
        self._chassis("power", state)

    def set_network_boot(self) -> None:
        self._set_boot_device("pxe")
        self._is_boot_set = True

    def cancel_network_boot(self) -> None:
        if self._is_boot_set:
            self._set_boot_device("none")

    def _set_boot_device(self, device: str) -> None:
        options = [] if self._bmc["firmware"] == "bios" else ["options=efiboot"]
        # ipmitool exits with 0 even when this fails.
        if "Set Boot Device" not in self._chassis("bootdev", device, *options):
            raise HostError("the BMC did not take the boot device")

    def _chassis(self, *words: str) -> str:
        if not shutil.which("ipmitool", path=SYSTEM_PATH):
            raise HostError("ipmitool is missing on the host that reaches the BMCs; install that package")
        bmc = self._bmc
        place = ("-I", "lanplus", "-H", bmc["address"], "-p", str(bmc["port"] or 623), "-U", bmc["user"])
        cipher = ("-C", str(bmc["cipher"])) if bmc["cipher"] else ()
        # -E keeps the password off the command line.
        command = ("ipmitool", *place, *cipher, "-E", "-R", "2", "chassis", *words)
        result = attempt(*command, timeout=2 * RESPONSE_SECONDS, IPMITOOL_PASSWORD=bmc["password"])
        if "Unable to establish" in result.stderr:
            raise Unreachable(
                f"no IPMI session: {bmc['address']} is unreachable, or {BAD_LOGIN} or `bmc.cipher`"
            )
        if result.returncode or not result.stdout.strip():
            raise HostError(output_of(result) or "ipmitool gave no answer")
        return result.stdout
