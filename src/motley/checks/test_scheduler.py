"""Slurm sees the cluster as the site describes it."""

import pytest

from motley.checks.cluster import Cluster
from motley.checks.test_jobs import program
from motley.derive.nodes import NodeType
from motley.derive.slurm import has_topology
from motley.derive.topology import topology_lines
from motley.model.hostlist import Hostlist, brief
from motley.runs import in_service
from motley.slurm.client import Slurm


@pytest.mark.whole_cluster
def test_controllers_answer(cluster: Cluster) -> None:
    up, message = cluster.as_user.ping()
    down = [name for name in in_service(cluster.site.controllers) if name not in up]
    assert not down, f"no answer from {brief(down)}: {message}"


@pytest.mark.whole_cluster
def test_partitions_hold_their_nodes(cluster: Cluster) -> None:
    live = cluster.slurm.partitions()
    if cluster.site.takes_dynamic_nodes:
        live = {partition: nodes & cluster.site.hosts.keys() for partition, nodes in live.items()}
    wrong = [name for name, nodes in cluster.site.partitions.items() if live.get(name) != set(nodes)]
    assert not wrong, f"these differ from the site: {', '.join(wrong)}"


@pytest.mark.for_hosts(having=lambda site, host: host.profile.has("portal") and site.description.portal.rest)
def test_rest_answers_in_each_of_its_versions(cluster: Cluster, name: str) -> None:
    socket = cluster.variable(name, "portal", "portal_rest_socket")
    result = Slurm(cluster.site, cluster.connect(name)).attempt(*program("query_rest", socket))
    assert not result.rc, result.stderr.rpartition("\n")[2]
    statuses = dict(map(str.split, result.stdout.splitlines()))
    assert {*statuses.values()} == {"200"}, f"slurmrestd answers {statuses}"


# A site that names the plugin itself may have its own file on the hosts.
@pytest.mark.for_sites(having=lambda site: has_topology(site) and not site.slurm_setting("TopologyPlugin"))
@pytest.mark.whole_cluster
def test_topology_is_the_sites(cluster: Cluster) -> None:
    live = cluster.slurm.switches()
    wrong = [
        line["SwitchName"]
        for line in topology_lines(cluster.site)
        for key in line.keys() - {"SwitchName"}
        if {*Hostlist.parse(live.get(line["SwitchName"], {}).get(key, ""))} != {*Hostlist.parse(line[key])}
    ]
    assert not wrong, f"these switches differ from the site: {brief(wrong)}"


def test_node_is_in_service(cluster: Cluster, node: str) -> None:
    if not any(node in nodes for nodes in cluster.site.partitions.values()):
        cluster.does_not_apply("it is in no partition")
    assert node in cluster.nodes, "the controller does not know it"
    seen = cluster.nodes[node]
    is_drained = seen.state.startswith("drain")
    if cluster.site.hosts[node].profile.settings.offline:
        assert is_drained or seen.state.startswith("down"), f"it is marked offline, and is {seen.state}"
        return
    is_faulty = seen.state.startswith(("down", "fail", "inval")) or not seen.responds
    assert not is_faulty, f"it is {seen.state}: {seen.reason}"
    if is_drained:
        pytest.skip(f"it is {seen.state}: {seen.reason}")


def test_nodes_have_their_attributes(cluster: Cluster, node_type: NodeType) -> None:
    sizes = (node_type.cpus, node_type.number("RealMemory"), node_type.number("Weight"))
    wanted = (*sizes, {*node_type.features}, {*node_type.gres})
    nodes = {name: cluster.nodes.get(name) for name in node_type.names if name in cluster.chosen}
    live = {
        name: (seen.cpus, seen.memory, seen.weight, seen.features, seen.gres)
        for name, seen in nodes.items()
        if seen
    }
    if wrong := [name for name in live if live[name] != wanted]:
        cluster.trace.hosts.update(wrong)
        found = f"{wrong[0]} has CPUs, memory, weight, features and GRES {live[wrong[0]]}, not {wanted}"
        raise AssertionError(f"{found}; {brief(wrong[1:])} differs too" if wrong[1:] else found)
