"""The ways from clients to servers that lead through each router."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field

from motley.derive.lnet import gateway
from motley.model.routing import routing
from motley.model.site import Host, Profile, Site


@dataclass
class Crossing:
    # The servers' LNet.
    net: str
    # True: it is used only while routers of a better priority are down.
    is_standby: bool
    clients: list[Profile] = field(default_factory=list)
    servers: list[Profile] = field(default_factory=list)


@functools.lru_cache(maxsize=1)
def crossings(site: Site) -> dict[str, list[Crossing]]:
    """By router: one for each pair of the clients' LNets and the servers'."""
    routes = routing(site)
    found: dict[str, dict[object, Crossing]] = defaultdict(dict)
    for name, filesystem in site.filesystems.items():
        for client in routes.clients(filesystem):
            for server in routes.servers(filesystem):
                for net in routes.usable(client, server):
                    preferred = _routers(site, client, net, only_preferred=True)
                    for router in _routers(site, client, net, only_preferred=False):
                        is_standby = router not in preferred
                        key = (name, client.group.lnets, net, is_standby)
                        way = found[router].setdefault(key, Crossing(net, is_standby))
                        way.clients += [client] if client not in way.clients else []
                        way.servers += [server] if server not in way.servers else []
    return {router: list(ways.values()) for router, ways in found.items()}


def _routers(site: Site, sender: Profile, net: str, only_preferred: bool) -> set[str]:
    found, waiting = set[str](), [sender]
    while waiting:
        table = routing(site).table(waiting.pop()).get(net, ())
        routes = [route for route in table if not site.hosts[route.router].profile.settings.offline]
        best = min(((route.priority, route.hop) for route in routes), default=None)
        new = {each.router for each in routes if not only_preferred or (each.priority, each.hop) == best}
        waiting += [site.hosts[router].profile for router in new - found]
        found |= new
    return found


def next_hops(site: Site, sender: Host, targets: list[str]) -> list[str]:
    """The NIDs that a message for one of these goes to first."""
    by_net = {nid: nid.partition("@")[2] for nid in targets}
    table = routing(site).table(sender.profile)
    direct = [nid for nid, net in by_net.items() if net in sender.profile.group.lnets]
    return direct or [gateway(site, route) for net in by_net.values() for route in table.get(net, ())]
