"""A fabric as a scan found it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from motley.model.errors import Unreadable


class Node(NamedTuple):
    """A switch, or a host's adapter."""

    is_switch: bool
    description: str


class End(NamedTuple):
    node: str
    port: int


class Rate(NamedTuple):
    # 0 where the scan does not say.
    gbps: float = 0
    name: str = ""


@dataclass
class Fabric:
    # By GUID.
    nodes: dict[str, Node] = field(default_factory=dict)
    # Each link once, by its two ends in sorted order.
    links: dict[tuple[End, End], Rate] = field(default_factory=dict)
    # The scan's own error messages.
    errors: list[str] = field(default_factory=list)

    def connect(self, one: End, other: End, rate: Rate) -> None:
        ends = (min(one, other), max(one, other))
        self.links[ends] = max(rate, self.links.get(ends, Rate()))

    def add(self, other: "Fabric") -> None:
        self.nodes |= other.nodes
        self.links |= other.links
        self.errors += other.errors

    def require_switch(self) -> None:
        if not any(node.is_switch for node in self.nodes.values()):
            raise Unreadable("it has no switch; scan from a host whose port is cabled to one, and is up")
