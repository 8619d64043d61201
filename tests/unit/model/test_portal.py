"""The portal in a site."""

import pytest

from motley.derive.access import firewall_rules
from motley.derive.inventory import inventory
from motley.derive.portal import portal_table
from motley.model.schema import json_schema
from sites import diagnostics, load, tiny_with

WITH_PORTAL = tiny_with("""
networks: {lan: {subnet: 10.1.0.0/16}}
groups:
  head: {roles: [controller, monitor], interfaces: {lan: {base: 10.1.0.0}}}
  login: {hosts: login1, roles: [login, portal], interfaces: {lan: {base: 10.1.0.10}}}
  nodes: {gpus: [{type: a100, count: 1}], interfaces: {lan: {base: 10.1.1.0}}}
partitions: {view: {hosts: node2}}
access: {firewall: true}
portal:
  port: 8443
  folders: /scratch/{user}
  desktops: {paraview: {command: paraview, packages: paraview, partition: view}}
""")


def test_only_the_nodes_of_a_desktops_partition_get_its_packages(tmp_path):
    made = inventory(load(tmp_path, WITH_PORTAL))
    assert (made.groups["motley_desktop"], made.groups["motley_portal"]) == (["node2"], ["login"])
    assert [made.hosts[f"node{n}"]["motley_host"]["desktop_packages"] for n in (1, 2)] == [[], ["paraview"]]


def test_firewall_opens_the_portal_to_all_and_gmetad_to_nobody(tmp_path):
    site = load(tmp_path, WITH_PORTAL)
    rules = {
        (name, each["ports"]): each["sources"]
        for name in site.hosts
        for each in firewall_rules(site, site.hosts[name])
    }
    assert (rules["login1", "8443"], ("head1", "8652") in rules) == ([], False)


def test_web_application_takes_the_ready_keys_and_reaches_only_its_partitions_nodes(tmp_path):
    change = """
    software: {path: /apps, applications: jupyterlab}
    portal: {apps: {terminal: {partitions: view, idle: unlimited}, own: {command: x, partitions: view}}}
    """
    site = load(tmp_path, tiny_with(change, WITH_PORTAL))
    assert inventory(site).groups["motley_web_app"] == ["node2"]
    shown = [[app[key] for key in ("title", "page", "idle", "built")] for app in portal_table(site)["apps"]]
    assert sorted(shown) == [["Terminal", "terminals/1", 0, ["jupyterlab"]], ["own", "", 3600, []]]
    assert "446" in [each["ports"] for each in firewall_rules(site, site.hosts["login1"])]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("groups: {login: {roles: [login]}}", "no host runs the portal"),
        ("groups: {login: {roles: [portal]}}", "only on a login node"),
        ("portal: {certificate: /etc/a.pem}", "without its key"),
        ("portal: {rest: true}", "takes no tokens"),
        ("portal: {port: 22}", "choose another"),
        ("portal: {apps: jupyterlab}", "needs the module jupyterlab"),
        ("portal: {apps: [jupiterlab]}", 'did you mean "jupyterlab"'),
        ("portal: {apps: {own: {title: Own}}}", "add `command`"),
        ("portal: {apps: {own: {command: x, page: /lab}}}", "is not a page"),
        ("portal: {apps: {own: {command: x, partitions: veiw}}}", 'did you mean "view"'),
        ("portal: {apps: {own: {command: x}}, apps_port: 8443}", "the portal itself has port 8443"),
        ("portal: {folders: '/scratch/{name}'}", "is not a folder"),
        ("portal: {folders: /scratch/..}", "is not a folder"),
        ("portal: {desktops: {paraview: {partition: veiw}}}", 'did you mean "view"'),
    ],
)
def test_error_is_named(tmp_path, change, expected):
    assert expected in " ".join(map(str, diagnostics(tmp_path, tiny_with(change, WITH_PORTAL))))


def test_application_on_a_port_gets_a_warning(tmp_path):
    change = "portal: {apps: {own: {command: python3 -m http.server 8000}}}"
    assert "$MOTLEY_APP_SOCKET" in " ".join(map(str, load(tmp_path, tiny_with(change, WITH_PORTAL)).warnings))


def test_reference_gives_a_default_as_it_is_typed():
    assert json_schema()["$defs"]["App"]["properties"]["idle"]["default"] == "1h"
