"""The controllers, and how each host is reached."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import AddressValueError, IPv4Address, IPv4Network

from motley.importing.conversion import Conversion, Record
from motley.importing.nodes import Node
from motley.model.errors import BadInput, quoted
from motley.model.hostlist import brief
from motley.model.resolve import is_host_name
from motley.model.slurm_conf import Setting
from motley.model.slurm_keys import PER_NODE_KEYS

CONTROLLER = re.compile(r"([^()]+)(?:\(([^()]*)\))?")
OLD_CONTROLLERS = (("controlmachine", "controladdr"), ("backupcontroller", "backupaddr"))
NARROWEST_PREFIX, WIDEST_PREFIX = 24, 8


@dataclass
class Reach:
    """The controllers, and the name or address of each host."""

    controllers: list[str] = field(default_factory=list)
    addresses: dict[str, IPv4Address] = field(default_factory=dict)
    domain: str = ""
    # Where Slurm reaches a controller in another way than Motley does.
    controller_addresses: dict[str, str] = field(default_factory=dict)

    def way_to(self, host: str) -> str:
        """The address or name that the site gives the host by default."""
        return str(self.addresses.get(host) or (f"{host}.{self.domain}" if self.domain else host))

    @property
    def subnet(self) -> IPv4Network:
        """The smallest subnet in which no host has the first or the last address."""
        low, high = min(self.addresses.values()), max(self.addresses.values())
        subnet = IPv4Network((low, NARROWEST_PREFIX), strict=False)
        while subnet.prefixlen and not subnet.network_address < low <= high < subnet.broadcast_address:
            subnet = subnet.supernet()
        return subnet


def read_reach(
    conversion: Conversion, hosts: list[Setting], general: Record, nodes: Mapping[str, Node]
) -> Reach:
    """Takes the old names of the controllers' keys out of `general`.

    Each node's `own` keeps only what the site must state.
    """
    controllers = _controllers(conversion, hosts, general)
    machines = {name: node.own.get("NodeHostname", name) for name, node in nodes.items()}
    of_nodes = {name: node.own.get("NodeAddr", machines[name]) for name, node in nodes.items()}
    reach, ways = Reach([*controllers]), of_nodes | controllers
    sharers, addresses = Counter(ways.values()), {host: _address(way) for host, way in ways.items()}
    reach.addresses = {
        host: address
        for host, address in addresses.items()
        if address and not address.is_loopback and sharers[ways[host]] == 1
    }
    if reach.addresses and reach.subnet.prefixlen < WIDEST_PREFIX:
        reach.addresses = {}
    if reach.addresses:
        conversion.to_confirm(f"The subnet {reach.subnet} is the smallest that holds the addresses.")
    domains = {way.removeprefix(f"{host}.") if way != host else "" for host, way in ways.items()}
    if len(domains) == 1 and all(
        way.startswith(f"{host}.") and "." not in host for host, way in ways.items()
    ):
        reach.domain = domains.pop()
    reach.controller_addresses = {host: way for host, way in controllers.items() if way != reach.way_to(host)}
    _leave_shared_machines(conversion, nodes, controllers, machines, of_nodes)
    for name, node in nodes.items():
        if machines[name] == name:
            node.own.pop("NodeHostname", None)
        usual = (
            reach.way_to(name)
            if name in reach.addresses
            else node.own.get("NodeHostname") or reach.way_to(name)
        )
        node.own.pop("NodeAddr", None)
        node.own |= {"NodeAddr": of_nodes[name]} if of_nodes[name] != usual else {}
        for key in PER_NODE_KEYS:
            if setting := node.line.get(key.lower()):
                conversion.fates |= {setting: ("passed", "the nodes' `slurm`")} if key in node.own else {}
                conversion.model("groups", setting)
    return reach


def _leave_shared_machines(
    conversion: Conversion,
    nodes: Mapping[str, Node],
    controllers: Mapping[str, str],
    machines: Mapping[str, str],
    ways: Mapping[str, str],
) -> None:
    """Motley runs one slurmd on each machine, and must not take the admin's own for a node."""
    users = Counter([*machines.values(), *(way for name, way in ways.items() if way != machines[name])])
    shared = [
        name
        for name, machine in machines.items()
        if name not in controllers
        and (
            max(users[machine], users[ways[name]]) > 1
            or machine.partition(".")[0] in controllers
            or ways[name] in controllers.values()
            or any(each == "localhost" or each.startswith("127.") for each in (name, machine, ways[name]))
        )
    ]
    for name in shared:
        nodes[name].keys["managed"] = False
    if shared:
        conversion.to_confirm(
            f"{brief(shared)} has no machine of its own, so Slurm has it and Motley does not manage it."
        )


def _controllers(conversion: Conversion, hosts: list[Setting], general: Record) -> dict[str, str]:
    """Each controller's address or name."""
    stated: list[tuple[str, str, Setting]] = []
    for setting in hosts:
        if not (match := CONTROLLER.fullmatch(setting.value)):
            raise setting.refusal(f"cannot read {quoted(setting.value)}", "write NAME or NAME(ADDRESS)")
        stated.append((match[1], match[2] or "", setting))
    for name_key, address_key in OLD_CONTROLLERS:
        name, address = general.pop(name_key, None), general.pop(address_key, None)
        if name and not hosts:
            stated.append((name.value, address.value if address else "", name))
            conversion.model("groups", address)
    if not stated:
        raise BadInput(
            "no SlurmctldHost or ControlMachine line names a controller; give the whole slurm.conf"
        )
    ways: dict[str, str] = {}
    for names, way, setting in stated:
        conversion.model("groups", setting)
        # Several hosts may take turns at one address.
        for full in names.split(","):
            if not is_host_name(short := full.partition(".")[0]):
                if short != "localhost" and not _address(full):
                    raise setting.refusal(f"{quoted(full)} is not a host's name", "correct it")
                short = f"head{len(ways) + 1}"
                conversion.to_confirm(f"The controller {full} is called {short} here: give its host name.")
            if short in ways:
                raise setting.refusal(f"{short} is a controller twice", "keep one line")
            ways[short] = way or full
    return ways


def _address(text: str) -> IPv4Address | None:
    try:
        return IPv4Address(text)
    except AddressValueError:
        return None
