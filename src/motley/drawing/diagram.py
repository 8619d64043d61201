"""The whole picture: a band for each network, its groups sorted by LNet, routers between, switches below."""

import math
from collections.abc import Iterator
from typing import TypeVar

from motley.derive.topology import trees
from motley.drawing.canvas import LETTER_WIDTH, Box, Canvas
from motley.drawing.cards import COLOURS, Card, group_card
from motley.drawing.switches import draw_tree
from motley.grouping import grouped
from motley.model.description import Group
from motley.model.site import Host, Site
from motley.model.units import counted

Item = TypeVar("Item")
COLUMNS, WIDTH, MARGIN, GAP, HEADING, ROUTER_GAP = 5, 1360, 20, 12, 34, 36
INNER = WIDTH - 2 * (MARGIN + GAP)
CARD_WIDTH = 230
# Name, fill and edge.
KINDS = {
    "ethernet": ("Ethernet", "#eef1f4", "#9aa5b1"),
    "infiniband": ("InfiniBand", "#e4f5f3", "#2a9d8f"),
    "omnipath": ("Omni-Path", "#eaecfb", "#5c6bc0"),
}


def diagram_svg(site: Site) -> str:
    return _Diagram(site).draw()


def _rows(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _places(group: Group) -> list[tuple[str, str]]:
    """The group's LNets, each with its network."""
    return [(group.network_of[key], net) for key, each in group.interfaces.items() for net in each.lnet]


class _Diagram:
    def __init__(self, site: Site) -> None:
        self._site, self._canvas = site, Canvas(f"The cluster {site.name}")
        self._bottom: float = 0
        # By network, then by LNet. An empty name is for the groups on none.
        self._bands: dict[str, dict[str, list[Card]]] = {name: {} for name in site.description.networks}
        self._routers: list[tuple[Card, list[tuple[str, str]]]] = []
        self._sections: dict[tuple[str, str], Box] = {}
        for hosts in grouped(site.hosts.values(), lambda host: host.profile.group_name).values():
            self._sort_in(hosts)

    def _sort_in(self, hosts: list[Host]) -> None:
        profile = hosts[0].profile
        group, places = profile.group, _places(profile.group)
        for network, net in places:
            self._bands[network].setdefault(net, [])
        first = next(iter(self._site.fabrics_of(profile) or group.interfaces), "")
        network, net = places[0] if places else (group.network_of.get(first, ""), "")
        card = group_card(self._site, hosts, network)
        if profile.has("lnet_router"):
            self._routers.append((card, places))
        else:
            self._bands.setdefault(network, {}).setdefault(net, []).append(card)

    def draw(self) -> str:
        self._draw_title()
        order = list(self._bands)
        gutters = []
        for name in order:
            self._draw_band(name)
            # A router is drawn beneath the first of its networks.
            own = [each for each in self._routers if name == min((at for at, _ in each[1]), key=order.index)]
            if own:
                height = max(card.height for card, _ in own)
                gutters.append((own, self._bottom + ROUTER_GAP - GAP, height))
                self._bottom += math.ceil(len(own) / COLUMNS) * (height + ROUTER_GAP) + ROUTER_GAP - GAP
        for own, top, height in gutters:
            self._draw_routers(own, top, height)
        for tree in (tree for tree in trees(self._site) if tree.is_known):
            _, fill, edge = self._kind(tree.network)
            top = self._bottom
            drawn = draw_tree(self._canvas, tree, MARGIN + GAP, top + HEADING, INNER, edge)
            title = f"Switches of {tree.network}, as in topology.conf: {counted(len(tree.nodes), 'node')}"
            self._close_band(title, top, top + HEADING + drawn + GAP, fill, edge)
        return self._canvas.svg(WIDTH, self._bottom + MARGIN - GAP)

    def _draw_title(self) -> None:
        site = self._site
        self._canvas.text(f"{site.name}: {len(site.hosts):,} hosts", MARGIN, 36, 500, 20, is_heading=True)
        cards = [card for band in self._bands.values() for section in band.values() for card in section]
        used = {card.sort for card in cards} | {card.sort for card, _ in self._routers}
        sorts = [sort for sort in COLOURS if sort in used]
        for index, sort in enumerate(sorts):
            left = WIDTH - MARGIN - 125 * (len(sorts) - index)
            self._canvas.box(Box(left, 22, 16, 16), *COLOURS[sort])
            self._canvas.text(sort, left + 22, 35, 100)
        self._bottom = 54

    def _kind(self, name: str) -> tuple[str, str, str]:
        network = self._site.description.networks.get(name)
        return KINDS[network.kind if network else "ethernet"]

    def _draw_band(self, name: str) -> None:
        top, (kind, fill, edge) = self._bottom, self._kind(name)
        shelves: list[dict[str, int]] = []
        for net in sorted(self._bands[name], key=lambda net: (len(net), net)):
            columns = min(len(self._bands[name][net]) or 1, COLUMNS)
            if not shelves or sum(shelves[-1].values()) + columns > COLUMNS:
                shelves.append({})
            shelves[-1][net] = columns
        bottom = top + HEADING
        for shelf in shelves:
            bottom += self._draw_shelf(name, shelf, bottom) + GAP
        if network := self._site.description.networks.get(name):
            count = sum(name in host.addresses for host in self._site.hosts.values())
            self._close_band(
                f"{name}: {kind}, {network.subnet}, {counted(count, 'host')}", top, bottom, fill, edge
            )
        else:
            self._close_band("Known by DNS", top, bottom, fill, edge)

    def _close_band(self, title: str, top: float, bottom: float, fill: str, edge: str) -> None:
        self._canvas.box(Box(MARGIN, top, WIDTH - 2 * MARGIN, bottom - top), fill, edge, is_background=True)
        # Lines pass behind the heading.
        self._canvas.box(Box(MARGIN + GAP, top + 7, len(title) * 15 * LETTER_WIDTH, 21), fill, fill)
        self._canvas.text(title, MARGIN + GAP, top + 22, INNER, 15, is_heading=True)
        self._bottom = bottom + GAP

    def _draw_shelf(self, network: str, shelf: dict[str, int], top: float) -> float:
        """Draws LNets side by side; `shelf` has the columns of each. Returns the height."""
        sections = {net: self._bands[network][net] for net in shelf}
        step = GAP + max((card.height for cards in sections.values() for card in cards), default=0)
        rows = max(math.ceil(len(cards) / shelf[net]) for net, cards in sections.items())
        label = HEADING - 4 if any(shelf) else 0
        height, unit, left = label + rows * step, (INNER + GAP) / sum(shelf.values()), float(MARGIN + GAP)
        for net, cards in sections.items():
            box = self._sections[network, net] = Box(left, top, unit * shelf[net] - GAP, height)
            if net:
                self._canvas.box(box, "#fff", self._kind(network)[2])
                self._canvas.text(f"LNet {net}", left + GAP, top + 20, box.width, 13, is_heading=True)
            for row, some in enumerate(_rows(cards, shelf[net])):
                for column, card in enumerate(some):
                    at = box.left + box.width * (column + 0.5) / shelf[net] - CARD_WIDTH / 2
                    card.draw(self._canvas, Box(at, top + label + row * step, CARD_WIDTH, step - GAP))
            left = box.right + GAP
        return height if label else height - GAP

    def _draw_routers(
        self, routers: list[tuple[Card, list[tuple[str, str]]]], top: float, height: int
    ) -> None:
        def wish(places: list[tuple[str, str]]) -> float:
            """The best position: over the router's narrowest LNet, so that its lines can be straight."""
            return min((self._sections[place] for place in places), key=lambda box: box.width).middle

        pitch = CARD_WIDTH + GAP
        for row, some in enumerate(_rows(sorted(routers, key=lambda each: wish(each[1])), COLUMNS)):
            least = float(MARGIN + GAP)
            for index, (card, places) in enumerate(some):
                most = WIDTH - MARGIN - (len(some) - index) * pitch
                left = min(max(wish(places) - CARD_WIDTH / 2, least), most)
                box = Box(left, top + row * (height + ROUTER_GAP), CARD_WIDTH, height)
                card.draw(self._canvas, box)
                for place in dict.fromkeys(places):
                    self._join(box, self._sections[place])
                least = left + pitch

    def _join(self, router: Box, section: Box) -> None:
        start = router.middle
        end = min(max(start, section.left + 2 * GAP), section.right - GAP)
        near, far = (router.top, section.bottom) if section.top < router.top else (router.bottom, section.top)
        self._canvas.line((start, near), (end, far), COLOURS["LNet routers"][1], 2.5)
