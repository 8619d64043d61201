"""Networks, the interfaces on them, and their switches."""

import itertools

from motley.model.description import Group
from motley.model.errors import Errors, KeyPath, find_cycle
from motley.model.hostlist import brief
from motley.model.keys.networks import Network
from motley.model.resolve import check_name, known_hosts
from motley.model.site import Site

MOST_DATAGRAM_MTU = {"infiniband": 4092, "omnipath": 10_236}


def check(site: Site, errors: Errors) -> None:
    description = site.description
    networks = description.networks
    for path, name in ((("network",), description.network), (("ssh", "network"), description.ssh.network)):
        if name:
            check_name(name, ("networks",), networks, path, errors)
    by_start = sorted(networks.items(), key=lambda item: item[1].subnet)
    for (first, one), (second, other) in itertools.pairwise(by_start):
        if one.subnet.overlaps(other.subnet):
            problem = f'{other.subnet} overlaps {one.subnet} of "{first}"'
            errors.add(("networks", second, "subnet"), problem, "give each network its own subnet")
    for name, network in networks.items():
        for joined in network.reaches:
            check_name(joined, ("networks",), networks, ("networks", name, "reaches"), errors)
        _check_fabric(network, ("networks", name), errors)
        _check_switches(site, name, errors)
    for name, group in description.groups.items():
        _check_interfaces(site, group, ("groups", name, "interfaces"), errors)
    _check_subnet_managers(site, errors)
    _check_stacks(site, errors)


def _check_fabric(network: Network, path: KeyPath, errors: Errors) -> None:
    if errors.is_lost(*path, "kind"):
        return
    if not network.is_fabric or not network.managed:
        for key in network.model_fields_set & {"mode", "subnet_managers", *["mtu"] * (not network.managed)}:
            hint = "remove it, or `managed: false`" if network.is_fabric else "remove it, or correct `kind`"
            errors.add((*path, key), "has no effect on a network that is left to the site", hint)
    elif network.mode != "connected" and (network.mtu or 0) > (most := MOST_DATAGRAM_MTU[network.kind]):
        hint = f"give {most} or less, or add `mode: connected`"
        errors.add((*path, "mtu"), "is too large for datagram mode", hint)


def _check_interfaces(site: Site, group: Group, at: KeyPath, errors: Errors) -> None:
    networks = site.description.networks
    for key, network in group.network_of.items():
        if not errors.is_lost(*at, key, "network"):
            check_name(network, ("networks",), networks, (*at, key), errors)
        if key != network and key in networks:
            errors.add((*at, key), f'has the name of another network than "{network}"', "rename it")
        elif network in networks and network not in group.interfaces and not errors.is_damaged(*at):
            errors.add((*at, key), f'is the first interface on "{network}"', f'name it "{network}"')
    if not {*group.network_of.values()} <= networks.keys() or errors.is_damaged(*at):
        return
    if group.managed and group.interfaces and not errors.lost_in("networks"):
        used = {site.network, site.description.ssh.network}
        for needed in used & networks.keys() - group.interfaces.keys():
            errors.warn(at, f'no address on "{needed}"', "give one, unless DNS knows these hosts")
    _check_cards(site, group, at, errors)


def _check_cards(site: Site, group: Group, at: KeyPath, errors: Errors) -> None:
    networks = site.description.networks
    for kind in MOST_DATAGRAM_MTU:
        keys = [key for key, name in group.network_of.items() if networks[name].kind == kind]
        places = [(group.interfaces[key].pci, group.interfaces[key].port) for key in keys]
        is_ours = group.managed and any(networks[group.network_of[key]].managed for key in keys)
        if any(any(place) and places.count(place) > 1 for place in places):
            errors.add(at, "two interfaces name one port", "give each its own `pci` or `port`")
        elif is_ours and len({group.network_of[key] for key in keys}) > 1 and places.count((None, None)) > 1:
            problem = f"nothing says which {kind} card is on which network"
            errors.warn(at, problem, "add `pci`, or they are taken in the order of their PCI addresses")


def _check_subnet_managers(site: Site, errors: Errors) -> None:
    managing: dict[tuple[str, str], str] = {}
    for name, network in site.description.networks.items():
        path = ("networks", name, "subnet_managers")
        for manager in known_hosts(network.subnet_managers, site.hosts, path, errors):
            profile = site.hosts[manager].profile
            if errors.is_damaged("groups", profile.group_name):
                continue
            interface = profile.group.interfaces.get(name)
            if not profile.group.managed:
                errors.add(path, f"{manager} is not managed", "name only hosts that Motley sets up")
            elif not interface or not interface.device:
                errors.add(path, f'{manager} has no device on "{name}"', "give it an interface with `device`")
            elif (other := managing.setdefault((manager, network.kind), name)) != name:
                errors.add(path, f'{manager} manages "{other}" too', "give each fabric a host of its own")


def _check_stacks(site: Site, errors: Errors) -> None:
    for profile in site.profiles:
        rdma = profile.settings.rdma
        if rdma.packages and rdma.stack != "vendor":
            path = profile.origins["rdma.packages"]
            if "rdma.stack" not in profile.origins and not errors.is_damaged(*path[:-1]):
                errors.add(path, "has no effect alone", "add `stack: vendor`")
        for key, network in site.fabrics_of(profile).items():
            if network.kind == "omnipath" and profile.settings.arch == "aarch64":
                path = ("groups", profile.group_name, "interfaces", key)
                errors.add(path, "Omni-Path has no driver for aarch64", "reach it through an LNet router")


def _check_switches(site: Site, name: str, errors: Errors) -> None:
    path = ("networks", name, "switches")
    stated, groups = site.description.networks[name].switches, site.description.groups
    known = {**site.discovered.get(name, {}), **stated}
    for switch_name, switch in stated.items():
        at = (*path, switch_name)
        named = known_hosts(switch.hosts, {**site.hosts, **groups}, (*at, "hosts"), errors)
        group_of = {each: each if each in groups else site.hosts[each].profile.group_name for each in named}
        if outsiders := [
            each
            for each, group in group_of.items()
            if groups[group].interfaces
            and name not in groups[group].interfaces
            and not errors.is_damaged("groups", group)
        ]:
            hint = "give it one, or take it off this switch"
            errors.add((*at, "hosts"), f'{brief(outsiders)} has no interface on "{name}"', hint)
        for key, others in (("switches", switch.switches), ("links", switch.links)):
            if unknown := [each for each in others if each not in known and not errors.is_lost(*path, each)]:
                errors.add((*at, key), f"no switch {brief(unknown)}", "declare it, or correct the name")
    if loop := " above ".join(find_cycle({each: switch.switches for each, switch in stated.items()})):
        errors.add(path, f"the switches form a loop: {loop}", "use `links` for switches side by side")
