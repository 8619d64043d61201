"""Follows the routes between each client and its servers, there and back."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from motley.model.errors import Errors
from motley.model.hostlist import brief
from motley.model.lustre_shares import lustre_source
from motley.model.routing import Routing, routing
from motley.model.site import Profile, Site

# LNet's own limit is 255, which no site comes near.
MOST_HOPS = 32


@dataclass(frozen=True)
class Way:
    routers: frozenset[str]
    # The routers that every path crosses. Paths through an offline router do not count: None if all do.
    vital: frozenset[str] | None


DIRECT = Way(frozenset(), frozenset())


def _either(ways: Iterable[Way | None]) -> Way | None:
    found = [way for way in ways if way]
    vital = [way.vital for way in found if way.vital is not None]
    routers = frozenset().union(*(way.routers for way in found))
    return Way(routers, frozenset.intersection(*vital) if vital else None) if found else None


class _Walker:
    def __init__(self, site: Site, routes: Routing, down: Collection[str] = ()) -> None:
        self._site, self._routing, self._down = site, routes, down
        self._known: dict[tuple[Profile, str], Way | None] = {}

    def between(self, sender: Profile, receiver: Profile) -> Way | None:
        return _either(self._to(sender, net, 0) for net in self._routing.usable(sender, receiver))

    def _to(self, profile: Profile, net: str, hops: int) -> Way | None:
        if net in profile.group.lnets:
            return DIRECT
        if (profile, net) not in self._known and hops < MOST_HOPS:
            # Set first, so that routes that form a loop lead nowhere.
            self._known[profile, net] = None
            routes = self._routing.table(profile).get(net, ())
            self._known[profile, net] = _either([self._through(route.router, net, hops) for route in routes])
        return self._known.get((profile, net))

    def _through(self, router: str, net: str, hops: int) -> Way | None:
        profile = self._site.hosts[router].profile
        if not (rest := self._to(profile, net, hops + 1)):
            return None
        is_out = profile.settings.offline or router in self._down
        vital = None if is_out or rest.vital is None else rest.vital | {router}
        return Way(rest.routers | {router}, vital)


def check(site: Site, errors: Errors) -> None:
    if not site.description.lustre or not _is_whole(site, errors):
        return
    routes = routing(site)
    if not errors.is_damaged("lustre"):
        _check_shares(site, routes, errors)
    walker = _Walker(site, routes)
    cut_off: dict[str, dict[str, set[Profile]]] = defaultdict(lambda: defaultdict(set))
    for name, filesystem in site.filesystems.items():
        faults: dict[tuple[str, str, str], set[Profile]] = defaultdict(set)
        servers = [server for server in routes.servers(filesystem) if server.group.lnets]
        for client in (client for client in routes.clients(filesystem) if client.group.lnets):
            for server in servers:
                there, back = walker.between(client, server), walker.between(server, client)
                if fault := _fault(there, back):
                    faults[fault, client.group_name, server.group_name].add(client)
                for router in {router for way in (there, back) if way for router in way.vital or ()}:
                    cut_off[router][name].add(client)
        for (fault, client_group, server_group), clients in faults.items():
            _report(site, name, fault, _names(site, clients), client_group, server_group, errors)
    for router, by_filesystem in cut_off.items():
        losses = ", and ".join(
            f"{_names(site, each)} off from {name}" for name, each in by_filesystem.items()
        )
        path = ("groups", site.hosts[router].profile.group_name)
        errors.warn(path, f"losing {router} cuts {losses}", "add a second router on the same LNets")


def _check_shares(site: Site, routes: Routing, errors: Errors) -> None:
    for name, share in site.description.shares.items():
        if share.type != "lustre" or not (source := lustre_source(share.source or "")):
            continue
        nets = list(dict.fromkeys(net for _, net in source.mgs))
        clients = [each for each in site.profiles if each.mounts(share) and each.group.managed]
        if apart := [each for each in clients if not each.group.lnets]:
            problem = f"{_names(site, apart)} is on no LNet, so Lustre and its LNet are left to you there"
            errors.warn(("shares", name), problem, "add `lnet` to an interface, or name other `clients`")
        if cut_off := [
            each
            for each in clients
            if each.group.lnets
            and not any(net in each.group.lnets or routes.table(each).get(net) for net in nets)
        ]:
            hint = f"correct it, list {source.filesystem} in `lustre.filesystems`, or state `lnet.routes`"
            problem = f"{_names(site, cut_off)} has no way to {' or '.join(nets)}"
            errors.add(("shares", name, "source"), problem, hint)


def needed_routers(site: Site, down: Collection[str]) -> dict[str, str]:
    """The clients that each router's loss would cut off, while these others are down."""
    routes, cut_off = routing(site), defaultdict(set)
    walker = _Walker(site, routes, down)
    for filesystem in site.filesystems.values():
        for client, server in itertools.product(routes.clients(filesystem), routes.servers(filesystem)):
            for way in filter(None, (walker.between(client, server), walker.between(server, client))):
                for router in way.vital or ():
                    cut_off[router].add(client)
    return {router: _names(site, clients) for router, clients in cut_off.items()}


def _is_whole(site: Site, errors: Errors) -> bool:
    """With a value set aside, an error that is already reported would return as a missing route."""
    description = site.description
    return not (
        errors.lost_in("groups")
        or any(
            errors.is_damaged("groups", name, key)
            for name in description.groups
            for key in ("interfaces", "roles", "lnet")
        )
        or any(errors.is_damaged("overrides", name, "lnet") for name in description.overrides)
    )


def _fault(there: Way | None, back: Way | None) -> str:
    if not there or not back:
        return "no way back" if there else "no way there"
    if there.vital is None or back.vital is None:
        return "offline"
    return "uneven" if there.routers != back.routers else ""


def _names(site: Site, profiles: Iterable[Profile]) -> str:
    return brief(host.name for profile in profiles for host in site.profiles[profile])


def _report(
    site: Site, name: str, fault: str, clients: str, client_group: str, server_group: str, errors: Errors
) -> None:
    path, groups = ("lustre", "filesystems", name, "clients"), site.description.groups
    near = f"{clients} on {', '.join(groups[client_group].lnets)}"
    far = f'"{server_group}" on {", ".join(groups[server_group].lnets)}'
    is_stated = any(profile.settings.lnet.routes is not None for profile in site.profiles)
    if fault == "no way there":
        hint = "add an lnet_router on both" + (", or the route to `lnet.routes`" if is_stated else "")
        errors.add(path, f"{near} has no way to the servers {far}", hint)
    elif fault == "no way back":
        hint = "add the route to `lnet.routes` of the servers, or of a router between"
        errors.add(path, f"the servers {far} have no way back to {near}", hint)
    elif fault == "offline":
        errors.warn(path, f"{near} reaches {far} only through offline routers", "it cannot mount meanwhile")
    else:
        hint = "list the same routers in `lnet.routes` on both sides, or remove it"
        errors.warn(path, f"{near} and {far} use different routers for each other", hint)
