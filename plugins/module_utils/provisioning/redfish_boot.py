"""The one-time boot override of a Redfish system.

BMCs disagree on where it is written and on whether the boot mode goes with it, and some accept what they do
not keep. So the forms are tried in turn, and one counts only when it reads back right.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from ..host import HostError
from .bmc import retry
from .redfish_client import Client, Refused

ENABLED, TARGET, MODE = (f"BootSourceOverride{each}" for each in ("Enabled", "Target", "Mode"))
MODES = {"uefi": "UEFI", "bios": "Legacy"}
READ_BACK_SECONDS = 5
STATE_FIRMWARE = "set `install.firmware` to uefi or bios"
Boot = dict[str, Any]


class NotKept(HostError):
    pass


def _mode_is_only_a_flag(system: dict[str, Any]) -> bool:
    """Supermicro, AMI and OpenBMC show IPMI's flag for the next boot, which reads Legacy while unset."""
    return "supermicro" in str(system.get("Manufacturer")).lower() or system.get("Id") in ("Self", "system")


def _boot_mode(system: dict[str, Any], firmware: str | None) -> str | None:
    """The machine's boot mode, if known. On most BMCs, writing another would change the BIOS setup."""
    shown, stated = (system.get("Boot") or {}).get(MODE), MODES.get(firmware or "")
    if shown == "Legacy" and _mode_is_only_a_flag(system):
        if not stated:
            raise HostError(f"this kind of BMC shows the boot mode Legacy for UEFI too; {STATE_FIRMWARE}")
        return stated
    if shown and stated and shown != stated:
        raise HostError(
            f"the BMC shows the boot mode {shown}, and `install.firmware` is {firmware}; "
            "correct that key, or the machine's setup"
        )
    return shown or stated


class BootOverride:
    def __init__(self, client: Client, path: str, firmware: str | None) -> None:
        system = client.get(path)
        self._client, self._mode = client, _boot_mode(system, firmware)
        settings = ((system.get("@Redfish.Settings") or {}).get("SettingsObject") or {}).get("@odata.id")
        # The system comes first: on many BMCs the settings resource is for the boot order alone.
        self._places = [path, *([settings] if settings else [])]
        self._before: dict[str, Boot] = {}
        self._taken_at, self._is_queued = "", False
        boot = system.get("Boot") or {}
        self._forms = self._forms_for(boot, _mode_is_only_a_flag(system))
        # sushy-tools, the BMC of virtual machines, shows Continuous whatever is written.
        has_no_once = (system.get("Manufacturer"), boot.get(ENABLED)) == ("Sushy Emulator", "Continuous")
        self._enabled = "Continuous" if has_no_once else "Once"

    def set(self) -> None:
        """Writes nothing if the override that it set is still there."""
        if self._is_queued or (self._taken_at and not self._fault(self._taken_at)):
            return
        errors: list[HostError] = []
        for form in self._forms:
            # The list may grow on the way.
            for place in self._places:
                try:
                    self._write(place, form)
                    return
                except (Refused, NotKept) as error:
                    errors.append(error)
                    self._note_future_state(str(error))
        # Some BMCs refuse to change an earlier run's override. If both resources show it, the settings count.
        shown = [place for place in self._places if TARGET in self._read(place)]
        if shown and not self._fault(shown[-1]):
            self._taken_at = shown[-1]
            return
        why = "; ".join(dict.fromkeys(map(str, errors)))
        hint = f"; {STATE_FIRMWARE}" if MODE in why and not self._mode else ""
        raise HostError(f"no one-time network boot could be set: {why}{hint}")

    def cancel(self) -> None:
        """Puts back what was there before. Raises HostError if a network boot stays set."""
        if self._is_queued:
            raise HostError("the BMC has queued a task for it")
        for place, before in self._before.items():
            if (now := self._read(place)) == before:
                continue
            wanted = now | {ENABLED: "Disabled", TARGET: "None"} | before
            changed = {key: each for key, each in wanted.items() if each != now.get(key)}
            without_mode = {key: each for key, each in wanted.items() if key != MODE}
            needs_mode = MODE in changed or MODE in self._forms[0]
            forms = [wanted, without_mode] if needs_mode else [without_mode, wanted]
            for form in (*forms, changed):
                with suppress(Refused):
                    self._client.patch(place, {"Boot": form})
                    if self._read(place) == wanted:
                        break
        for place, before in self._before.items():
            now = self._read(place)
            if now != before and now.get(TARGET) == "Pxe" and now.get(ENABLED) != "Disabled":
                raise HostError(f"the BMC shows {now.get(ENABLED)}, Pxe")

    def _forms_for(self, boot: Boot, wants_mode: bool) -> list[Boot]:
        once = {TARGET: "Pxe", ENABLED: "Once"}
        # Even an unchanged mode is refused by iLO, and makes an iDRAC spend the next boot on a BIOS job.
        forms = [once]
        if self._mode:
            forms.insert(0 if wants_mode else 1, once | {MODE: self._mode})
        # Some BMCs refuse a value that is already set.
        return [*forms, {TARGET: "Pxe"}] if boot.get(ENABLED) == "Once" else forms

    def _write(self, place: str, form: Boot) -> None:
        # Save every resource first, as one may show what is written to the other.
        self._before |= {each: self._read(each) for each in self._places if each not in self._before}
        self._is_queued = not self._client.patch(place, {"Boot": form})

        def read_back() -> None:
            if fault := self._fault(place):
                raise NotKept(f"the BMC accepts it, and then shows {fault}")

        if not self._is_queued:
            retry(read_back, READ_BACK_SECONDS, NotKept)
        self._taken_at = place

    def _fault(self, written: str) -> str:
        """What the BMC shows, if that is not the override."""
        boot = self._read(written)
        for place, before in self._before.items():
            # The override may show in the other resource. A value that was there before may be stale.
            if boot.get(TARGET) != "Pxe" and place != written and (other := self._read(place)) != before:
                boot = other
        wanted = {ENABLED: self._enabled, TARGET: "Pxe"} | ({MODE: self._mode} if self._mode else {})
        is_right = boot.get(TARGET) == "Pxe" and all(
            boot.get(key, each) == each for key, each in wanted.items()
        )
        return "" if is_right else ", ".join(map(str, boot.values())) or "no override"

    def _read(self, place: str) -> Boot:
        boot: Boot = {}
        with suppress(Refused):
            boot = self._client.get(place).get("Boot") or {}
        return {key: boot[key] for key in (ENABLED, TARGET, MODE) if boot.get(key)}

    def _note_future_state(self, error: str) -> None:
        """AMI's refusal names its settings resource."""
        found = re.search(r"FutureState URI ?\((/[^)\s]+)\)", error)
        if found and len(self._places) == 1:
            self._places.append(found[1])
