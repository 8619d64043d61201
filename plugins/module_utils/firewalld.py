"""Checks that the rules loaded in the site's own firewalld let Slurm through."""

from __future__ import annotations

import functools
import re
import shlex
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any

from .host import HostError, attempt, execute
from .state.services import unit_status
from .systems import uses_rpm

ALL_PORTS = ((1, 65535),)
VERDICTS = ("accept", "reject", "drop")
# A zone or a policy, as firewall-cmd lists it.
Section = dict[str, list[str]]


@dataclass(frozen=True, order=True)
class Rule:
    """Sorts as firewalld applies them: by priority, and a denial before a permission."""

    priority: int
    accepts: bool
    ports: tuple[tuple[int, int], ...]


def firewalld_problems(traffic: dict[str, Any]) -> Iterator[str]:
    """`traffic` has the host's `roles`, whether its firewall `is_managed`, and the cluster's `listeners`."""
    listeners = [each for each in traffic.get("listeners", ()) if each["role"] in traffic["roles"]]
    # On these hosts the role `firewall` opens the ports, ahead of every zone.
    if not listeners or (traffic["is_managed"] and uses_rpm()):
        return
    if unit_status("firewalld")["ActiveState"] != "active":
        return
    try:
        closed = _closed(listeners)
    except HostError as error:
        yield f"its firewalld could not be queried for Slurm's ports: {error}"
        return
    for zone, ports in closed.items():
        what = ", ".join(f"{span}/tcp ({why})" for span, why in ports.items())
        opening = " ".join(f"--add-port={span}/tcp" for span in ports)
        own = "set `access: {firewall: true}`, or " if uses_rpm() else ""
        yield (
            f"its firewalld keeps the cluster from {what}; {own}run "
            f"`firewall-cmd --permanent --zone={zone} {opening}` and `firewall-cmd --reload`"
        )


