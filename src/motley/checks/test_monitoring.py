"""Nodes are healthy, and their metrics arrive."""

import pytest

from motley.checks.cluster import Cluster
from motley.checks.gmetad import DUMP_GANGLIA, read_ganglia
from motley.derive.job_usage import usage_store
from motley.derive.monitoring import metrics_variables, monitor
from motley.model.hostlist import brief
from motley.slurm.job_runs import NODE_PROGRAM
from motley.waiting import is_met_within

# A metric that each source always sends.
SIGNS = {"gpus": "gpu_query_hung", "slurm": "slurm_up", "lustre": "lustre_lnet_up"}


@pytest.mark.for_hosts(
    having=lambda site, host: host.profile.has("compute") and site.description.health.managed
)
def test_health_check_finds_no_fault(cluster: Cluster, name: str) -> None:
    found = cluster.run(name, "motley-node", "faults")
    assert not found.rc, "; ".join((found.stdout + found.stderr).splitlines())


@pytest.mark.for_role("job_usage")
def test_store_of_job_usage_answers(cluster: Cluster, name: str) -> None:
    store = usage_store(cluster.site)
    assert store
    # This skips the check if the store's host is marked offline.
    cluster.connect(store.name)
    found = cluster.run(name, NODE_PROGRAM, "usage", "show", "0:0:0")
    if found.rc and not cluster.is_reachable(store.name):
        pytest.skip(f"{store.name} is out of reach")
    port = cluster.variable(name, "job_usage", "job_usage_port")
    hint = f"motley-usage-store must run on {store.name}, and firewalls must let {name} reach TCP port {port}"
    assert not found.rc, f"{found.stderr.strip()}; {hint}"


@pytest.mark.for_sites(having=monitor)
def test_ganglia_has_every_hosts_metrics(cluster: Cluster) -> None:
    server = monitor(cluster.site)
    assert server
    hosts = (host for host in cluster.chosen.values() if host.profile.is_in_service)
    sources = {host.name: metrics_variables(cluster.site, host)["sources"] for host in hosts}
    wanted = {
        name: {"load_one", *(SIGNS[each] for each in own if each in SIGNS)}
        for name, own in sources.items()
        if name not in cluster.unreachable
    }

    def missing() -> list[str]:
        dump = cluster.run(server.name, "bash", "-c", DUMP_GANGLIA)
        assert not dump.rc, "gmetad does not answer"
        found = read_ganglia(dump.stdout)
        return [name for name, metrics in wanted.items() if metrics - found.get(name, {}).keys()]

    lacking = [] if is_met_within(lambda: not missing(), 90) else missing()
    cluster.trace.hosts.update(lacking or wanted)
    assert not lacking, f"metrics of {brief(lacking)} are missing"
