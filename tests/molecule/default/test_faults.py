"""Runs that are killed, meet another, lose a node or fill a disk."""

import json
from contextlib import contextmanager

import pytest

from in_lab import as_alice, attempt, on, read_until, restore, run, running_job, wait_until_idle
from motley.lab.places import container
from motley.lab.process import execute
from motley.waiting import wait_until

DRAFTS = "find /etc /usr/local /var/lib/motley -name '.motley-*'"


@pytest.mark.long
def test_killed_run_is_finished_by_the_next(draft):
    draft.data["slurm"]["MaxArraySize"] = 4321
    draft.data["files"] = [{"path": "/etc/motley-test-marker", "content": "here"}]
    with running_job("--nodelist=cpu1"):
        with draft.started("apply", "--hosts", "head,cpu") as first:
            read_until(first, "Slurm on the controller: changed")
        draft.apply("head,cpu")
        assert "4321" in as_alice("scontrol show config")
        assert not draft.report("plan", "head,cpu")["differs"]
        assert on("head1", DRAFTS) == ""
        restore("head,cpu")


@contextmanager
def stuck_at(host):
    """A run's first change to the host waits. Gives whether one does."""
    on(host, "systemd-run --unit=stuck flock /var/lib/motley sleep 300")
    wait_until(lambda: attempt(host, "flock -n /var/lib/motley true").returncode, "the lock to be taken")
    try:
        yield lambda: attempt(host, "grep -q -- '-> FLOCK' /proc/locks").returncode == 0
    finally:
        on(host, "systemctl stop stuck")


def test_second_run_is_told_who_has_the_lock_and_a_node_that_hangs_holds_up_no_other(draft):
    quick = "-o ControlMaster=no -o ServerAliveInterval=1 -o ServerAliveCountMax=5"
    draft.write("host_vars/cpu2.yml", f"ansible_ssh_args: {quick}")
    on("cpu2", "chmod 600 /etc/logrotate.d/slurmd")
    on("cpu1", "chmod 600 /etc/logrotate.d/slurmd")
    with stuck_at("cpu2") as is_stuck, draft.started("apply", "--hosts", "cpu") as first:
        wait_until(is_stuck, "the run to reach cpu2")
        holder = f"(`motley apply`, process {first.pid}, since"
        assert holder in draft.report("apply", "login1", 1)["error"]
        plain = run("ansible-playbook", "-i", draft.site.file, "motley.hpc.site", "--limit", "login1")
        assert plain.returncode == 2
        assert holder in plain.stdout + plain.stderr
        execute("podman", "pause", container("cpu2"))
        try:
            hosts = json.loads(first.communicate()[0])["hosts"]
        finally:
            execute("podman", "unpause", container("cpu2"))
    assert (hosts["cpu1"]["status"], hosts["cpu2"]["status"]) == ("changed", "unreachable")
    restore("cpu2")
    wait_until_idle("cpu2")


@pytest.mark.long
def test_full_disk_leaves_the_old_file_whole(draft):
    before = on("head1", "cat /etc/slurm/slurm.conf")
    draft.data["slurm"]["MaxArraySize"] = 5432
    with running_job("--nodelist=cpu1"):
        on("head1", "mount --mkdir -t tmpfs -o size=1m small /run/small && cp -a /etc/slurm/. /run/small")
        on("head1", "! cat /dev/zero >/run/small/filler && mount --bind /run/small /etc/slurm")
        try:
            assert "No space left" in draft.apply("head1", status=1)["head1"]["message"]
            assert (on("head1", "cat /etc/slurm/slurm.conf"), on("head1", DRAFTS)) == (before, "")
        finally:
            on("head1", "umount --lazy /etc/slurm /run/small")
        restore("head1")
