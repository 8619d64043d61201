"""The lab's network: a bridge with no route out."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from motley.lab.places import LABEL, NETWORK
from motley.lab.process import attempt, execute, query
from motley.model.errors import Failure

SPARE_SUBNETS = tuple(map(IPv4Network, ("10.213.47.0/24", "172.29.213.0/24", "192.168.213.0/24")))


def mac_of(address: IPv4Address) -> str:
    """A fixed one, because neighbours keep an old MAC for half a minute."""
    return f"02:00:{address.packed.hex(':')}"


@dataclass(frozen=True)
class LabNetwork:
    bridge: str
    subnet: IPv4Network

    @classmethod
    def find(cls) -> "LabNetwork | None":
        if not shutil.which("podman"):
            return None
        for found in query("podman", "network", "ls", "--format=json", "--filter", f"label={LABEL}"):
            if found["name"] == NETWORK:
                return cls(found["network_interface"], IPv4Network(found["subnets"][0]["subnet"]))
        return None

    @classmethod
    def ensure(cls, subnet: IPv4Network) -> "LabNetwork":
        if not cls.find():
            options = ("--internal", "--disable-dns", f"--label={LABEL}", f"--subnet={subnet}")
            execute("podman", "network", "create", *options, NETWORK)
        network = cls.find()
        if not network or network.subnet != subnet:
            raise Failure("the lab is up on another subnet; run `lab.down` first")
        network.attach()
        return network

    @property
    def gateway(self) -> IPv4Address:
        return self.subnet.network_address + 1

    def attach(self) -> None:
        """Podman gives an internal bridge no address, and lab traffic would follow the default route out."""
        if not Path("/sys/class/net", self.bridge).exists():
            execute("ip", "link", "add", self.bridge, "type", "bridge")
        execute("ip", "address", "replace", f"{self.gateway}/{self.subnet.prefixlen}", "dev", self.bridge)
        # Or the bridge takes a container's MAC, and the others lose the proxy when that container goes.
        execute("ip", "link", "set", self.bridge, "address", mac_of(self.gateway), "up")

    def require_routes(self, addresses: Iterable[IPv4Address]) -> None:
        for address in addresses:
            (route,) = query("ip", "-json", "route", "get", address)
            if route.get("dev") != self.bridge or "gateway" in route:
                raise Failure(f"the route to {address} leads to {route.get('dev')}, not to the lab")

    def remove(self) -> None:
        attempt("ip", "link", "delete", self.bridge)
        execute("podman", "network", "rm", NETWORK)


def routed_subnets() -> list[IPv4Network]:
    """All that the machine has a route for, apart from the lab's own and the default."""
    lab = LabNetwork.find()
    routes = query("ip", "-4", "-json", "route", "show", "table", "all")
    others = [route["dst"] for route in routes if not lab or route.get("dev") != lab.bridge]
    found = [IPv4Network(destination) for destination in others if destination != "default"]
    # A VPN covers the default route with two halves.
    return [subnet for subnet in found if subnet.prefixlen > 1]


def free_subnet(wanted: IPv4Network = SPARE_SUBNETS[0]) -> IPv4Network:
    routed = routed_subnets()
    for subnet in (wanted, *SPARE_SUBNETS):
        if not any(subnet.overlaps(other) for other in routed):
            return subnet
    raise Failure(f"this machine has routes for {wanted} and every spare subnet; give the site a free one")