def _closed(listeners: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    """The services that are blocked, by zone and then by port range."""
    zones, policies = _sections("--list-all-zones"), _sections("--list-all-policies")
    # Motley's own policy is about to be removed.
    policies.pop("motley", None)
    closed: dict[str, dict[str, str]] = {}
    for listener in listeners:
        for address, device in filter(None, map(_route_to, listener["peers"])):
            zone = _zone_of(zones, address, device)
            if not _is_open(list(_rules(zone, zones[zone], policies, address)), *_span(listener["ports"])):
                closed.setdefault(zone, {})[listener["ports"]] = listener["why"]
    return closed


@functools.cache
def _query(*options: str) -> str:
    return execute("firewall-cmd", *options, timeout=60)


def _sections(*options: str) -> dict[str, Section]:
    found: dict[str, Section] = {}
    section: Section = {}
    for line in _query(*options).splitlines():
        if line[:1].strip():
            section = found[line.split()[0]] = {"rules": [], "flags": re.findall(r"\w+", line)[1:]}
        elif line.strip().startswith("rule "):
            section["rules"].append(line.strip())
        elif line.strip():
            key, _, words = line.strip().partition(":")
            section[key] = words.split()
    return found


@functools.cache
def _route_to(peer: str) -> tuple[str, str] | None:
    """The peer's address, and the interface that it arrives on. None for this host. Sends nothing."""
    try:
        address = socket.gethostbyname(peer)
    except OSError:
        return "", ""
    device = re.search(r"\bdev (\S+)", attempt("ip", "route", "get", address).stdout)
    return None if device and device[1] == "lo" else (address, device[1] if device else "")


def _zone_of(zones: dict[str, Section], address: str, device: str) -> str:
    by_source = [name for name in zones if any(_contains(each, address) for each in zones[name]["sources"])]
    by_device = [name for name in zones if device in zones[name]["interfaces"]]
    ranked = sorted(
        [*by_source, *by_device], key=lambda name: int(zones[name].get("ingress-priority", "0")[0])
    )
    return ranked[0] if ranked else _query("--get-default-zone").strip()


def _contains(source: str, address: str) -> bool:
    if source.startswith("ipset:"):
        entries = _query(f"--ipset={source.removeprefix('ipset:')}", "--get-entries").split()
        return any(_contains(entry, address) for entry in entries)
    try:
        first, is_range, last = source.partition("-")
        if is_range:
            return int(ip_address(first)) <= int(ip_address(address)) <= int(ip_address(last))
        return ip_address(address) in ip_network(source, strict=False)
    except ValueError:
        # A MAC address, or a peer whose name is not known here.
        return False


def _rules(name: str, zone: Section, policies: dict[str, Section], address: str) -> Iterator[Rule]:
    """The rules that a TCP connection from this address passes through, in order."""
    met = [
        (int(each["priority"][0]), each)
        for each in policies.values()
        if "active" in each["flags"]
        and "HOST" in each["egress-zones"]
        and {"ANY", name} & {*each["ingress-zones"]}
    ]
    for priority, section in sorted([*met, (0, zone)], key=lambda pair: pair[0]):
        rich = (_rich_rule(text, address) for text in section["rules"])
        yield from sorted([Rule(0, True, _ports_of(section)), *filter(None, rich)])
        if priority and section["target"] != ["CONTINUE"]:
            yield Rule(0, section["target"] == ["ACCEPT"], ALL_PORTS)
    yield Rule(0, zone["target"] == ["ACCEPT"], ALL_PORTS)


def _ports_of(section: Section) -> tuple[tuple[int, int], ...]:
    """The TCP ports that a zone, a policy or a service opens."""
    if {"tcp", "6"} & {*section.get("protocols", ())}:
        return ALL_PORTS
    own = [_span(each.partition("/")[0]) for each in section.get("ports", ()) if each.endswith("/tcp")]
    services = (*section.get("services", ()), *section.get("includes", ()))
    named = (_sections(f"--info-service={name}")[name] for name in services)
    return (*own, *(span for service in named for span in _ports_of(service)))


def _rich_rule(text: str, address: str) -> Rule | None:
    """None for a rule that decides nothing about this address."""
    parts: dict[str, dict[str, str]] = {}
    part: dict[str, str] = {}
    for word in shlex.split(text):
        key, has_value, value = word.partition("=")
        if has_value or word.lower() == "not":
            part[key.lower()] = value
        else:
            part = parts.setdefault(word, {})
    if not parts.keys() & VERDICTS or parts["rule"].get("family") == "ipv6":
        return None
    if source := parts.get("source"):
        stated = f"ipset:{source['ipset']}" if "ipset" in source else source.get("address", "")
        if _contains(stated, address) == ("not" in source):
            return None
    if parts.keys() & {"icmp-type", "source-port"}:
        return None
    port = parts.get("port")
    opened = {
        "ports": [f"{port['port']}/{port['protocol']}"] if port else [],
        "services": [*parts.get("service", {}).values()],
        "protocols": [*parts.get("protocol", {}).values()],
    }
    ports = _ports_of(opened) if any(opened.values()) else ALL_PORTS
    return Rule(int(parts["rule"].get("priority", 0)), "accept" in parts, ports)


def _span(text: str) -> tuple[int, int]:
    ends = [int(end) if end.isdigit() else _port_named(end) for end in text.split("-")]
    return ends[0], ends[-1]


def _port_named(name: str) -> int:
    try:
        return socket.getservbyname(name, "tcp")
    except OSError:
        return 0


def _is_open(rules: list[Rule], first: int, last: int) -> bool:
    """The verdict can change only where a rule's ports begin or end."""
    edges = {edge for rule in rules for start, end in rule.ports for edge in (start, end + 1)}
    return all(
        next(rule.accepts for rule in rules if any(start <= port <= end for start, end in rule.ports))
        for port in {first, *(edge for edge in edges if first <= edge <= last)}
    )
