#!/usr/bin/python3 -IS
# Managed by Motley. Changes made here are lost.
"""Gives the fabric's interfaces their names and addresses. It takes nothing from one that is in use.

udev cannot do the naming: with two cards, ib0 and ib1 may have to change places.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Any, NamedTuple

CONF = Path("/etc/motley/ipoib.json")
DEVICES = Path("/sys/class/net")
SYSCTL = Path("/proc/sys/net/ipv4/conf")
INFINIBAND_TYPE = "32"
FIRST_TABLE = 200
# With these, and a routing table each, rails on one subnet answer only for their own addresses.
RAIL_SETTINGS = {"arp_ignore": "1", "arp_announce": "2", "rp_filter": "2", "accept_local": "1"}

Wanted = dict[str, Any]


class Problem(Exception):
    pass


class Port(NamedTuple):
    pci: str
    number: int
    kind: str
    name: str


def ip(*words: str) -> Any:
    result = subprocess.run(["ip", "-json", *words], capture_output=True, text=True)
    if result.returncode:
        raise Problem(f"ip {' '.join(words)}: {result.stderr.strip()}")
    return json.loads(result.stdout or "[]")


def addresses() -> dict[str, list[IPv4Interface]]:
    """The IPv4 addresses of every interface."""
    return {
        each["ifname"]: [
            IPv4Interface(f"{one['local']}/{one['prefixlen']}")
            for one in each["addr_info"]
            if one["family"] == "inet"
        ]
        for each in ip("address", "show")
    }


def read(device: str, name: str) -> str:
    file = DEVICES / device / name
    return file.read_text().strip() if file.exists() else ""


def ports() -> list[Port]:
    found = []
    for folder in DEVICES.iterdir():
        is_card = (folder / "device").exists() and not (folder / "parent").exists()
        if is_card and read(folder.name, "type") == INFINIBAND_TYPE:
            kind = "omnipath" if (folder / "device/driver").resolve().name == "hfi1" else "infiniband"
            number = int(read(folder.name, "dev_port") or 0) + 1
            found.append(Port((folder / "device").resolve().name, number, kind, folder.name))
    return sorted(found)


def assign(
    interfaces: list[Wanted], cards: list[Port], assigned: dict[str, list[IPv4Interface]]
) -> dict[str, str]:
    """The present name of each wanted interface."""
    # A bond or a partition that the site made is taken as it is.
    own = assigned.keys() - {card.name for card in cards}
    names = {each["device"]: each["device"] for each in interfaces if each["device"] in own}
    waiting = [each for each in interfaces if each["device"] not in own]
    waiting.sort(key=lambda each: -len(each.keys() & {"pci", "port"}))
    for index, wanted in enumerate(waiting):
        fitting = [
            card
            for card in cards
            if card.name not in names.values()
            and (card.kind, card.pci, card.number)
            == (wanted["kind"], wanted.get("pci", card.pci), wanted.get("port", card.number))
        ]
        needed = sum(each["kind"] == wanted["kind"] for each in waiting[index:])
        choices = [
            *(card for card in fitting if IPv4Interface(wanted["address"]) in assigned.get(card.name, ())),
            *(fitting if "pci" in wanted or len(fitting) <= needed else ()),
            *(card for card in fitting if card.name == wanted["device"]),
        ]
        if not choices:
            seen = ", ".join(
                f"{card.name} ({card.kind}, pci {card.pci}, port {card.number})" for card in cards
            )
            hint = "say which with `pci` and `port`" if fitting else "check the card and its driver"
            raise Problem(
                f"no one {wanted['kind']} port is {wanted['device']}: it has {seen or 'none'}; {hint}"
            )
        names[wanted["device"]] = choices[0].name
    return names


def rename(names: dict[str, str]) -> None:
    assigned = addresses()
    moves = {new: old for new, old in names.items() if new != old}
    movers = sorted({*moves.values(), *(moves.keys() & assigned.keys())})
    if busy := [name for name in movers if assigned[name]]:
        renames = ", ".join(f"{old} is to be {new}" for new, old in moves.items())
        raise Problem(f"{renames}, and {busy[0]} is in use; make `device` its present name, or take it down")
    spare = (name for number in range(1000) if (name := f"ibspare{number}") not in assigned)
    aside = dict(zip(movers, spare))
    for name, temporary in aside.items():
        ip("link", "set", "dev", name, "down")
        ip("link", "set", "dev", name, "name", temporary)
    for new, old in moves.items():
        ip("link", "set", "dev", aside[old], "name", new)


def pending_changes(wanted: Wanted, assigned: list[IPv4Interface]) -> Iterator[str]:
    device, address = wanted["device"], IPv4Interface(wanted["address"])
    if assigned and address not in assigned:
        yield f"{device} keeps {assigned[0]} in place of {address} until the host is rebooted"
    elif assigned and "mode" in wanted and read(device, "mode") not in ("", wanted["mode"]):
        yield f"{device} stays in {read(device, 'mode')} mode until the host is rebooted"


def configure(wanted: Wanted) -> None:
    device = wanted["device"]
    if "mode" in wanted and read(device, "mode") not in ("", wanted["mode"]):
        ip("link", "set", "dev", device, "down")
        try:
            (DEVICES / device / "mode").write_text(wanted["mode"] + "\n")
        except OSError:
            raise Problem(f"the driver of {device} has no {wanted['mode']} mode; remove `mode`") from None
    ip("link", "set", "dev", device, "up", *(["mtu", str(wanted["mtu"])] if "mtu" in wanted else []))
    ip("address", "replace", wanted["address"], "broadcast", "+", "dev", device)


def keep_rail_apart(wanted: Wanted, table: str) -> None:
    device, address = wanted["device"], IPv4Interface(wanted["address"])
    for key, value in RAIL_SETTINGS.items():
        (SYSCTL / device / key).write_text(value)
    ip("route", "replace", str(address.network), "dev", device, "src", str(address.ip), "table", table)
    if not ip("rule", "list", "from", str(address.ip)):
        ip("rule", "add", "from", str(address.ip), "table", table)


def bring_up(interfaces: list[Wanted], seconds: int) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            names = assign(interfaces, ports(), addresses())
            break
        except Problem:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
    rename(names)
    assigned, subnets = addresses(), [IPv4Interface(each["address"]).network for each in interfaces]
    for index, wanted in enumerate(interfaces):
        if not any(pending_changes(wanted, assigned[wanted["device"]])):
            configure(wanted)
            if subnets.count(subnets[index]) > 1:
                keep_rail_apart(wanted, str(FIRST_TABLE + index))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["up", "pending"])
    parser.add_argument("--wait", type=int, default=0, help="seconds to wait for the cards")
    arguments, interfaces = parser.parse_args(), json.loads(CONF.read_text())
    try:
        if arguments.action == "up":
            bring_up(interfaces, arguments.wait)
        assigned = addresses()
        for wanted in interfaces:
            for line in pending_changes(wanted, assigned.get(wanted["device"], [])):
                print(line)
    except (Problem, OSError) as problem:
        raise SystemExit(str(problem)) from None


if __name__ == "__main__":
    main()
