"""The health check sees real faults of the host."""

import pytest


@pytest.fixture
def scratch(host):
    yield lambda size: host.check_output(f"mount --mkdir -t tmpfs -o size={size} tmpfs /scratch")
    host.run("umount /scratch")


def test_missing_mount_is_a_fault_until_it_is_mounted(host, scratch):
    result = host.run("motley-node faults")
    assert result.rc == 1
    assert "/scratch is not mounted" in result.stdout
    scratch("1G")
    assert host.check_output("motley-node faults") == "healthy"


def test_full_disk_is_a_fault(host, scratch):
    scratch("1M")
    assert host.run("motley-node faults").stdout == "/scratch has under 256 MiB free\n"


def test_prolog_runs_the_sites_scripts_in_order_until_one_fails(host, playbook_dir, rerun):
    scripts = {"1-passes": "echo one", "2-fails": "exit 7", "3-skipped": "echo three"}
    for name, command in scripts.items():
        (playbook_dir / name).write_text(f"#!/bin/sh\n{command}\n")
        (playbook_dir / name).chmod(0o755)
    rerun(agent_prologs=[{"name": name, "source": str(playbook_dir / name)} for name in scripts])
    prolog = host.run("/etc/slurm/motley-prolog")
    assert (prolog.rc, prolog.stdout) == (7, "one\n")
