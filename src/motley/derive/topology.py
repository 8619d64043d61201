"""Slurm's topology.conf, from the switches that were discovered or declared."""

import functools
import graphlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from motley.model.hostlist import fold, in_order
from motley.model.site import Site

Graph = Mapping[str, set[str]]


@dataclass
class Tree:
    """Switches that are connected. As in Slurm, each has either nodes or switches below it."""

    network: str
    leaves: dict[str, set[str]] = field(default_factory=dict)
    # Lower ones first.
    above: dict[str, set[str]] = field(default_factory=dict)
    # False: one made-up switch holds nodes whose cables nobody has told.
    is_known: bool = True

    @property
    def nodes(self) -> set[str]:
        return set().union(*self.leaves.values())

    @property
    def tops(self) -> set[str]:
        return {*self.leaves, *self.above}.difference(*self.above.values())

    def reach(self) -> dict[str, set[str]]:
        """The leaves beneath each switch."""
        found = {leaf: {leaf} for leaf in self.leaves}
        for name, children in self.above.items():
            found[name] = set().union(*(found[child] for child in children))
        return found

    def spare_name(self, name: str) -> str:
        return name if name not in self.leaves and name not in self.above else self.spare_name(name + "_")


@dataclass
class Cabling:
    hosts: dict[str, set[str]]
    # Stated outright.
    below: dict[str, set[str]]
    # In both directions.
    links: dict[str, set[str]]


def levels(starts: Iterable[str], links: Graph) -> dict[str, int]:
    """The fewest links between each switch and one of these."""
    found, front = dict[str, int](), set(starts)
    for level in range(len(links) + 1):
        found |= dict.fromkeys(front, level)
        if not (front := {other for name in front for other in links.get(name, ())} - found.keys()):
            break
    return found


def cabling(site: Site, network: str) -> Cabling:
    members = defaultdict(set)
    for host in site.hosts.values():
        members[host.name].add(host.name)
        members[host.profile.group_name].add(host.name)
    found = Cabling(defaultdict(set), defaultdict(set), defaultdict(set))
    placed_by_hand: set[str] = set()
    declared = site.description.networks.get(network)
    for switches in (declared.switches if declared else {}, site.discovered.get(network, {})):
        for name, switch in switches.items():
            found.hosts[name] |= {host for each in switch.hosts for host in members[each]} - placed_by_hand
            found.below[name] |= set(switch.switches)
            found.links[name] |= set()
            for other in {*switch.links, *switch.switches} - {name}:
                found.links[name].add(other)
                found.links[other].add(name)
        placed_by_hand = placed_by_hand.union(*found.hosts.values())
    return found


@functools.lru_cache(maxsize=1)
def trees(site: Site) -> list[Tree]:
    """Every compute node is on one leaf. None where no switch is known, and no job could span two fabrics."""
    networks = site.description.networks
    has_switches = any(site.discovered.values()) or any(network.switches for network in networks.values())
    if not has_switches and not _mixes_fabrics(site):
        return []
    waiting = {host.name for host in site.with_role("compute")}
    found = []
    # A node belongs where its MPI traffic goes.
    declared = sorted(networks, key=lambda name: (not networks[name].is_fabric, name != site.network))
    for name in dict.fromkeys([*(each for each in site.discovered if each not in networks), *declared]):
        own = _cabled_trees(name, cabling(site, name), waiting)
        waiting = waiting.difference(*(tree.nodes for tree in own))
        rest = {node for node in waiting if name in site.hosts[node].addresses}
        waiting -= rest
        if rest and len(own) == 1:
            own[0].leaves[own[0].spare_name(f"{name}-unplaced")] = rest
        elif rest:
            own.append(Tree(name, {f"{name}-unplaced" if own else name: rest}, is_known=False))
        found += own
    if waiting:
        found.append(Tree("", {"unplaced": waiting}, is_known=False))
    for tree in found:
        _join(tree)
    return found


def _mixes_fabrics(site: Site) -> bool:
    """Whether a partition has nodes on fabrics, with no fabric that all of those are on."""
    for nodes in site.partitions.values():
        groups = {site.hosts[node].profile.group_name: site.hosts[node].profile for node in nodes}
        on = [{each.group.network_of[key] for key in site.fabrics_of(each)} for each in groups.values()]
        if (cabled := [*filter(None, on)]) and not set.intersection(*cabled):
            return True
    return False


def _cabled_trees(network: str, cables: Cabling, nodes: set[str]) -> list[Tree]:
    islands: list[set[str]] = []
    for name in in_order(cables.links):
        if not any(name in island for island in islands):
            islands.append(set(levels([name], cables.links)))
    found = []
    # With two planes, the one that has more nodes takes all of them.
    islands.sort(key=lambda each: -len(nodes & set().union(*(cables.hosts[name] for name in each))))
    for island in islands:
        if holding := {name: on for name in in_order(island) if (on := cables.hosts[name] & nodes)}:
            found.append(_tree(network, cables, holding))
            nodes = nodes - found[-1].nodes
    return found


def _tree(network: str, cables: Cabling, holding: dict[str, set[str]]) -> Tree:
    tree, placed = Tree(network), set[str]()
    # The fullest first, so that hosts with a card on each rail stay together.
    for name in sorted(holding, key=lambda name: -len(holding[name])):
        if nodes := holding[name] - placed:
            tree.leaves[name] = nodes
            placed |= nodes
    reach = {leaf: {leaf} for leaf in tree.leaves}
    below = _directed(cables, levels(holding, cables.links))
    for name in graphlib.TopologicalSorter(below).static_order():
        children = below[name] & reach.keys()
        beneath = set[str]().union(*(reach[child] for child in children))
        if children and name in tree.leaves:
            own = tree.spare_name(f"{name}-nodes")
            tree.leaves[own], reach[own] = tree.leaves.pop(name), reach[name]
            children, beneath = children | {own}, beneath | reach[own]
        # A switch with only storage on it looks like one above the core, and joins nothing.
        joins = all(reach[child] != beneath for child in children)
        if children and (joins or children <= cables.below[name]):
            tree.above[name], reach[name] = children, beneath
    return tree


def _directed(cables: Cabling, level: dict[str, int]) -> dict[str, set[str]]:
    """The switches below each. Where the site states any direction, only what it states counts."""
    if any(cables.below[name] for name in level):
        return {name: cables.below[name] for name in sorted(level)}
    return {
        name: {other for other in cables.links[name] if level[other] < level[name]} for name in sorted(level)
    }


def _join(tree: Tree) -> None:
    """Switches that are cabled side by side have none above them, and Slurm would keep each job to one."""
    if all(len(leaves) < len(tree.leaves) for leaves in tree.reach().values()):
        tree.above[tree.spare_name(f"{tree.network}-top")] = tree.tops


def topology_lines(site: Site) -> list[dict[str, str]]:
    found = trees(site)
    uses = Counter(name for tree in found for name in (*tree.leaves, *tree.above))
    lines = []
    for number, tree in enumerate(found, 1):
        switches = (*tree.leaves, *tree.above)
        names = {name: name if uses[name] == 1 else f"{name}.{number}" for name in switches}
        for leaf in in_order(tree.leaves):
            lines.append({"SwitchName": names[leaf], "Nodes": fold(tree.leaves[leaf])})
        for name in in_order(tree.above):
            below = fold(names[child] for child in tree.above[name])
            lines.append({"SwitchName": names[name], "Switches": below})
    return lines
