#!/usr/bin/python
from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any

from ..module_utils.ethernet import live, switch
from ..module_utils.ethernet.backends import Link, backend
from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.records import read_record
from ..module_utils.slurm.commands import JOBS, has_running_steps
from ..module_utils.state.state_file import HOME

DOCUMENTATION = """
module: ethernet
short_description: Sets up bonds, VLANs, addresses and the gateway, and undoes a change that cuts Ansible off
description:
  - Uses NetworkManager where that runs, and else systemd-networkd. A host with jobs is left as it is.
  - After a change, the action plugin logs in anew and confirms it. With no C(links), Motley's files go.
options:
  links: {description: As the table C(ethernet) gives them., type: list, elements: dict, required: true}
  seconds: {description: How long a change waits to be confirmed., type: int, default: 120}
  confirms: {description: Only confirms the change that is under way., type: bool, default: false}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
# It changes together with the network's files, and so is undone with them.
RECORD = HOME / "ethernet.json"


def changed_devices(before: list[Link], after: list[Link]) -> set[str]:
    """With those that lie on one of them or are in it, and those that a changed VLAN lies on."""
    names = {link["name"] for link in (*before, *after) if link not in before or link not in after}
    for _ in range(2):
        names |= {
            link["name"] for link in (*before, *after) if names & {link.get("parent"), link.get("bond")}
        }
    return names


def taking_down(links: list[Link], names: set[str]) -> list[str]:
    return [
        shlex.join(
            ["ip", "address", "flush", "dev", link["name"]]
            if link["kind"] == "ethernet"
            else ["ip", "link", "delete", link["name"]]
        )
        for link in reversed(links)
        if link["name"] in names
    ]


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    if params["confirms"]:
        if (state := switch.confirm()) in ("confirmed", "undone"):
            switch.clear()
        return {"state": state}
    if not (record := read_record(RECORD)) and not params["links"]:
        return {}
    if switch.state() in ("switching", "switched"):
        raise HostError(
            "an earlier change of its network is still to be confirmed or undone; try again shortly"
        )
    system, before = backend(), record.get("links", [])
    new = {link["name"] for link in params["links"]} - {link["name"] for link in before}
    kept = live.surroundings(new, record.get("kept", {}))
    kept["macs"] = live.bond_macs(params["links"], kept.get("macs", {}))
    after = live.completed(params["links"], kept)
    old = {str(file): file.read_text() for pattern in system.patterns for file in Path("/").glob(pattern)}
    if (files := system.files(after)) == old and after == before:
        return {}
    live.require_nothing_lost(after, new)
    if has_running_steps():
        run.pending.append(f"the change of its network waits, as {JOBS}")
        return {}
    for path in sorted(path for path in {*old, *files} if old.get(path) != files.get(path)):
        run.add_diff(path, old.get(path, ""), files.get(path, ""))
        run.change(f"{'write' if path in files else 'remove'} {path}")
    names = changed_devices(before, after) or {link["name"] for link in after}
    if not run.change(f"switch {', '.join(sorted(names))} over, and back unless Motley can still log in"):
        return {}
    release, give_back = system.release(sorted(new))
    # What no program would bring back.
    by_hand = [
        f"ip link set {each} up; ip address replace {address} dev {each}"
        for each, address in live.addresses(new)
    ]
    by_hand += [f"ip route replace {to} via {via}" for to, via in live.routes(new)]
    # What gives a device back that Motley no longer sets up.
    owed = record.get("owed", {}) | dict.fromkeys(new, give_back + by_hand)
    staying = {link["name"] for link in after}
    returned = dict.fromkeys(line for name, lines in owed.items() if name not in staying for line in lines)
    stopping = [line for line in returned if not (after and "systemd-networkd" in line)]
    down = [*taking_down(before, names), *taking_down(after, new)]
    forward = [*release, "install", system.rereading, *down, *system.take_up(after, names), *stopping]
    backward = [
        system.rereading,
        *taking_down(after, names),
        *system.take_up(before, names),
        *give_back,
        *by_hand,
    ]
    stored = {"links": after, "kept": kept, "owed": {name: owed[name] for name in staying & owed.keys()}}
    files |= {str(RECORD): json.dumps(stored, indent=1)} if after else {}
    switch.begin(
        {*old, *[str(RECORD)] * bool(record)}, files, system.mode, forward, backward, params["seconds"]
    )
    return {"awaits_confirmation": True}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
