"""One machine's BMC, by Redfish."""

from __future__ import annotations

from typing import Any

from ..host import HostError
from .redfish_boot import BootOverride
from .redfish_client import Client, Refused

RESET = "#ComputerSystem.Reset"
RESET_TYPES = {"on": ("On", "ForceOn"), "off": ("ForceOff", "GracefulShutdown")}
BUTTON = "PushPowerButton"


class Redfish:
    def __init__(self, bmc: dict[str, Any]) -> None:
        self._bmc, self._client = bmc, Client(bmc)
        self._path = self._find_system()
        self._override: BootOverride | None = None

    def state(self) -> str:
        return str(self._client.get(self._path).get("PowerState") or "unknown").lower()

    def switch(self, state: str) -> None:
        reset = (self._client.get(self._path).get("Actions") or {}).get(RESET) or {}
        if not reset.get("target"):
            raise HostError("the BMC offers no way to switch this system")
        offered = reset.get("ResetType@Redfish.AllowableValues") or ()
        kinds = [kind for kind in RESET_TYPES[state] if kind in offered]
        # The button toggles the power, so it is the last choice and never follows a refusal.
        *first, last = kinds or ([BUTTON] if BUTTON in offered else RESET_TYPES[state])
        for kind in first:
            try:
                self._client.post(reset["target"], {"ResetType": kind})
                return
            except Refused as refusal:
                if refusal.status != 400:
                    raise
        self._client.post(reset["target"], {"ResetType": last})

    def set_network_boot(self) -> None:
        self._override = self._override or BootOverride(self._client, self._path, self._bmc["firmware"])
        self._override.set()

    def cancel_network_boot(self) -> None:
        if self._override:
            self._override.cancel()

    def _find_system(self) -> str:
        members = [each["@odata.id"] for each in self._client.get("/redfish/v1/Systems")["Members"]]
        by_id = {path.rstrip("/").rpartition("/")[2]: path for path in members}
        if self._bmc["system"]:
            members = [path for name, path in by_id.items() if name == self._bmc["system"]]
        elif members[1:]:
            members = [path for path in members if self._is_machine(path)]
        if len(members) != 1:
            raise HostError(
                f"the BMC has the systems {', '.join(by_id) or '(none)'}; name one as `bmc.system`"
            )
        return str(members[0])

    def _is_machine(self, path: str) -> bool:
        """The GPU board of an HGX server is a Redfish system too, but cannot boot or be switched."""
        system = self._client.get(path)
        return "Boot" in system or RESET in (system.get("Actions") or {})
