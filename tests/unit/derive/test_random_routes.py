"""Random topologies, rendered and then walked by a simulator that shares no code with Motley."""

import random
import re
from collections import Counter

import pytest
import yaml

from forwarding import Network, read_peer
from motley.applying.render import render
from motley.model.errors import InvalidSite
from motley.model.hostlist import Hostlist
from sites import load

SEEDS = range(28)


class Topology:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        kinds = [dice.choice(["ethernet", "infiniband", "omnipath"]) for _ in range(dice.randint(2, 4))]
        self.networks = {f"w{n}": {"kind": kind, "subnet": f"10.{n}.0.0/16"} for n, kind in enumerate(kinds)}
        self.wires = {
            f"{'tcp' if kind == 'ethernet' else 'o2ib'}{n * 10 + label or ''}": n
            for n, kind in enumerate(kinds)
            for label in range(dice.choice([1, 1, 2]))
        }
        self.groups, self.addresses, self.lnets, nets = {}, {}, {}, list(self.wires)
        dice.shuffle(nets)
        # Mostly a tree that joins them all, and some more routers beside it.
        joins = [[net, dice.choice(nets[:n])] for n, net in enumerate(nets) if n and dice.random() < 0.9]
        joins += [self.some(3) + self.some(1) for _ in range(dice.randint(0, 2))]
        self.routers = [
            name
            for each in joins
            if len(set(each)) > 1
            for name in self.add("lnet_router", each, dice.randint(1, 2))
        ]
        self.servers = [self.add("lustre_server", self.some(2))[0] for _ in range(dice.randint(1, 3))]
        self.clients = [self.add(None, self.some(2))[0] for _ in range(dice.randint(1, 3))]
        self.filesystems = {"one": (self.servers[:2], self.clients)}
        if len(self.servers) > 2:
            self.filesystems["two"] = (self.servers[2:], self.clients[:1])

    def some(self, most):
        return self.dice.sample(list(self.wires), min(self.dice.randint(1, most), len(self.wires)))

    def add(self, role, nets, size=1):
        number, interfaces = len(self.groups) + 1, {}
        names = [f"g{number}h{n + 1}" for n in range(size)]
        for wire in sorted({self.wires[net] for net in nets}):
            for rail in range(self.dice.choice([1, 1, 2])):
                device, base = f"if{wire}{rail}", f"10.{wire}.{number}.{rail * 100}"
                labels = sorted({net for net in nets if self.wires[net] == wire})
                interface = {"network": f"w{wire}", "device": device, "base": base, "lnet": labels}
                interfaces[f"w{wire}{'b' * rail}"] = interface
                for n, name in enumerate(names, 1):
                    self.addresses.setdefault(name, {})[device] = f"10.{wire}.{number}.{rail * 100 + n}"
        group = {"hosts": names, "roles": [role] if role else [], "interfaces": interfaces}
        group |= {"managed": self.dice.random() < 0.3} if role else {}
        group |= {"lnet": {"priority": self.dice.choice([0, 0, 1])}} if role == "lnet_router" else {}
        self.groups[f"g{number}"] = group
        self.lnets |= dict.fromkeys(names, frozenset(nets))
        return names

    def pairs(self):
        return [
            (fs, c, s)
            for fs, (servers, clients) in self.filesystems.items()
            for c in clients
            for s in servers
        ]

    def is_joined(self, client, server):
        reached = set(self.lnets[client])
        for _ in self.routers:
            reached.update(*(self.lnets[each] for each in self.routers if self.lnets[each] & reached))
        return bool(reached & self.lnets[server])

    def text(self):
        filesystems = {
            name: {
                "servers": [host.split("h")[0] for host in servers],
                "mgs": servers,
                "mount": f"/{name}",
                "clients": [host.split("h")[0] for host in clients],
            }
            for name, (servers, clients) in self.filesystems.items()
        }
        site = {"plugin": "motley.hpc.cluster", "name": "random", "os": "debian13", "example": True}
        site |= {"names": {"managed": False}, "time": {"managed": False}, "networks": self.networks}
        head = {"hosts": "head1", "roles": ["controller", "compute"], "cpu": {"cores": 1}, "memory": "2G"}
        site["groups"] = {"head": head | {"arch": "x86_64"}, **self.groups}
        return yaml.safe_dump(site | {"lustre": {"version": "2.17.0", "filesystems": filesystems}})


def warned_losses(site):
    return {
        (router[1], filesystem, client)
        for warning in site.warnings
        if (router := re.match(r"losing (\w+) cuts", warning.problem))
        for clients, filesystem in re.findall(r"(\S+) off from (\w+)", warning.problem)
        for client in Hostlist.parse(clients)
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_each_client_reaches_each_server_and_the_way_back_is_the_same(tmp_path, seed):
    topology = Topology(seed)
    if not all(topology.is_joined(client, server) for _, client, server in topology.pairs()):
        with pytest.raises(InvalidSite) as refusal:
            load(tmp_path, topology.text())
        errors = [each.problem for each in refusal.value.diagnostics if each.severity == "error"]
        assert all("has no way to the servers" in problem for problem in errors)
        return
    site = load(tmp_path, topology.text())
    render(site, site.select(",".join(topology.groups)), tmp_path / "out", print)
    peers = {name: read_peer(tmp_path / "out" / name, each) for name, each in topology.addresses.items()}
    network, losses = Network(peers.values()), set()
    for filesystem, client, server in topology.pairs():
        there, back = network.exchange(peers[client], peers[server])
        assert there == {routers[::-1] for routers in back}
        losses |= {(router, filesystem, client) for router in set.intersection(*map(set, there))}
        failover = peers[client].mounts[filesystem][topology.filesystems[filesystem][0].index(server)]
        assert {network.owners[nid].name for nid in failover} == {server}
        assert all(network.paths(peers[client], nid) for nid in failover)
    assert warned_losses(site) == losses
    assert not [each.problem for each in site.warnings if "different routers" in each.problem]


def test_seeds_cover_direct_ways_two_hops_and_islands():
    def kind(topology, client, server):
        ours, theirs = topology.lnets[client], topology.lnets[server]
        if ours & theirs or not topology.is_joined(client, server):
            return "direct" if ours & theirs else "island"
        routers = [topology.lnets[name] for name in topology.routers]
        return "one hop" if any(nets & ours and nets & theirs for nets in routers) else "more hops"

    seen = Counter(kind(each, *pair[1:]) for each in map(Topology, SEEDS) for pair in each.pairs())
    assert min(seen[name] for name in ("direct", "island", "one hop", "more hops")) >= 5, seen
