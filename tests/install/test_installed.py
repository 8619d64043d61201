"""Motley as its wheel installs it, used away from the checkout."""

import sys

import pytest

from in_lab import motley
from motley.lab.places import STATE
from motley.lab.process import execute
from motley.lab.steps import CHECKOUT
from sites import routed_with, tiny_with, write

SMALL = tiny_with("""
hardware: {box: {gpus: [{type: a100, count: 8}]}}
groups: {nodes: {hosts: node1}}
shares: {work: {path: /work, server: head1}}
""")
ROUTED = routed_with("""
hardware: {box: {gpus: [{type: a100, count: 8}]}}
groups: {nodes: {hosts: node1}, routers: {hosts: rtr1}}
""")


def machine_state():
    probes = (
        "ip -br address",
        "ip route",
        "podman ps --all --quiet",
        "podman network ls --quiet",
        "podman volume ls --quiet",
        "findmnt --list --types binfmt_misc --output TARGET",
        "sysctl net.ipv4.ip_forward",
        "ss --no-header --listening --tcp --numeric sport 3142",
    )
    return [execute("sh", "-c", f"{probe} || true") for probe in probes]


@pytest.mark.parametrize(
    "site", [pytest.param(SMALL, id="small"), pytest.param(ROUTED, id="routed", marks=pytest.mark.long)]
)
def test_wheel_rehearses_a_site_and_lab_down_leaves_nothing(install, run, tmp_path, site):
    execute(
        sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, CHECKOUT
    )
    install(next(tmp_path.glob("*.whl")))
    motley("lab.down")
    before = machine_state()
    try:
        said = run("venv/bin/motley", "lab.up", "--site", write(tmp_path / "site", site).parent)
        assert " 0 failed" in said
        shell = ("lab.shell", "--host", "head1", "--cmd", "srun --gres=gpu:a100:1 mountpoint /work")
        assert run("venv/bin/motley", *shell) == "/work is a mountpoint\n"
    finally:
        run("venv/bin/motley", "lab.down")
    assert machine_state() == before
    assert not STATE.exists()
