"""The order of an upgrade. The newer Slurm is a stand-in: the same programs, which give another version."""

import json
from contextlib import ExitStack

import pytest

from in_lab import as_alice, on, read_until, running_job

NEWER = """
mkdir -p /opt/new/bin /opt/new/sbin; cd /opt/new
for program in /usr/sbin/slurm* /usr/sbin/sackd; do [ ! -e $program ] || cp -L $program sbin/; done
ln -sf /usr/bin/squeue /usr/bin/sinfo /usr/bin/srun bin/
printf '#!/bin/sh\\n[ "$1" != --version ] || exec echo slurm 25.05.1\\n' >bin/scontrol
echo 'exec /usr/bin/scontrol "$@"' >>bin/scontrol
chmod +x bin/scontrol
"""
HOSTS = "head1,cpu1"


def is_new(host, daemon):
    return on(host, f"readlink /proc/$(systemctl show --value -p MainPID {daemon})/exe").startswith(
        "/opt/new"
    )


@pytest.mark.last
def test_controller_goes_first_after_a_backup_and_a_busy_node_waits(draft):
    for host in ("head1", "cpu1"):
        on(host, NEWER)
    draft.data["scheduler"] = {"install": False, "prefix": "/opt/new", "version": "25.05"}
    assert "24.11 is to become 25.05, which `motley roll` does" in draft.apply("cpu1", 1)["cpu1"]["message"]
    assert "controllers are upgraded first" in draft.report("roll", "cpu1", 1)["error"]

    with ExitStack() as stack:
        with running_job("--nodelist=cpu1") as job:
            roll = stack.enter_context(draft.started("roll", "--hosts", HOSTS))
            read_until(roll, f"Waiting for job {job} on cpu1")
            assert (is_new("head1", "slurmctld"), is_new("cpu1", "slurmd")) == (True, False)
        report = json.loads(roll.communicate()[0])
    assert (report["done"], is_new("cpu1", "slurmd")) == (["head1", "cpu1"], True), report
    assert "job_state" in on("head1", f"tar -tf {report['backups']['head1']}/controller.tar.gz")
    assert as_alice("srun --nodelist=cpu1 hostname") == "cpu1"

    del draft.data["scheduler"]
    assert "25.05 is running, and cannot go back to 24.11" in draft.apply("head1", 1)["head1"]["message"]
