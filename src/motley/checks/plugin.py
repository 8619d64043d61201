"""The pytest plugin that points the checks at a site: `pytest -p motley.checks.plugin --motley-site DIR`."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import pytest

from motley.checks.cluster import Cluster
from motley.checks.trace import Trace
from motley.derive.nodes import NodeType, node_types
from motley.derive.placement import mixed_partitions
from motley.derive.roles import ansible_roles
from motley.engine.evaluate import start_ansible
from motley.grouping import grouped
from motley.model.hostlist import brief
from motley.model.load import find_site, load_site
from motley.model.site import Host, Site
from motley.runs import require_real


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--motley-site", help="the site's folder")
    parser.addoption("--motley-hosts", help="a hostlist or a group (default: all)")
    parser.addoption("--motley-user", help="who runs the jobs (default: one who may use the nodes)")


@functools.cache
def _choice(config: pytest.Config) -> tuple[Site, list[Host]]:
    site = load_site(find_site(config.getoption("motley_site")))
    if not config.getoption("collectonly"):
        require_real(site)
    return site, site.select(config.getoption("motley_hosts"))


def types_by_system(site: Site) -> Iterator[NodeType]:
    """Splits node types by operating system. Slurm does not, but a job may fail on only one."""
    for node_type in node_types(site):
        names = grouped(node_type.names, lambda name: site.hosts[name].profile.os)
        yield from (replace(node_type, names=each) for each in names.values())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A check that takes `name` runs for each host; `node`, each compute node; `node_type`, each type."""
    site, chosen = _choice(metafunc.config)
    names = {host.name for host in chosen}
    marker = metafunc.definition.get_closest_marker
    having = only.kwargs["having"] if (only := marker("for_hosts")) else lambda site, host: True
    if "name" in metafunc.fixturenames:
        hosts, needs = [h for h in chosen if h.profile.is_in_service and having(site, h)], marker("for_role")
        fitting = [host.name for host in hosts if not needs or ansible_roles(site, host)[needs.args[0]]]
        metafunc.parametrize("name", fitting)
    if "node" in metafunc.fixturenames:
        metafunc.parametrize("node", [host.name for host in chosen if host.profile.has("compute")])
    if "node_type" in metafunc.fixturenames:
        types = [each for each in types_by_system(site) if not names.isdisjoint(each.names)]
        types = [each for each in types if having(site, site.hosts[each.names[0]])]
        metafunc.parametrize("node_type", types, ids=[brief(each.names) for each in types])
    if "router" in metafunc.fixturenames:
        routers = (host for host in chosen if host.profile.has("lnet_router"))
        metafunc.parametrize("router", [host.name for host in routers if not host.profile.settings.offline])
    if "filesystem" in metafunc.fixturenames:
        mounted = {name for host in chosen for name in site.filesystems_of(host.profile)}
        metafunc.parametrize("filesystem", sorted(mounted))
    if "mixed" in metafunc.fixturenames:
        mixed = [name for name in mixed_partitions(site) if names & {*site.partitions[name]}]
        metafunc.parametrize("mixed", mixed)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "for_role(role): only for the hosts that get this Ansible role")
    config.addinivalue_line("markers", "for_hosts(having): only where having(site, host) gives something")
    config.addinivalue_line("markers", "for_sites(having): only where having(site) gives something")
    config.addinivalue_line("markers", "whole_cluster: its result does not depend on the chosen hosts")
    # Checks import from the collection, which Ansible must be the one to load.
    start_ansible()


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drops the checks that have no subject here, and puts each host's together."""

    def host_of(item: pytest.Item) -> str:
        return str(item.callspec.params.get("name", "~")) if hasattr(item, "callspec") else "~"

    def has_subject(item: pytest.Item) -> bool:
        only = item.get_closest_marker("for_sites")
        return "NOTSET" not in item.name and (not only or bool(only.kwargs["having"](_choice(config)[0])))

    items[:] = sorted(filter(has_subject, items), key=host_of)


@pytest.fixture(scope="session")
def cluster(pytestconfig: pytest.Config) -> Cluster:
    site, chosen = _choice(pytestconfig)
    return Cluster(site, chosen, pytestconfig.getoption("motley_user"))


@pytest.fixture(autouse=True)
def own_trace(cluster: Cluster) -> None:
    cluster.trace = Trace()
