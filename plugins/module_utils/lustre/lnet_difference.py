"""How a live LNet differs from the wanted one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .lnetctl import Lnet, Route

# LNet shows other values for these than it was given.
ADJUSTED = ("map_on_demand", "tos")


@dataclass
class Difference:
    # Nets with only their missing interfaces.
    missing: list[dict[str, Any]] = field(default_factory=list)
    # Arguments of lnetctl, in order.
    commands: list[list[str]] = field(default_factory=list)
    # The commands that delete routes which other routes replace.
    surplus: list[list[str]] = field(default_factory=list)
    # By net: the commands that delete its last routes.
    abandoned: dict[str, list[list[str]]] = field(default_factory=dict)
    needs_restart: list[str] = field(default_factory=list)

    def sentences(self) -> list[str]:
        absent = [f"{each['nid']} is missing" for net in self.missing for each in net["interfaces"]]
        deletions = (words for each in self.abandoned.values() for words in each)
        commands = (" ".join(words) for words in (*self.commands, *self.surplus, *deletions))
        return [*absent, *self.needs_restart, *(f"it needs `lnetctl {each}`" for each in commands)]


def difference(live: Lnet, wanted: dict[str, Any]) -> Difference:
    found = Difference()
    _compare_interfaces(live, wanted["nets"], found)
    _compare_routes(live, wanted["routes"], found)
    found.commands += _router_commands(live, wanted)
    if live.is_forwarding and not wanted["forwarding"]:
        found.needs_restart.append("it forwards, and is no router")
    for key, value in wanted["settings"].items():
        if live.settings.get(key) != value:
            found.commands.append(["set", key, str(value)])
    return found


def _compare_interfaces(live: Lnet, nets: list[dict[str, Any]], found: Difference) -> None:
    others = {interface.nid: interface for interface in live.interfaces}
    taken = {(each.nid.partition("@")[2], device) for each in live.interfaces for device in each.devices}
    for net in nets:
        missing = []
        for wanted in net["interfaces"]:
            present = others.pop(wanted["nid"], None)
            if present is None:
                missing += [] if (net["name"], wanted["device"]) in taken else [wanted]
                continue
            if present.devices != [wanted["device"]]:
                found.needs_restart.append(
                    f"{present.nid} is on {','.join(present.devices)}, not {wanted['device']}"
                )
            for key, value in {**net["tunables"], **net["lnd_tunables"]}.items():
                if key not in ADJUSTED and present.numbers.get(key, value) != value:
                    found.needs_restart.append(f"{present.nid} has {key} {present.numbers[key]}, not {value}")
        found.missing += [{**net, "interfaces": missing}] if missing else []
    found.needs_restart += [f"the site no longer has {nid}" for nid in others]


def _compare_routes(live: Lnet, routes: list[dict[str, Any]], found: Difference) -> None:
    local = {interface.nid.partition("@")[2] for interface in live.interfaces}
    others, replacing = list(live.routes), []
    for wanted in routes:
        # After discovery, LNet may show a router by another of its NIDs.
        names = {wanted["gateway"], *wanted.get("aliases", ())}
        present = next((each for each in others if each.net == wanted["net"] and each.gateway in names), None)
        keys = ("net", "gateway", "hop", "priority")
        adding = ["route", "add", *(word for key in keys for word in (f"--{key}", str(wanted[key])))]
        if present:
            others.remove(present)
            if (present.hop, present.priority) != (wanted["hop"], wanted["priority"]):
                replacing += [deleting(present), adding]
        # A net that is still local takes no route until the restart.
        elif wanted["net"] not in local:
            found.commands.append(adding)
    found.commands += replacing
    for route in others:
        if any(wanted["net"] == route.net for wanted in routes):
            found.surplus.append(deleting(route))
        else:
            found.abandoned.setdefault(route.net, []).append(deleting(route))


def deleting(route: Route) -> list[str]:
    return ["route", "del", "--net", route.net, "--gateway", route.gateway]


def _router_commands(live: Lnet, wanted: dict[str, Any]) -> Iterator[list[str]]:
    if wanted["forwarding"] and not live.is_forwarding:
        # This comes first, or LNet ignores the buffer sizes.
        yield ["set", "routing", "1"]
    for size, count in wanted["buffers"].items():
        # A total is shared out among CPU partitions and rounded down. A lower one never shows.
        shares = live.buffers.get(size) or [0]
        if min(shares) < count // len(shares):
            yield ["set", f"{size}_buffers", str(count)]
