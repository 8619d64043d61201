#!/usr/bin/python
from __future__ import annotations

import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.provisioning.bmc import Busy, Unreachable, retry
from ..module_utils.provisioning.ipmi import Ipmi
from ..module_utils.provisioning.redfish import Redfish

DOCUMENTATION = """
module: power
short_description: Reads or switches machines' power through their BMCs
description: Off cuts the power at once. The guards for jobs are in C(motley power).
options:
  action: {description: "status, on, off, cycle or netboot.", type: str, required: true}
  bmcs: {description: "By host: C(bmc), password, certificate and firmware.", type: dict, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["bmcs"])

AT_ONCE = 64
SWITCH_SECONDS = 120
# How long a running machine's BMC may be busy before that is taken for POST.
POST_SECONDS = 10


class Stagger:
    """Spaces the machines' starts, whose current together could trip a breaker."""

    def __init__(self) -> None:
        self._lock, self._next = threading.Lock(), 0.0

    def wait(self, gap: float) -> None:
        with self._lock:
            time.sleep(max(0, self._next - time.monotonic()))
            self._next = time.monotonic() + gap


def _reach(bmc: Ipmi | Redfish, state: str, prepare: Callable[[], None] = lambda: None) -> None:
    was_sent = False

    def is_under_way() -> bool:
        return was_sent and bmc.state() in (state, f"powering{state}")

    def switch() -> None:
        nonlocal was_sent
        # The response alone may have been lost. Setting the override again would cause a second network boot.
        if is_under_way():
            return
        prepare()
        was_sent = True
        try:
            bmc.switch(state)
        except HostError:
            if not is_under_way():
                raise

    def arrive() -> None:
        if bmc.state() != state:
            raise Busy(f"it is not {state} after {SWITCH_SECONDS} s")

    # A BMC that shares the machine's port is out of reach for a while when the power changes.
    for step in (switch, arrive):
        retry(step, SWITCH_SECONDS, Busy, Unreachable)


def _boot_from_network(bmc: Ipmi | Redfish, state: str, take_turn: Callable[[], None]) -> None:
    def prepare() -> None:
        take_turn()
        # Firmware that was starting may have used the override up, and IPMI's lasts only 60 s.
        bmc.set_network_boot()

    notes = []
    try:
        if state != "off":
            # Before the power goes, so that a refusal leaves the machine running. A blank one never leaves
            # POST, in which its BMC refuses.
            with suppress(Busy):
                retry(bmc.set_network_boot, POST_SECONDS, Busy)
            _reach(bmc, "off")
            notes.append("it was switched off")
        _reach(bmc, "on", prepare)
    except HostError as error:
        try:
            bmc.cancel_network_boot()
        except HostError as why:
            notes.append(f"it may still be set to boot from the network ({why}), so clear that at the BMC")
        raise HostError("; ".join([str(error).rstrip("."), *notes])) from None


def _drive(run: Run, action: str, name: str, settings: dict[str, Any], stagger: Stagger) -> dict[str, str]:
    def take_turn() -> None:
        stagger.wait(settings["stagger"])

    try:
        bmc = Ipmi(settings) if settings["protocol"] == "ipmi" else Redfish(settings)
        state = bmc.state()
        if action == "netboot" and run.change(f"boot {name} from the network"):
            _boot_from_network(bmc, state, take_turn)
            state = "on"
        if action in ("off", "cycle") and state != "off" and run.change(f"switch {name} off"):
            _reach(bmc, state := "off")
        if action in ("on", "cycle") and state != "on" and run.change(f"switch {name} on"):
            _reach(bmc, state := "on", take_turn)
    except (HostError, ssl.SSLError) as error:
        return {"state": "unknown", "message": str(error)}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return {"state": "unknown", "message": f"the answer is not Redfish as it is specified ({error!r})"}
    return {"state": state, "message": ""}


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    bmcs, stagger = params["bmcs"], Stagger()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        driven = pool.map(lambda name: _drive(run, params["action"], name, bmcs[name], stagger), bmcs)
        return {"hosts": dict(zip(bmcs, driven))}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
