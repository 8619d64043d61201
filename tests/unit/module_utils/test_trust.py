"""Which networks the firewall, chrony and Ganglia's receivers trust."""

import pytest

from motley.derive.access import firewall_rules, time_and_metrics_senders
from sites import TINY, diagnostics, load, tiny_with

MANY_NETWORKS = tiny_with("""
networks:
  lan: {subnet: 10.1.0.0/16}
  ib: {kind: infiniband, subnet: 10.3.0.0/16}
  bmc: {subnet: 10.9.0.0/16}
  campus: {subnet: 192.0.2.0/24}
groups:
  head: {roles: [controller], interfaces: {lan: {base: 10.1.0.1}, bmc: {base: 10.9.0.1}}}
  login: {hosts: login1, roles: [login], interfaces: {lan: {base: 10.1.0.2}, campus: {base: 192.0.2.1}}}
  nodes: {interfaces: {lan: {base: 10.1.1.1}, ib: {base: 10.3.1.1}}}
access: {firewall: true}
monitoring: {prometheus: true}
""")
USED = ["10.1.0.0/16", "10.3.0.0/16"]


def sources(site, host):
    return {each["why"]: each["sources"] for each in firewall_rules(site, site.hosts[host])}


def test_campus_and_bmcs_reach_no_port(tmp_path):
    site = load(tmp_path, MANY_NETWORKS)
    assert {tuple(each) for host in site.hosts for each in sources(site, host).values()} == {tuple(USED)}
    assert time_and_metrics_senders(site) == "10.1.0.0/16"


def test_site_trusts_more_by_name_or_subnet(tmp_path):
    more = "access: {trusted: [campus, 198.51.100.7, 10.1.2.0/24]}"
    site = load(tmp_path, tiny_with(more, MANY_NETWORKS))
    assert sources(site, "head1")["slurmctld"] == [*USED, "192.0.2.0/24", "198.51.100.7/32"]
    assert time_and_metrics_senders(site) == "10.1.0.0/16 192.0.2.0/24 198.51.100.7/32"


def test_host_on_another_network_is_trusted_by_its_address(tmp_path):
    server = """
groups: {files: {hosts: nfs1, roles: [], interfaces: {campus: {ip: 192.0.2.50}}}}
shares: {home: {path: /home, server: nfs1}}
"""
    site = load(tmp_path, tiny_with(server, MANY_NETWORKS))
    assert sources(site, "head1")["time"] == [*USED, "192.0.2.50/32"]
    assert sources(site, "nfs1")["NFS"] == [*USED, "192.0.2.0/24"]
    assert time_and_metrics_senders(site) == "10.1.0.0/16 192.0.2.50/32"


def test_network_that_carries_an_lnet_reaches_only_lnet(tmp_path):
    lustre = """
networks: {store: {subnet: 10.5.0.0/16}}
groups:
  nodes: {interfaces: {store: {base: 10.5.1.1, device: eth1, lnet: tcp}}}
  mds:
    hosts: mds1
    roles: [lustre_server]
    managed: false
    interfaces: {store: {ip: 10.5.0.1, device: eth1, lnet: tcp}}
lustre:
  version: 2.17.0
  install: none
  filesystems: {work: {servers: [mds], mgs: [mds1], mount: /work, clients: [nodes]}}
"""
    found = sources(load(tmp_path, tiny_with(lustre, MANY_NETWORKS)), "node1")
    assert (found["LNet"], found["jobs"]) == ([*USED, "10.5.0.0/16"], [*USED, "10.5.0.1/32"])


def test_site_without_addresses_can_say_where_its_hosts_are(tmp_path):
    assert time_and_metrics_senders(load(tmp_path, TINY)) == "all"
    site = load(tmp_path, tiny_with("access: {trusted: 10.1.0.0/16}"))
    assert time_and_metrics_senders(site) == "10.1.0.0/16"


@pytest.mark.parametrize(
    ("trusted", "expected"),
    [("campos", 'did you mean "campus"'), ("10.1.0.1/8", "is not a subnet"), ("10.1", "is not a subnet")],
)
def test_error_is_named(tmp_path, trusted, expected):
    found = diagnostics(tmp_path, tiny_with(f"access: {{trusted: '{trusted}'}}", MANY_NETWORKS))
    assert expected in " ".join(map(str, found))
