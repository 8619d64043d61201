#!/usr/bin/python
from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, output_of
from ..module_utils.lustre.live import LNET_UNIT, live_lnet, module_field, why_in_use
from ..module_utils.lustre.lnet_difference import Difference, deleting, difference
from ..module_utils.lustre.lnetctl import import_text
from ..module_utils.module import argument_spec, serve
from ..module_utils.state.services import start_unit, unit_status
from ..module_utils.storage.mounts import live_mounts

DOCUMENTATION = """
module: lnet
short_description: Starts LNet, or applies what differs to a running LNet
description:
  - Adds interfaces, and changes routes, forwarding, buffers and global settings, with no restart.
  - Restarts LNet for any other change, unless a file system is mounted or the host forwards.
    Such a change is returned in C(pending).
  - Supports check mode.
options:
  config: {description: As the role's C(lnet_config)., type: dict, required: true}
  mounts: {description: Where file systems are to be mounted., type: list, elements: str, default: []}
  mgs_nids: {description: For each of C(mounts) the NIDs of its MGS. One must respond unless it is mounted.,
    type: list, elements: list, default: []}
  timeout: {description: Seconds to wait for the MGS., type: int, default: 180}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# Written by the role's start script.
LOADED_VERSION = Path("/run/motley-lnet.version")
DEFAULTS: dict[str, Any] = {"routes": [], "forwarding": False, "buffers": {}, "settings": {}}


def upgrade() -> list[str]:
    loaded = LOADED_VERSION.read_text().strip() if LOADED_VERSION.exists() else ""
    installed = module_field("version") if loaded else ""
    return [f"it runs {loaded}, and {installed} is installed"] if installed not in ("", loaded) else []


def ensure_lnet(run: Run, wanted: dict[str, Any], mounts: list[str]) -> None:
    if unit_status(LNET_UNIT)["ActiveState"] != "active":
        start_unit(run, LNET_UNIT)
    live = live_lnet(with_settings=bool(wanted["settings"]))
    if run.check_mode and run.changes and not live.interfaces:
        return
    in_use = why_in_use(mounts, live)
    reasons = [*difference(live, wanted).needs_restart, *upgrade()]
    if reasons and in_use:
        run.pending.append(f"LNet needs a restart ({'; '.join(reasons)}), but {in_use}")
    elif reasons or not live.interfaces:
        start_unit(run, LNET_UNIT, "restart")
        if run.check_mode:
            return
        live = live_lnet()
        # Reported, but no failure: a driver may settle on another value than it was given.
        run.pending += [f"LNet was restarted, and {each}" for each in difference(live, wanted).needs_restart]

    change_live(run, difference(live, wanted), wanted, in_use)


def change_live(run: Run, found: Difference, wanted: dict[str, Any], in_use: str) -> None:
    output = [add_interfaces(run, net) for net in found.missing]
    output += [lnetctl(run, words) for words in found.commands]
    # No route is taken away before those that replace it are known to be there.
    if output and not run.check_mode:
        left = difference(live_lnet(), wanted)
        require_none(Difference(missing=left.missing, commands=left.commands).sentences(), output)
    surplus = list(found.surplus)
    for net, commands in found.abandoned.items():
        if in_use:
            hint = "; ".join(f"lnetctl {' '.join(words)}" for words in commands)
            run.pending.append(f"the way to {net} stays while LNet is in use; once no mount needs it: {hint}")
        else:
            surplus += commands
    if (output := [lnetctl(run, words) for words in surplus]) and not run.check_mode:
        present = [deleting(route) for route in live_lnet().routes]
        left = Difference(surplus=[words for words in surplus if words in present])
        require_none(left.sentences(), output)


def require_none(faults: list[str], output: list[str]) -> None:
    if faults:
        problem = f"LNet did not take the change: {'; '.join(faults)}"
        raise HostError("\n".join([problem, *filter(None, output)]))


def lnetctl(run: Run, words: list[str]) -> str:
    return output_of(attempt("lnetctl", *words)) if run.change(f"lnetctl {' '.join(words)}") else ""


def add_interfaces(run: Run, net: dict[str, Any]) -> str:
    """By import, since `net add` has no flags for most tunables."""
    if not run.change(f"add {', '.join(each['nid'] for each in net['interfaces'])}"):
        return ""
    with tempfile.NamedTemporaryFile("w") as file:
        print(import_text({"nets": [net]}), file=file, flush=True)
        return output_of(attempt("lnetctl", "import", file.name))


def await_mgs(nids: list[str], seconds: int) -> None:
    """A route reads `up` with no gateway or no way back: only a ping of the far side proves it."""
    deadline = time.monotonic() + seconds
    while all(attempt("lnetctl", "ping", "--timeout", "5", nid).returncode for nid in nids):
        if time.monotonic() > deadline:
            routes = ", ".join(f"{each.net} by {each.gateway} is {each.state}" for each in live_lnet().routes)
            advice = "check the routers, and the servers' way back, which `render` gives"
            hint = f" ({routes}); {advice}" if routes else ""
            raise HostError(f"no answer from the MGS at {', '.join(nids)} in {seconds} s{hint}")
        time.sleep(1)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    wanted = {**DEFAULTS, **params["config"]}
    wanted["nets"] = [{"tunables": {}, "lnd_tunables": {}, **net} for net in wanted["nets"]]
    ensure_lnet(run, wanted, params["mounts"])
    pairs = zip(params["mounts"], params["mgs_nids"])
    awaited = [nids for path, nids in pairs if nids and path not in live_mounts()]
    for nids in () if run.check_mode else awaited:
        await_mgs(nids, params["timeout"])
    return {"must_run": bool(awaited)}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
