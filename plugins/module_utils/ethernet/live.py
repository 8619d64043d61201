"""What a host's devices have now, of which a new configuration must lose nothing."""

from __future__ import annotations

import json
import re
from ipaddress import ip_address, ip_interface
from pathlib import Path
from typing import Any

from ..host import HostError, execute
from .backends import Link

DEFAULT = "0.0.0.0/0"
RESOLVERS = (Path("/run/systemd/resolve/resolv.conf"), Path("/etc/resolv.conf"))


def _ip(*words: str) -> list[dict[str, Any]]:
    return list(json.loads(execute("ip", "-json", *words) or "[]"))


def addresses(names: set[str]) -> list[tuple[str, str]]:
    """Each is a device and an address that someone gave it. Those from routers' adverts come back anyway."""
    return [
        (link["ifname"], f"{each['local']}/{each['prefixlen']}")
        for link in _ip("address")
        for each in link["addr_info"]
        if link["ifname"] in names
        and each["scope"] == "global"
        and not (each["family"] == "inet6" and each.get("dynamic"))
    ]


def routes(names: set[str]) -> list[list[str]]:
    """Each is a destination and its router."""
    found = (each for each in _ip("-4", "route") if each.get("dev") in names and "gateway" in each)
    return [[DEFAULT if each["dst"] == "default" else each["dst"], each["gateway"]] for each in found]


def surroundings(new: set[str], earlier: dict[str, Any]) -> dict[str, Any]:
    """The routes and name servers that the host had before Motley took over these devices."""
    text = next((file.read_text(errors="replace") for file in RESOLVERS if file.exists()), "")
    servers = [
        each for each in re.findall(r"(?m)^nameserver\s+([\d.]+)\s*$", text) if not each.startswith("127.")
    ]
    search = "".join(re.findall(r"(?m)^search\s+([\w. -]+)$", text)[-1:]).split()
    found = {"dns": servers, "search": [each for each in search if each != "."]} | earlier
    return found | {
        "routes": earlier.get("routes", []) + [e for e in routes(new) if e not in earlier.get("routes", [])]
    }


def bond_macs(links: list[Link], earlier: dict[str, str]) -> dict[str, str]:
    """A bond takes the MAC that its address has had, which neighbours and switches have learnt."""
    macs, found = {link["ifname"]: link.get("address", "") for link in _ip("link")}, {}
    for bond in (link["name"] for link in links if link["kind"] == "bond"):
        cards = [link["name"] for link in links if link.get("bond") == bond]
        used = [name for name, _ in addresses({*cards})]
        found[bond] = earlier.get(bond) or next(filter(None, map(macs.get, [bond, *used, *cards])), "")
    return found


def completed(links: list[Link], kept: dict[str, Any]) -> list[Link]:
    """Each link also gets its `routes`, a bond its `mac`, and one the name servers."""
    has_gateway = any("gateway" in link for link in links)
    macs = kept["macs"]
    result = [link | ({"mac": macs[link["name"]]} if link["name"] in macs else {}) for link in links]
    addressed = [link for link in result if "address" in link]
    for link in addressed:
        subnet = ip_interface(link["address"]).network
        own = [[DEFAULT, link["gateway"]]] if "gateway" in link else []
        near = (each for each in kept["routes"] if ip_address(each[1]) in subnet)
        link["routes"] = own + [each for each in near if not (has_gateway and each[0] == DEFAULT)]
    for link in addressed[:1]:
        link |= {"dns": kept["dns"], "search": kept["search"]}
    return result


def require_nothing_lost(links: list[Link], new: set[str]) -> None:
    present = {link["ifname"] for link in _ip("link")}
    for link in (link for link in links if link["kind"] == "ethernet" and link["name"] not in present):
        raise HostError(f"it has no device {link['name']}, but only {', '.join(sorted(present - {'lo'}))}")
    stated = {link["address"].partition("/")[0] for link in links if "address" in link}
    for device, address in addresses(new):
        if address.partition("/")[0] not in stated:
            hint = f"give the group an interface with that address and `device: {device}`, or take it off"
            raise HostError(
                f"{device} would lose its address {address}, which the site does not have; {hint}"
            )
