from ipaddress import IPv4Network

import pytest

from motley.lab import cluster, machine, network, pulled, suite
from motley.lab.steps import error_lines
from motley.model.errors import BadInput, Failure
from motley.model.load import find_site, load_site

OWN, SPARE, _ = network.SPARE_SUBNETS


def test_lab_avoids_subnets_that_the_machine_routes(monkeypatch):
    routed = [IPv4Network("10.1.0.0/16")]
    monkeypatch.setattr(network, "routed_subnets", lambda: routed)
    assert network.free_subnet(OWN) == OWN
    routed.append(IPv4Network("10.0.0.0/8"))
    assert network.free_subnet(OWN) == SPARE
    routed += network.SPARE_SUBNETS
    with pytest.raises(Failure):
        network.free_subnet(OWN)


def test_moved_site_has_every_address_on_the_new_subnet(tmp_path):
    site = load_site(cluster.moved_copy(find_site("lab").parent, tmp_path, OWN, SPARE))
    assert all(site.address(host) in SPARE for host in site.hosts.values())
    assert str(SPARE[1]) in site.description.repositories.proxy


@pytest.mark.parametrize(
    "route", [{"dev": "eth0", "gateway": "x"}, {"dev": "bridge", "gateway": "x"}, {"dev": "eth0"}]
)
def test_route_that_leaves_the_lab_is_refused(monkeypatch, route):
    monkeypatch.setattr(network, "query", lambda *words: [route])
    with pytest.raises(Failure, match="not to the lab"):
        network.LabNetwork("bridge", OWN).require_routes([OWN[11]])


def test_real_site_is_not_taken_for_a_lab(campus):
    with pytest.raises(BadInput, match="not made for the lab"):
        cluster.start_hosts(campus, print)


def test_image_that_cannot_be_pulled_is_told_without_the_retries(monkeypatch, tmp_path):
    podman = tmp_path / "podman"
    podman.write_text("#!/bin/sh\nprintf 'Failed, retrying\\nError: no such image\\n' >&2\nexit 125\n")
    podman.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match=r"^--image: Error: no such image$"):
        pulled.system_of("localhost/missing:1")


@pytest.mark.parametrize(("ci", "passes"), [("", True), ("true", False)])
def test_suite_without_containers_says_so_and_fails_in_ci(monkeypatch, ci, passes):
    monkeypatch.setattr(suite, "QUICK", {})
    monkeypatch.setattr(machine, "obstacle", lambda: "no namespaces")
    monkeypatch.setenv("CI", ci)
    said = []
    assert suite.run_suite(False, said.append) == passes
    assert "SKIPPED: installs, roles, scenario lustre" in said[-1]


def test_failed_step_is_summed_up_by_its_cause():
    noise = ["\x1b[32mok: [head1]\x1b[0m\n"] * 100
    lines = [*noise, "\x1b[31mE   assert 1 == 2\x1b[0m\n", *noise, "FAILED test_x.py::test_y\n", *noise]
    assert error_lines(lines) == ["E   assert 1 == 2", "FAILED test_x.py::test_y"]
    assert error_lines([*noise, "it just stopped\n"])[-1] == "it just stopped"
