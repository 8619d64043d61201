"""Derives each host's LNet routes: the shortest ways between clients and servers, and back."""

import functools
import itertools
import math
from collections import defaultdict, deque
from typing import NamedTuple

from motley.grouping import grouped
from motley.model.keys.lustre import LustreFilesystem
from motley.model.site import Host, Profile, Site

Lnets = tuple[str, ...]
# A local LNet, and a far one.
Pair = tuple[str, str]


class Route(NamedTuple):
    net: str
    router: str
    # The LNet on which the router is reached.
    gateway_net: str
    hop: int
    priority: int


class Routing:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._routers_on: dict[str, list[Host]] = defaultdict(list)
        for router in site.with_role("lnet_router"):
            for net in router.profile.group.lnets:
                self._routers_on[net].append(router)
        self._distances = functools.cache(self._measure)
        self._gateways = functools.cache(self._nearest_gateways)
        self._tables: dict[Profile, dict[str, tuple[Route, ...]]] = defaultdict(dict)
        for profile in site.profiles:
            self._take_stated(profile)
        self._fill()

    def table(self, profile: Profile) -> dict[str, tuple[Route, ...]]:
        """The host's routes, by the LNet that they lead to."""
        return self._tables.get(profile, {})

    def routes(self, profile: Profile) -> list[Route]:
        table = self.table(profile)
        return [route for net in sorted(table, key=lambda net: (len(net), net)) for route in table[net]]

    def clients(self, filesystem: LustreFilesystem) -> list[Profile]:
        """The clients, including those that mount a part of the file system as a share."""
        site = self._site
        names = {name.partition("/")[0] for name, each in site.filesystems.items() if each is filesystem}
        return [
            profile
            for profile in site.profiles
            if profile.group_name in filesystem.clients
            or (
                profile.group.lnets
                and any(source.filesystem in names for _, source in site.lustre_shares_of(profile))
            )
        ]

    def servers(self, filesystem: LustreFilesystem) -> list[Profile]:
        """The servers, including the MGS, which several file systems may share."""
        hosts = self._site.hosts
        holding_mgs = {hosts[name].profile for name in filesystem.mgs if name in hosts}
        return [
            profile
            for profile in self._site.profiles
            if profile.group_name in filesystem.servers or profile in holding_mgs
        ]

    def usable(self, sender: Profile, receiver: Profile) -> list[str]:
        """The receiver's LNets to address: those that they share, or else those with routes."""
        own, theirs = sender.group.lnets, receiver.group.lnets
        return [net for net in theirs if net in own] or [net for net in theirs if self.table(sender).get(net)]

    def _measure(self, target: str) -> dict[str, int]:
        """The number of routers between each LNet and the target."""
        distances, waiting, crossed = {target: 0}, deque([target]), set()
        while waiting:
            net = waiting.popleft()
            for router in self._routers_on.get(net, ()):
                if router.profile not in crossed:
                    crossed.add(router.profile)
                    further = [other for other in router.profile.group.lnets if other not in distances]
                    distances |= dict.fromkeys(further, distances[net] + 1)
                    waiting += further
        return distances

    def _distance(self, nets: Lnets, target: str) -> float:
        distances = self._distances(target)
        return min((distances.get(net, math.inf) for net in nets), default=math.inf)

    def _nearest_gateways(self, nets: Lnets, target: str) -> tuple[Route, ...]:
        """One route for each router, as LNet's discovery merges a router's NIDs into one peer."""
        distance, found = self._distance(nets, target), dict[str, Route]()
        for net in nets if 0 < distance < math.inf else ():
            for router in self._routers_on.get(net, ()):
                if self._distance(router.profile.group.lnets, target) < distance:
                    priority = router.profile.settings.lnet.priority
                    found.setdefault(router.name, Route(target, router.name, net, int(distance), priority))
        return tuple(found.values())

    def _take_stated(self, profile: Profile) -> None:
        """Routes that cannot work are left out; `check` reports them."""
        own = profile.group.lnets
        for stated in profile.settings.lnet.routes or ():
            named = set(stated.via)
            found = {route.router: route for route in self._tables[profile].get(stated.net, ())}
            for net in own if stated.net not in own else ():
                for router in self._routers_on.get(net, ()):
                    if {router.name, router.profile.group_name} & named:
                        hop = stated.hop or min(
                            self._distance(router.profile.group.lnets, stated.net) + 1, 255
                        )
                        usual = router.profile.settings.lnet.priority
                        priority = usual if stated.priority is None else stated.priority
                        found.setdefault(router.name, Route(stated.net, router.name, net, int(hop), priority))
            self._tables[profile][stated.net] = tuple(found.values())

    def _pairs(self) -> dict[Profile, set[Pair]]:
        """For each client and server: the pairs of a local and a remote LNet that it sends between."""
        sides = [
            (clients, servers)
            for filesystem in self._site.filesystems.values()
            for clients, servers in itertools.product(
                _by_lnets(self.clients(filesystem)), _by_lnets(self.servers(filesystem))
            )
            if {*clients[0].group.lnets}.isdisjoint(servers[0].group.lnets)
        ]
        pairs: dict[Profile, set[Pair]] = defaultdict(set)
        count = -1
        # LNet takes any route to any of a peer's LNets, also one that is there for another peer's sake.
        while count < (count := sum(map(len, pairs.values()))):
            for clients, servers in sides:
                ours, theirs = clients[0].group.lnets, servers[0].group.lnets
                used = self._nearest_pairs(ours, theirs)
                used |= {(near, far) for each in clients for near, far in pairs[each] if far in theirs}
                used |= {(near, far) for each in servers for far, near in pairs[each] if near in ours}
                for client in clients:
                    pairs[client] |= used
                for server in servers:
                    pairs[server] |= {(far, near) for near, far in used}
        return pairs

    def _nearest_pairs(self, ours: Lnets, theirs: Lnets) -> set[Pair]:
        apart = {(near, far): self._distance((near,), far) for near in ours for far in theirs}
        least = min(apart.values(), default=math.inf)
        return {pair for pair in apart if least == apart[pair] < math.inf}

    def _fill(self) -> None:
        for profile, pairs in self._pairs().items():
            if profile.settings.lnet.routes is None:
                for far in {far for _, far in pairs}:
                    nets = tuple(net for net in profile.group.lnets if (net, far) in pairs)
                    self._tables[profile][far] = self._gateways_from_each(profile, nets, far)
        # LNet does not learn routes, so each router on the way needs the route too.
        waiting = [(profile, target) for profile, table in self._tables.items() for target in table]
        done = set(waiting)
        while waiting:
            profile, target = waiting.pop()
            for route in self._tables[profile].get(target, ()):
                router = self._site.hosts[route.router].profile
                if (router, target) not in done and target not in router.group.lnets:
                    if router.settings.lnet.routes is None:
                        self._tables[router][target] = self._gateways(router.group.lnets, target)
                    done.add((router, target))
                    waiting.append((router, target))

    def _gateways_from_each(self, profile: Profile, nets: Lnets, target: str) -> tuple[Route, ...]:
        # A router takes only its shortest routes, as a longer one could form a loop.
        if profile.has("lnet_router"):
            return self._gateways(profile.group.lnets, target)
        found = {route.router: route for net in reversed(nets) for route in self._gateways((net,), target)}
        return tuple(found.values())


def _by_lnets(profiles: list[Profile]) -> list[list[Profile]]:
    return list(grouped(profiles, lambda profile: profile.group.lnets).values())


@functools.lru_cache(maxsize=4)
def routing(site: Site) -> Routing:
    return Routing(site)
