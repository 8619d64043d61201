"""The resources that a cluster offers to jobs: now, and after the site is applied."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from ..policy.stored import Entities
from ..slurm.commands import Slurm
from .queue import Gres, amount, minutes, read_gres, read_licences

# Slurm's own keys, in lower case.
Settings = dict[str, str]
# A started job cannot survive a change of these plugins. The values are Slurm's defaults.
PLUGINS = {
    "AuthType": "munge",
    "CredType": "munge",
    "JobAcctGatherType": "none",
    "JobContainerType": "none",
    "ProctrackType": "cgroup",
    "SelectType": "cons_tres",
    "SwitchType": "none",
}


@dataclass(frozen=True)
class Node:
    address: str
    # Sockets, cores per socket, and threads per core.
    layout: tuple[int, int, int]
    cpus: int
    memory: int
    disk: int
    features: frozenset[str]
    gres: Gres
    # A dynamic node registers itself, and is not in slurm.conf.
    is_dynamic: bool = False


@dataclass(frozen=True)
class Partition:
    nodes: frozenset[str]
    qos: str
    # By key, like AllowAccounts. Empty where the key bars nobody.
    lists: dict[str, frozenset[str]]
    minutes: float
    least_nodes: int
    most_nodes: float
    cpus_per_node: float
    memory_per_node: float
    needs_reservation: bool


@dataclass(frozen=True)
class Reservation:
    nodes: frozenset[str]
    users: frozenset[str]
    accounts: frozenset[str]
    # The longest time, in minutes, for which the reservation is not in force.
    gap: float
    # A bit for each minute of the week in which no other reservation may have its nodes.
    reserved: int = 0
    # Its first start and its last end.
    span: tuple[datetime, datetime] = field(default=(datetime.min, datetime.max), compare=False)

    def meets(self, other: Reservation) -> bool:
        """Whether both are ever in force at once."""
        starts, ends = zip(self.span, other.span)
        return bool(self.reserved & other.reserved) and max(starts) < min(ends)


@dataclass(frozen=True)
class Offer:
    nodes: dict[str, Node]
    partitions: dict[str, Partition]
    plugins: dict[str, str]
    has_database: bool
    # AccountingStorageEnforce, reduced to associations, limits and qos.
    enforced: frozenset[str]
    # The licences in slurm.conf. `policy` has the remote ones.
    licences: dict[str, int]
    # Empty where the site leaves the database alone.
    policy: Entities = field(default_factory=dict)
    reservations: dict[str, Reservation] = field(default_factory=dict)
    # The nodes of each tree of switches. No job spans two.
    islands: tuple[frozenset[str], ...] = ()

    @property
    def all_licences(self) -> dict[str, int]:
        return self.licences | {
            name: int(each["count"]) for name, each in self.policy.get("licence", {}).items()
        }


def live_offer(slurm: Slurm) -> Offer:
    settings = _lowered(dict(re.findall(r"(?m)^(\w+) += (.*)$", slurm.run("scontrol", "show", "config"))))
    nodes = {each["nodename"]: each for each in shown(slurm, "node")}
    members: dict[str, list[str]] = {}
    for name, each in nodes.items():
        for partition in each.get("partitions", "").split(","):
            members.setdefault(partition, []).append(name)
    partitions = {
        each["partitionname"]: _partition(members.get(each["partitionname"], []), each, settings)
        for each in shown(slurm, "partition")
    }
    offer = _offer(
        {name: _node(each["nodeaddr"], each) for name, each in nodes.items()}, partitions, settings
    )
    return (
        replace(offer, islands=_live_islands(slurm))
        if "tree" in settings.get("topologyplugin", "")
        else offer
    )


def _live_islands(slurm: Slurm) -> tuple[frozenset[str], ...]:
    rows = [
        dict(re.findall(r"(\w+)=(\S+)", line))
        for line in slurm.run("scontrol", "show", "topology").split("\n")
    ]
    below = slurm.expand(",".join(row["Switches"] for row in rows if "Switches" in row))
    tops = (row for row in rows if "Nodes" in row and row["SwitchName"] not in below)
    return tuple(frozenset(slurm.expand(row["Nodes"])) for row in tops)


def wanted_offer(kept: dict[str, Any], now: Offer | None = None) -> Offer:
    """The offer that the table `kept` describes, without its policy."""
    settings, nodes = _lowered(kept["settings"]), {}
    for node_type in kept["node_types"]:
        stated = _node("", _lowered(node_type["settings"]))
        for name in node_type["names"]:
            node = replace(stated, address=kept["nodes"][name])
            nodes[name] = _with_measured(node, now.nodes.get(name, node), settings) if now else node
    registered = now.nodes if now and settings.get("maxnodecount") else {}
    joined = {name: node for name, node in registered.items() if node.is_dynamic and name not in nodes}
    partitions = {
        name: _partition(
            [*each["nodes"], *_taken(joined, each["settings"], kept)], _lowered(each["settings"]), settings
        )
        for name, each in kept["partitions"].items()
    }
    return replace(
        _offer(nodes | joined, partitions, settings), islands=tuple(map(frozenset, kept.get("islands", ())))
    )


def _taken(joined: dict[str, Node], partition: Settings, kept: dict[str, Any]) -> list[str]:
    """The dynamic nodes that a partition offers."""
    names = partition.get("Nodes", "").split(",")
    features = {kept["node_sets"].get(name) for name in names} if joined else set()
    return [name for name, node in joined.items() if names == ["ALL"] or features & node.features]


def _offer(nodes: dict[str, Node], partitions: dict[str, Partition], settings: Settings) -> Offer:
    # Its name from Slurm 25.11 on.
    settings = settings | {
        "jobcontainertype": settings.get("namespacetype") or settings.get("jobcontainertype", "")
    }
    plugins = {
        key: settings.get(key.lower(), default).rpartition("/")[2] or "none"
        for key, default in PLUGINS.items()
    }
    stated = set(settings.get("accountingstorageenforce", "").lower().split(",")) - {"", "none"}
    implied = {
        "associations": stated,
        "limits": stated & {"all", "safe", "limits"},
        "qos": stated & {"all", "qos"},
    }
    enforced = frozenset(filter(implied.get, implied))
    has_database = settings.get("accountingstoragetype", "").endswith("slurmdbd")
    return Offer(
        nodes, partitions, plugins, has_database, enforced, read_licences(settings.get("licenses", ""))
    )


def _partition(nodes: Iterable[str], settings: Settings, general: Settings) -> Partition:
    def most(key: str) -> float:
        return amount(settings.get(key, "")) or amount(general.get(key, "")) or math.inf

    keys = ("AllowGroups", "AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos")
    return Partition(
        nodes=frozenset(nodes),
        qos=settings.get("qos", "").lower(),
        lists={key: frozenset(settings.get(key.lower(), "").split(",")) - {"", "ALL"} for key in keys},
        minutes=minutes(settings.get("maxtime", "")),
        least_nodes=amount(settings.get("minnodes", "")),
        most_nodes=most("maxnodes"),
        cpus_per_node=most("maxcpuspernode"),
        memory_per_node=most("maxmempernode"),
        needs_reservation=settings.get("reqresv", "").upper() == "YES",
    )


def _with_measured(node: Node, live: Node, settings: Settings) -> Node:
    """slurmd can report features and GPU types that are not in slurm.conf."""
    features = node.features | live.features if settings.get("nodefeaturesplugins") else node.features
    is_untyped = not any(kind for _, kind in node.gres) and sum(node.gres.values()) == sum(live.gres.values())
    is_stated = any(kind in live.features - node.features for _, kind in live.gres)
    return replace(node, features=features, gres=live.gres if is_untyped and not is_stated else node.gres)


def _lowered(settings: Settings) -> Settings:
    return {key.lower(): "" if value in ("(null)", "N/A") else value for key, value in settings.items()}


def shown(slurm: Slurm, entity: str, *options: str) -> list[Settings]:
    """Parses `scontrol show`. A reason or a comment may repeat a key, so the first one counts."""
    lines = slurm.run("scontrol", "--all", "--oneliner", *options, "show", entity).splitlines()
    rows = (_lowered(dict(reversed(re.findall(r"(?:^| )(\w+)=(\S*)", line)))) for line in lines)
    return [row for row in rows if f"{entity}name" in row]


def _node(address: str, settings: Settings) -> Node:
    def number(*keys: str) -> int:
        return next((amount(settings[key]) for key in keys if key in settings), 0)

    sockets = (number("boards") or 1) * number("socketsperboard") or number("sockets")
    cores, threads, cpus = number("corespersocket"), number("threadspercore"), number("cputot", "cpus")
    reserved = number("corespeccount") * max(cpus // max(sockets * cores, 1), 1)
    features = settings.get("availablefeatures") or settings.get("features", "")
    return Node(
        address,
        (sockets, cores, threads),
        cpus - reserved,
        number("realmemory") - number("memspeclimit"),
        number("tmpdisk"),
        frozenset(filter(None, features.split(","))),
        read_gres(settings.get("gres", "")),
        "DYNAMIC_NORM" in settings.get("state", ""),
    )
