"""Compares a fabric scan with the site: the cabling, missing hosts, and slow or oversubscribed links."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from motley.derive.topology import levels
from motley.discovery.scan import Fabric, Rate
from motley.model.hostlist import Hostlist, fold, in_order
from motley.model.keys.networks import Switch
from motley.model.site import Host, Site

# Like MF0;leaf1:MQM8700/U1. A chassis has a board's name before the chip's.
MANAGED_SWITCH = re.compile(r"MF0;([^:]+):[^/]*(?:/(\w+))?/U\d+")
# With fewer links of a sort on a switch, the whole fabric says what is usual.
FEWEST_PEERS = 3


class Cable(NamedTuple):
    """As seen from a switch."""

    switch: str
    port: int
    # A switch's name, or an adapter's description.
    far: str
    to_switch: bool
    rate: Rate


@dataclass(frozen=True)
class SlowLink:
    switch: str
    port: int
    to: str
    rate: str
    usual: str


@dataclass(frozen=True)
class Oversubscribed:
    switch: str
    down_gbps: float
    up_gbps: float
    ratio: float


@dataclass(frozen=True)
class Survey:
    switches: dict[str, Switch]
    found: list[str]
    # The site's hosts on this network that the scan missed. They keep the switch that they had.
    missing: list[str]
    # Descriptions that name none of those hosts.
    other_adapters: list[str]
    oversubscribed: list[Oversubscribed]
    slow_links: list[SlowLink]


def survey(site: Site, network: str, fabric: Fabric) -> Survey:
    is_declared = network in site.description.networks
    members = [
        name
        for name, host in site.hosts.items()
        if network in host.addresses or not (is_declared and host.addresses)
    ]
    spellings = {spelt.lower(): name for name in members for spelt in (f"{name}-{network}", name)}
    cables = list(_cables(fabric))
    hosts: dict[str, set[str]] = {cable.switch: set() for cable in cables}
    links: dict[str, set[str]] = {name: set() for name in hosts}
    others = []
    for cable in cables:
        if cable.to_switch:
            links[cable.switch].add(cable.far)
        elif name := spellings.get(re.split(r"[\s.]", cable.far.strip().lower())[0]):
            hosts[cable.switch].add(name)
        else:
            others.append(cable.far)
    found = set[str]().union(*hosts.values())
    missing = set(members) - found
    switches = {
        name: _switch(hosts[name] | missing.intersection(before.hosts), links[name])
        for name in hosts
        for before in [site.discovered.get(network, {}).get(name, Switch())]
    }
    return Survey(
        _unscanned(site.discovered.get(network, {}), switches, missing) | switches,
        in_order(found),
        in_order(name for name in missing if _is_expected(site.hosts[name], network)),
        sorted(others),
        list(_oversubscribed(cables, links)),
        list(_slow_links(cables)),
    )


def _is_expected(host: Host, network: str) -> bool:
    return network in host.addresses or host.profile.has("compute")


def _switch(hosts: Iterable[str], links: Iterable[str]) -> Switch:
    return Switch.model_construct(hosts=Hostlist.parse(fold(hosts)), links=Hostlist.parse(fold(links)))


def _unscanned(
    before: Mapping[str, Switch], now: Mapping[str, Switch], missing: set[str]
) -> dict[str, Switch]:
    """Keeps stored switches that the scan missed, as long as a host that it also missed is on them."""
    gone = {name: set(switch.links) - now.keys() for name, switch in before.items() if name not in now}
    holding = [name for name in gone if not missing.isdisjoint(before[name].hosts)]
    kept = gone.keys() & levels(holding, gone).keys()
    return {name: _switch(missing.intersection(before[name].hosts), before[name].links) for name in kept}


def _switch_names(fabric: Fabric) -> dict[str, str]:
    """Names by GUID. An unnamed switch describes itself by its model, which is not unique."""
    given = {}
    for guid, node in fabric.nodes.items():
        if node.is_switch:
            managed = MANAGED_SWITCH.fullmatch(node.description)
            given[guid] = "-".join(filter(None, managed.groups())) if managed else node.description
    uses = Counter(given.values())
    return {
        guid: name
        if uses[name] == 1 and re.fullmatch(r"[A-Za-z][\w.-]{0,62}", name, re.ASCII)
        else "sw-" + re.sub(r"[^A-Za-z0-9]", "-", guid)[:60]
        for guid, name in given.items()
    }


def _cables(fabric: Fabric) -> Iterator[Cable]:
    names = _switch_names(fabric)
    for ends, rate in sorted(fabric.links.items()):
        for near, far in (ends, ends[::-1]):
            description = fabric.nodes[far.node].description
            # An aggregation node is a part of the switch.
            if near.node in names and near.node != far.node and "Aggregation Node" not in description:
                yield Cable(
                    names[near.node], near.port, names.get(far.node, description), far.node in names, rate
                )


def _oversubscribed(cables: list[Cable], links: dict[str, set[str]]) -> Iterator[Oversubscribed]:
    level = levels({cable.switch for cable in cables if not cable.to_switch}, links)
    down, up = defaultdict[str, float](float), defaultdict[str, float](float)
    for cable in (cable for cable in cables if cable.switch in level):
        own = level[cable.switch]
        if not cable.to_switch or level[cable.far] < own:
            down[cable.switch] += cable.rate.gbps
        elif own == 0 or level[cable.far] > own:
            up[cable.switch] += cable.rate.gbps
    for name in in_order(up):
        if down[name] > up[name] > 0:
            yield Oversubscribed(name, down[name], up[name], round(down[name] / up[name], 2))


def _slow_links(cables: list[Cable]) -> Iterator[SlowLink]:
    """Host links and switch links are compared separately, since split cables halve only the former."""
    rates: dict[tuple[str, bool], Counter[Rate]] = defaultdict(Counter)
    for cable in (cable for cable in cables if cable.rate.gbps):
        for switch in (cable.switch, ""):
            rates[switch, cable.to_switch][cable.rate] += 1

    def usual(switch: str, to_switch: bool) -> Rate:
        counts = rates[switch if rates[switch, to_switch].total() >= FEWEST_PEERS else "", to_switch]
        return max(counts, key=lambda rate: (counts[rate], rate))

    for cable in sorted(cables):
        if cable.rate.gbps and not (cable.to_switch and cable.far < cable.switch):
            ends = (cable.switch, cable.far) if cable.to_switch else (cable.switch,)
            if cable.rate.gbps < (expected := min(usual(end, cable.to_switch) for end in ends)).gbps:
                yield SlowLink(cable.switch, cable.port, cable.far, cable.rate.name, expected.name)
