"""Bonds, VLANs and gateways."""

from collections import Counter

from motley.model.description import Group
from motley.model.errors import Errors, KeyPath
from motley.model.keys.networks import Network
from motley.model.site import Site

LONGEST_DEVICE_NAME = 15
MOST_MTU = 9216


def check(site: Site, errors: Errors) -> None:
    networks = site.description.networks
    for name, network in networks.items():
        if not errors.is_damaged("networks", name):
            _check_network(site, name, network, errors)
    for name, group in site.description.groups.items():
        at: KeyPath = ("groups", name, "interfaces")
        if {*group.network_of.values()} <= networks.keys() and not errors.is_damaged(*at):
            _check_bonds(site, group, at, errors)
            _check_devices(site, group, at, errors)


def _check_network(site: Site, name: str, network: Network, errors: Errors) -> None:
    at, stated = ("networks", name), network.model_fields_set
    if network.is_fabric or not network.managed:
        for key in stated & {"vlan", "gateway"}:
            problem = "is only for Ethernet" if network.is_fabric else "has no effect with `managed: false`"
            errors.add((*at, key), problem, "remove it")
        return
    subnet, gateway = network.subnet, network.gateway
    if gateway and (gateway not in subnet or gateway in (subnet[0], subnet[-1])):
        errors.add((*at, "gateway"), f"is no address within {subnet}", "give the router on that network")
    if (network.mtu or 0) > MOST_MTU:
        errors.add((*at, "mtu"), "is too large for Ethernet", f"give {MOST_MTU} or less")
    if errors.is_damaged("groups"):
        return
    groups = {key: group for key, group in site.description.groups.items() if group.managed}
    named = {
        key: [own for own in site.ethernet_of(group) if group.network_of[own] == name]
        for key, group in groups.items()
    }
    if not any(named.values()):
        for key in stated & {"vlan", "gateway", "mtu"}:
            hint = "give its interfaces a `bond`" if key == "mtu" else "give its interfaces a `device`"
            errors.add((*at, key), "has no effect, as Motley sets up no interface on it", hint)
    elif network.vlan:
        for key in (key for key, group in groups.items() if name in group.interfaces and not named[key]):
            problem = f"without a `device`, VLAN {network.vlan} is left to the site here"
            errors.warn(("groups", key, "interfaces", name), problem, "name the card that carries it")


def _check_bonds(site: Site, group: Group, at: KeyPath, errors: Errors) -> None:
    bonds: dict[str | None, tuple[set[str], str]] = {}
    for key, interface in group.interfaces.items():
        network = site.description.networks[group.network_of[key]]
        own = {*interface.bond}, interface.bond_mode
        if not interface.bond:
            if "bond_mode" in interface.model_fields_set:
                errors.add((*at, key, "bond_mode"), "has no effect without `bond`", "remove it")
        elif network.is_fabric or not network.managed:
            errors.add((*at, key, "bond"), "Motley bonds only Ethernet that it manages", "remove it")
        elif len(own[0]) < len(interface.bond):
            errors.add((*at, key, "bond"), "names a card twice", "name each card once")
        elif not interface.device:
            errors.add((*at, key, "bond"), "the bond has no name", "add `device: bond0`")
        elif bonds.setdefault(interface.device, own) != own:
            errors.add((*at, key, "bond"), f"{interface.device} is another bond already", "state it once")
    members = Counter(card for cards, _ in bonds.values() for card in cards)
    devices = {interface.device for interface in group.interfaces.values()}
    for card in (card for card, count in members.items() if count > 1 or card in devices):
        hint = "a card in a bond has no other use, so name the bond as the `device`"
        errors.add(at, f"{card} is in a bond, and is used a second time", hint)


def _check_devices(site: Site, group: Group, at: KeyPath, errors: Errors) -> None:
    networks = site.description.networks
    for key, interface in group.interfaces.items():
        if networks[group.network_of[key]].vlan and "." in (device := interface.device or ""):
            hint = f"write {device.partition('.')[0]}; the network's `vlan` adds the tag"
            errors.add((*at, key, "device"), f"{device} would be tagged twice", hint)
    links = Counter(filter(None, (site.link_of(group, key) for key in group.interfaces)))
    for link, count in links.items():
        if count > 1:
            errors.add(at, f"{link} is the device of two interfaces", "to put it on several LNets, list them")
        elif len(link) > LONGEST_DEVICE_NAME:
            errors.add(at, f"the VLAN's device {link} has over 15 letters", "put the card in a bond of one")
    routed = {group.network_of[key] for key in site.ethernet_of(group)} - {site.network}
    if len(routed := {name for name in routed if networks[name].gateway}) > 1:
        problem = f"{' and '.join(sorted(routed))} both have a gateway, and a host has one default route"
        errors.add(at, problem, "remove one `gateway`")
