"""Motley as pip installs it from a git URL."""

import pytest

from motley.lab.steps import CHECKOUT


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="not a git checkout")
def test_git_url_carries_the_collection_and_the_lab(install, run, tmp_path):
    install(f"git+file://{CHECKOUT}")
    run("venv/bin/motley", "render", "--site", "lab", "--hosts", "head1", "--out", "out")
    assert (tmp_path / "out/head1/etc/slurm/motley_architecture.lua").exists()
    run("venv/bin/motley", "init", "--site", "mine")
    listing = run("venv/bin/ansible-playbook", "-i", "mine/cluster.yml", "motley.hpc.site", "--list-hosts")
    assert "node3" in listing
    assert list(tmp_path.glob("venv/lib/*/site-packages/motley/lab/setup-host.sh"))
