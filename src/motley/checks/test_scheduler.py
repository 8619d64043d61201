"""Slurm sees the cluster as the site describes it."""

import re
from pathlib import Path

import pytest

from motley.checks.cluster import Cluster
from motley.derive.nodes import NodeType
from motley.derive.slurm import has_topology
from motley.derive.topology import topology_lines
from motley.model.hostlist import Hostlist, brief


def test_controllers_answer(cluster: Cluster) -> None:
    ping = cluster.slurm("scontrol", "ping", on=cluster.submit_host, user=cluster.user)
    expected = [host.name for host in cluster.site.controllers if host.profile.is_in_service]
    silent = [name for name in expected if f"at {name} is UP" not in ping.stdout]
    assert not silent, f"no answer from {brief(silent)}: {ping.stderr.strip() or ping.stdout.strip()}"


def test_partitions_hold_their_nodes(cluster: Cluster) -> None:
    listing = cluster.slurm("sinfo", "--all", "--noheader", "--summarize", "--format=%R|%N")
    assert listing.succeeded, listing.stderr.strip()
    rows = (line.split("|") for line in listing.stdout.splitlines())
    live = {partition: set(Hostlist.parse(nodes)) for partition, nodes in rows}
    if cluster.site.takes_dynamic_nodes:
        live = {partition: nodes & cluster.site.hosts.keys() for partition, nodes in live.items()}
    wrong = [name for name, nodes in cluster.site.partitions.items() if live.get(name) != set(nodes)]
    assert not wrong, f"these differ from the site: {', '.join(wrong)}"


@pytest.mark.for_hosts(having=lambda site, host: host.profile.has("portal") and site.description.portal.rest)
def test_rest_answers_in_each_of_its_versions(cluster: Cluster, name: str) -> None:
    socket = cluster.variable(name, "portal", "portal_rest_socket")
    asking = (Path(__file__).parent / "jobs/ask_rest.py").read_text()
    result = cluster.slurm("python3", "-c", asking, socket, on=cluster.site.hosts[name])
    assert result.succeeded, result.stderr.strip().rpartition("\n")[2]
    statuses = dict(map(str.split, result.stdout.splitlines()))
    assert {*statuses.values()} == {"200"}, f"slurmrestd answers {statuses}"


# A site that names the plugin itself may have its own file on the hosts.
@pytest.mark.for_sites(having=lambda site: has_topology(site) and not site.slurm_setting("TopologyPlugin"))
def test_topology_is_the_sites(cluster: Cluster) -> None:
    listing = cluster.slurm("scontrol", "show", "topology")
    assert listing.succeeded, listing.stderr.strip()
    rows = (dict(re.findall(r"(\w+)=(\S+)", line)) for line in listing.stdout.splitlines())
    live = {row.get("SwitchName"): row for row in rows}
    wrong = [
        line["SwitchName"]
        for line in topology_lines(cluster.site)
        for key in line.keys() - {"SwitchName"}
        if {*Hostlist.parse(live.get(line["SwitchName"], {}).get(key, ""))} != {*Hostlist.parse(line[key])}
    ]
    assert not wrong, f"these switches differ from the site: {brief(wrong)}"


def test_node_is_in_service(cluster: Cluster, node: str) -> None:
    if not any(node in nodes for nodes in cluster.site.partitions.values()):
        pytest.skip("it is in no partition")
    assert node in cluster.nodes, "the controller does not know it"
    seen = cluster.nodes[node]
    is_drained = seen.state.startswith("drain")
    if cluster.site.hosts[node].profile.settings.offline:
        assert is_drained or seen.state.startswith("down"), f"it is marked offline, and is {seen.state}"
        return
    is_faulty = seen.state.startswith(("down", "fail", "inval", "unknown")) or seen.state.endswith("*")
    assert not is_faulty, f"it is {seen.state}: {seen.reason}"
    if is_drained:
        pytest.skip(f"it is {seen.state}: {seen.reason}")


def test_nodes_have_their_attributes(cluster: Cluster, kind: NodeType) -> None:
    wanted = (
        kind.cpus,
        kind.number("RealMemory"),
        kind.number("Weight"),
        {*kind.features},
        {*kind.gres},
    )
    for name in kind.names:
        if name in cluster.chosen and (seen := cluster.nodes.get(name)):
            gres = set(filter(None, re.sub(r"\(.*?\)", "", seen.gres).split(",")))
            live = (int(seen.cpus), int(seen.memory), int(seen.weight), {*seen.features.split(",")}, gres)
            assert live == wanted, f"{name} has CPUs, memory, weight, features and GRES {live}, not {wanted}"
