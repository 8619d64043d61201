"""Motley as pip installs it, used away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from in_lab import motley
from motley.lab.places import STATE
from motley.lab.process import execute
from sites import routed_with, write

CHECKOUT = Path(__file__).parents[2]
SITE = routed_with("""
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


@pytest.fixture
def install(tmp_path):
    def run(*words):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        environment["PATH"] = os.defpath
        result = subprocess.run(
            words, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def from_source(source):
        run(sys.executable, "-m", "venv", "venv")
        run("venv/bin/pip", "install", "--no-compile", "--constraint", CHECKOUT / "requirements.lock", source)
        return run

    return from_source


def test_wheel_rehearses_a_site_and_lab_down_leaves_nothing(install, tmp_path):
    execute(
        sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, CHECKOUT
    )
    run = install(next(tmp_path.glob("*.whl")))
    motley("lab.down")
    before = machine_state()
    try:
        said = run("venv/bin/motley", "lab.up", "--site", write(tmp_path / "site", SITE).parent)
        assert " 0 failed" in said
        shell = ("lab.shell", "--host", "head1", "--cmd", "srun --gres=gpu:a100:1 mountpoint /work")
        assert run("venv/bin/motley", *shell) == "/work is a mountpoint\n"
    finally:
        run("venv/bin/motley", "lab.down")
    assert machine_state() == before
    assert not STATE.exists()


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="not a git checkout")
def test_git_url_carries_the_collection_and_the_lab(install, tmp_path):
    run = install(f"git+file://{CHECKOUT}")
    run("venv/bin/motley", "render", "--site", "lab", "--hosts", "head1", "--out", "out")
    assert (tmp_path / "out/head1/etc/slurm/motley_architecture.lua").exists()
    run("venv/bin/motley", "init", "--site", "mine")
    listing = run("venv/bin/ansible-playbook", "-i", "mine/cluster.yml", "motley.hpc.site", "--list-hosts")
    assert "node3" in listing
    assert list(tmp_path.glob("venv/lib/*/site-packages/motley/lab/setup-host.sh"))
