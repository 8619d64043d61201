"""The pytest plugin that points the checks at a site: `pytest -p motley.checks.plugin --motley-site DIR`."""

import functools
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

from motley.checks.cluster import Cluster
from motley.derive.nodes import NodeType, node_types
from motley.derive.placement import mixed_partitions
from motley.derive.policy import verifying_user
from motley.derive.roles import ansible_roles
from motley.engine.evaluate import start_ansible
from motley.model.hostlist import brief
from motley.model.load import find_site, load_site
from motley.model.site import Host, Site
from motley.runs import require_real


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--motley-site", help="the site's folder")
    parser.addoption("--motley-hosts", help="a hostlist or a group (default: all)")
    parser.addoption("--motley-user", help="who runs the jobs (default: the first local user, or daemon)")


@functools.cache
def _choice(config: pytest.Config) -> tuple[Site, list[Host]]:
    site = load_site(find_site(config.getoption("motley_site")))
    require_real(site)
    return site, site.select(config.getoption("motley_hosts"))


def kinds_by_system(site: Site) -> Iterator[NodeType]:
    """Slurm does not tell systems apart, and a job may yet fail on only one."""
    for kind in node_types(site):
        names = defaultdict(list)
        for name in kind.names:
            names[site.hosts[name].profile.os].append(name)
        yield from (replace(kind, names=each) for each in names.values())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A check that takes `name` runs for each host; `node`, each compute node; `kind`, each kind of node."""
    site, chosen = _choice(metafunc.config)
    names = {host.name for host in chosen}
    if "name" in metafunc.fixturenames:
        needs = metafunc.definition.get_closest_marker("for_role")
        hosts = [host for host in chosen if host.profile.is_in_service]
        if only := metafunc.definition.get_closest_marker("for_hosts"):
            hosts = [host for host in hosts if only.kwargs["having"](site, host)]
        fitting = [host.name for host in hosts if not needs or ansible_roles(site, host)[needs.args[0]]]
        metafunc.parametrize("name", fitting)
    if "node" in metafunc.fixturenames:
        metafunc.parametrize("node", [host.name for host in chosen if host.profile.has("compute")])
    if "kind" in metafunc.fixturenames:
        kinds = [kind for kind in kinds_by_system(site) if not names.isdisjoint(kind.names)]
        if metafunc.definition.get_closest_marker("for_gpus"):
            kinds = [kind for kind in kinds if site.hosts[kind.names[0]].profile.settings.gpus]
        if metafunc.definition.get_closest_marker("for_nvidia"):
            kinds = [kind for kind in kinds if site.hosts[kind.names[0]].profile.has_nvidia_gpus]
        if metafunc.definition.get_closest_marker("for_fabrics"):
            kinds = [kind for kind in kinds if site.fabrics_of(site.hosts[kind.names[0]].profile)]
        metafunc.parametrize("kind", kinds, ids=[brief(kind.names) for kind in kinds])
    if "router" in metafunc.fixturenames:
        routers = (host for host in chosen if host.profile.has("lnet_router"))
        metafunc.parametrize("router", [host.name for host in routers if not host.profile.settings.offline])
    if "filesystem" in metafunc.fixturenames:
        mounted = {name for host in chosen for name in site.filesystems_of(host.profile)}
        metafunc.parametrize("filesystem", sorted(mounted))
    if "mixed" in metafunc.fixturenames:
        metafunc.parametrize(
            "mixed", [name for name in mixed_partitions(site) if names & {*site.partitions[name]}]
        )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "for_role(role): only for the hosts that get this Ansible role")
    config.addinivalue_line("markers", "for_hosts(having): only where having(site, host) gives something")
    config.addinivalue_line("markers", "for_sites(having): only where having(site) gives something")
    config.addinivalue_line("markers", "for_gpus: only for the kinds of node with GPUs")
    config.addinivalue_line("markers", "for_nvidia: only for the kinds of node with NVIDIA's GPUs")
    config.addinivalue_line("markers", "for_fabrics: only for the kinds of node on InfiniBand or Omni-Path")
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
def cluster(pytestconfig: pytest.Config) -> Iterator[Cluster]:
    site, chosen = _choice(pytestconfig)
    user = pytestconfig.getoption("motley_user") or verifying_user(site)
    # A socket's path may not be long.
    with tempfile.TemporaryDirectory(prefix="motley-", dir="/tmp", ignore_cleanup_errors=True) as sockets:
        yield Cluster(site, chosen, user, Path(sockets))
