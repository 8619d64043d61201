"""LNets, the interfaces on them, routers, and routes that the site states."""

from collections import Counter

from motley.model.description import Group
from motley.model.errors import Errors, KeyPath
from motley.model.hostlist import brief
from motley.model.keys.lnet import StatedRoute
from motley.model.resolve import known_hosts
from motley.model.rules import lnet_tunables
from motley.model.site import Profile, Site

MOST_INTERFACES = 200


def check(site: Site, errors: Errors) -> None:
    description = site.description
    for name, group in description.groups.items():
        if not errors.is_damaged("groups", name, "interfaces"):
            _check_interfaces(site, name, group, errors)
            _check_purpose(site, name, group, errors)
    carriers = _check_carriers(site, errors)
    for profile in site.profiles:
        _check_stated(site, profile, errors)
    if description.lustre:
        lnet_tunables.check(site, description.lustre, carriers, errors)


def _check_interfaces(site: Site, name: str, group: Group, errors: Errors) -> None:
    at = ("groups", name, "interfaces")
    for key, interface in group.interfaces.items():
        if interface.lnet and not interface.device:
            errors.add((*at, key), "LNet needs the interface's name", "add `device`, like ib0")
        for net in (net for net, count in Counter(interface.lnet).items() if count > 1):
            errors.add((*at, key, "lnet"), f"repeats its NID on {net}", f"list {net} once")
        network = site.description.networks.get(group.network_of[key])
        is_ethernet = network and not network.is_fabric and not errors.is_damaged("networks")
        if is_ethernet and any(net.startswith("o2ib") for net in interface.lnet):
            hint = "use tcp, correct the network's `kind`, or set RoCE up yourself"
            errors.warn((*at, key, "lnet"), "o2ib needs RDMA, and this is Ethernet", hint)
    lustre = site.description.lustre
    most = lustre.settings.get("max_interfaces", MOST_INTERFACES) if lustre else MOST_INTERFACES
    if (count := sum(len(interface.lnet) for interface in group.interfaces.values())) > most:
        errors.add(at, f"{count} NIDs are more than LNet's {most}", "raise `lustre.settings.max_interfaces`")


def _check_purpose(site: Site, name: str, group: Group, errors: Errors) -> None:
    if errors.is_lost("groups", name, "roles") or errors.is_damaged("lustre"):
        return
    path, profiles = ("groups", name), (each for each in site.profiles if each.group_name == name)
    is_client = any(name in filesystem.clients for filesystem in site.filesystems.values())
    has_role = {"lnet_router", "lustre_server"}.intersection(group.roles)
    if has_role and not site.description.lustre:
        errors.add((*path, "roles"), f"{min(has_role)} needs Lustre", "add `lustre: {version: 2.17.0}`")
    elif "lnet_router" in group.roles and len(group.lnets) < 2:
        errors.add(path, "a router needs two LNets", "give its interfaces different `lnet` keys")
    elif (has_role or is_client) and not group.lnets:
        hint = "add `lnet` to an interface, like o2ib or tcp"
        errors.add(path, "is on no LNet, and Lustre needs one", hint)
    elif group.lnets and not (has_role or is_client or any(map(site.runs_lnet, profiles))):
        errors.warn(path, "is on an LNet and mounts nothing", "add it to a file system's `clients`")


def _check_carriers(site: Site, errors: Errors) -> dict[str, str]:
    """Returns each LNet's network. Hosts on one LNet must reach each other without an LNet router."""
    networks, carriers = site.description.networks, dict[str, str]()
    island = {name: {name} for name in networks}
    for name, network in networks.items():
        joined = island[name].union(*(island[other] for other in network.reaches if other in networks))
        island |= dict.fromkeys(joined, joined)
    first_group: dict[str, str] = {}
    for name, group in site.description.groups.items():
        for key, network_name in group.network_of.items():
            for net in group.interfaces[key].lnet if network_name in networks else ():
                first, owner = carriers.setdefault(net, network_name), first_group.setdefault(net, name)
                is_mixed = net.startswith("o2ib") and networks[first].kind != networks[network_name].kind
                if is_mixed or network_name not in island[first]:
                    problem = f'{net} is on "{network_name}" here and on "{first}" in group "{owner}"'
                    problem += ", which are not connected"
                    hint = "give each network an LNet of its own"
                    hint += "" if is_mixed else ", or say with `reaches` that IP routing joins them"
                    errors.add(("groups", name, "interfaces", key, "lnet"), problem, hint)
    return carriers


def _check_stated(site: Site, profile: Profile, errors: Errors) -> None:
    if errors.is_damaged("groups", profile.group_name):
        return
    for key in ("lnet.priority", "lnet.buffers"):
        if key in profile.origins and not profile.has("lnet_router"):
            errors.add(profile.origins[key], "has no effect here", "it is a router's; remove it")
    for index, route in enumerate(profile.settings.lnet.routes or ()):
        _check_route(site, profile, route, (*profile.origins["lnet.routes"], index), errors)


def _check_route(site: Site, profile: Profile, route: StatedRoute, path: KeyPath, errors: Errors) -> None:
    groups, own = site.description.groups, profile.group.lnets
    if route.net in own:
        errors.add(path, f"{route.net} is a local LNet, which takes no route", "remove it")
    named = known_hosts(route.via, {**site.hosts, **groups}, (*path, "via"), errors)
    group_of = {name: groups[name] if name in groups else site.hosts[name].profile.group for name in named}
    if errors.is_damaged("groups"):
        return
    if others := [name for name, group in group_of.items() if "lnet_router" not in group.roles]:
        errors.add((*path, "via"), f"{brief(others)} is no router", "give it the role lnet_router")
    elif remote := [name for name, group in group_of.items() if {*own}.isdisjoint(group.lnets)]:
        hint = f"a gateway must be on {' or '.join(own) or 'a local LNet'}"
        errors.add((*path, "via"), f"{brief(remote)} is on no LNet of these hosts", hint)
    elif route.hop == 1 and (
        far := [name for name, group in group_of.items() if route.net not in group.lnets]
    ):
        problem = f"{brief(far)} is not on {route.net}, so LNet marks a route of one hop as down"
        errors.add((*path, "hop"), problem, "remove `hop`, or state the true one")
