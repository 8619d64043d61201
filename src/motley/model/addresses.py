"""Gives each interface its address, and finds those that clash or lie outside their subnet."""

from collections import defaultdict
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Network

from motley.model.description import Description
from motley.model.errors import BadValue, Errors, KeyPath
from motley.model.hostlist import Hostlist, brief, split_number
from motley.model.keys.networks import Interface
from motley.model.values import parse_address


def assign_addresses(
    description: Description, group_of: Mapping[str, str], errors: Errors
) -> dict[str, dict[str, IPv4Address]]:
    """Returns the addresses by host, then by interface."""
    assigned: dict[str, dict[str, IPv4Address]] = defaultdict(dict)
    owners: dict[IPv4Address, str] = {}
    for group_name, group in description.groups.items():
        names = list(dict.fromkeys(group.hosts)) if group.interfaces else []
        for key, interface in group.interfaces.items():
            path, network = ("groups", group_name, "interfaces", key), group.network_of[key]
            if network not in description.networks or errors.is_damaged(*path):
                continue
            with errors.catching(path):
                stated = _addresses(names, interface)
                addresses = {name: each for name, each in stated.items() if group_of[name] == group_name}
                _check_subnet(addresses, description.networks[network].subnet, path, errors)
                _check_unique(addresses, owners, path, errors)
                for name, address in addresses.items():
                    assigned[name][key] = address
    return assigned


def _addresses(names: list[str], interface: Interface) -> dict[str, IPv4Address]:
    if interface.base is not None and interface.ip is None:
        if unnumbered := [name for name in names if not split_number(name)[1]]:
            raise BadValue(f"{brief(unnumbered)} ends in no number to add to `base`", "give `ip` instead")
        last = 2**32 - 1
        return {
            name: IPv4Address(min(int(interface.base) + int(split_number(name)[1]), last)) for name in names
        }
    if interface.ip is None or interface.base is not None:
        raise BadValue("needs either `base` or `ip`", "give exactly one of them")
    if isinstance(interface.ip, Hostlist):
        if len(interface.ip) != len(names):
            raise BadValue(f"{len(interface.ip)} addresses for {len(names)} hosts", "give one for each host")
        return dict(zip(names, map(parse_address, interface.ip), strict=True))
    if unknown := interface.ip.keys() - set(names):
        raise BadValue(f"{brief(unknown)} is not in this group", "correct the name, or remove it")
    if missing := set(names) - interface.ip.keys():
        raise BadValue(f"{brief(missing)} has no address", "give one for each host")
    return interface.ip


def _check_subnet(
    addresses: dict[str, IPv4Address], subnet: IPv4Network, path: KeyPath, errors: Errors
) -> None:
    if outside := [name for name, address in addresses.items() if address not in subnet]:
        problem = f"{brief(outside)} is outside {subnet} ({outside[0]} has {addresses[outside[0]]})"
        errors.add(path, problem, "correct the address, or widen the subnet")
    edges = (subnet.network_address, subnet.broadcast_address) if subnet.prefixlen < 31 else ()
    for name in (name for name, address in addresses.items() if address in edges):
        problem = f"{name} has {addresses[name]}, the network or broadcast address of {subnet}"
        errors.add(path, problem, "give it another")


def _check_unique(
    addresses: dict[str, IPv4Address], owners: dict[IPv4Address, str], path: KeyPath, errors: Errors
) -> None:
    clashes = []
    for name, address in addresses.items():
        if address in owners:
            clashes.append(name)
        owners.setdefault(address, name)
    if clashes:
        address = addresses[clashes[0]]
        problem = f"{address} is used twice, by {owners[address]} and {clashes[0]}"
        more = f" (and likewise {brief(clashes[1:])})" if clashes[1:] else ""
        errors.add(path, problem + more, "give each interface its own address")
