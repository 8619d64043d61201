"""What lnetctl reads and prints, in Lustre 2.15 to 2.17. Its exit status says little: read the state back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

FIELD = re.compile(r"^[ -]*([^:\n]+):(?: +(\S.*?))? *$", re.MULTILINE)


@dataclass
class Interface:
    nid: str
    devices: list[str] = field(default_factory=list)
    # Tunables and counters alike.
    numbers: dict[str, int] = field(default_factory=dict)


@dataclass
class Route:
    net: str
    gateway: str = ""
    hop: int = 1
    priority: int = 0
    state: str = ""


@dataclass
class Lnet:
    interfaces: list[Interface]
    routes: list[Route]
    is_forwarding: bool
    # For each CPU partition, by size.
    buffers: dict[str, list[int]]
    settings: dict[str, int]


def read_lnet(query: Callable[..., str], with_settings: bool = True) -> Lnet:
    """`query` runs lnetctl with the given arguments, and returns its output."""
    routing = query("routing", "show")
    return Lnet(
        _interfaces(query("net", "show", "-v")),
        _routes(query("route", "show", "-v")),
        # Lustre 2.17 shows 3 for a while.
        numbers(routing).get("enable", 0) > 0,
        _buffers(routing),
        numbers(query("global", "show")) if with_settings else {},
    )


def numbers(text: str) -> dict[str, int]:
    return {key: int(value) for key, value in FIELD.findall(text) if value.isdigit()}


def _interfaces(text: str) -> list[Interface]:
    found: list[Interface] = []
    for key, value in FIELD.findall(text):
        if key == "nid":
            found.append(Interface(value))
        elif found and key.isdigit():
            found[-1].devices.append(value)
        elif found and value.isdigit():
            found[-1].numbers[key] = int(value)
    return [interface for interface in found if not interface.nid.endswith("@lo")]


def _routes(text: str) -> list[Route]:
    found: list[Route] = []
    for key, value in FIELD.findall(text):
        if key == "net":
            found.append(Route(value))
        elif found and key in ("gateway", "state"):
            setattr(found[-1], key, value)
        # An unset hop is -1, and ranks as 1.
        elif found and key in ("hop", "priority") and value.isdigit():
            setattr(found[-1], key, int(value))
    return found


def _buffers(text: str) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    size = ""
    for key, value in FIELD.findall(text):
        if not value:
            size = key
        elif key == "nbuffers":
            found.setdefault(size, []).append(int(value))
    return found


def import_text(config: Mapping[str, Any]) -> str:
    """The one form that every version takes: `net` first, lists indented, and no empty block.

    Forwarding and buffers are not in it, as 2.16 ignores them there.
    """
    lines = ["net:", *(line for net in config["nets"] for line in _net_lines(net))]
    if config.get("routes"):
        lines.append("route:")
        for route in config["routes"]:
            lines.append(f"  - net: {route['net']}")
            lines += [f"    {key}: {route[key]}" for key in ("gateway", "hop", "priority")]
    return "\n".join([*lines, *_block("global", config.get("settings", {}), "")])


def _net_lines(net: Mapping[str, Any]) -> Iterator[str]:
    yield f"  - net type: {net['name']}"
    yield "    local NI(s):"
    for interface in net["interfaces"]:
        yield "      - interfaces:"
        yield f"          0: {interface['device']}"
        yield from _block("tunables", net.get("tunables", {}), " " * 8)
        yield from _block("lnd tunables", net.get("lnd_tunables", {}), " " * 8)


def _block(name: str, values: Mapping[str, int], indent: str) -> list[str]:
    lines = [f"{indent}  {key}: {value}" for key, value in values.items()]
    return [f"{indent}{name}:", *lines] if lines else []
