"""Planning, adding and removing under running jobs."""

import json
from contextlib import ExitStack

import pytest

from in_lab import (
    as_alice,
    attempt,
    held_job,
    motley,
    node_field,
    on,
    read_until,
    restore,
    running_job,
    told,
    wait_until_idle,
)
from motley.waiting import wait_until

HOSTS = "head,login,cpu"
FINGERPRINT = "find /etc /var/lib/motley -type f -printf '%p %T@\\n' | sort | sha256sum"


def test_plan_tells_the_change_once_and_changes_nothing(draft):
    before = on("head1", FINGERPRINT)
    draft.data["slurm"]["MaxArraySize"] = 77
    draft.data["partitions"]["short"] = {"hosts": "cpu2"}
    draft.data["overrides"] = {"cpu2": {"weight": 9}}
    draft.data["names"] = {"extra": {"printer": draft.address("head1")}}
    result = motley("plan", "--site", draft.save(), "--hosts", HOSTS, "--detailed-exitcode")
    assert result.returncode == 3, result.stdout + result.stderr
    for text in (
        "nodes changed: cpu2 (Weight: 3 -> 9)",
        "partitions added: short",
        "MaxArraySize: unset -> 77",
    ):
        assert text in result.stdout
    assert result.stdout.count(f"+{draft.address('head1')} printer") == 1
    assert ("reconfigure" if draft.site.is_configless else "restart") + " slurmctld" in result.stdout
    assert on("head1", FINGERPRINT) == before


def test_node_is_removed_after_its_job_and_added_again_while_another_runs(draft):
    draft.data["groups"]["cpu"]["hosts"] = "cpu1"
    with running_job("--nodelist=cpu1"), ExitStack() as stack:
        with running_job("--nodelist=cpu2") as job:
            plan = draft.report("plan", HOSTS, 1)
            assert plan["slurm"]["nodes"]["removed"] == "cpu2"
            assert f"removing cpu2 would end job {job}" in plan["obstacles"][0]["text"]
            apply = stack.enter_context(draft.started("apply", "--hosts", HOSTS, "--wait", "10m"))
            read_until(apply, f"would end job {job}")
            wait_until(lambda: node_field("cpu2", "%T") == "draining", "cpu2 to drain")
        out = apply.communicate()[0]
        assert json.loads(out)["ok"], out
        assert "cpu2" not in on("head1", "sinfo --Node")
        assert attempt("cpu2", "systemctl is-active slurmd munge").stdout.split() == ["inactive"] * 2
        assert attempt("cpu2", "ls /etc/munge/munge.key /var/lib/motley/originals/etc/munge/*").stdout == ""
        restore(HOSTS)
        wait_until_idle("cpu2")
        assert as_alice("srun --nodelist=cpu2 hostname") == "cpu2"


@pytest.mark.long
def test_dead_node_is_removed_too(draft):
    draft.data["groups"]["cpu"]["hosts"] = "cpu[1-3]"
    draft.apply("head1")
    assert "cpu3" in on("head1", "sinfo --Node")
    try:
        assert "cpu3 may still have" in restore("head1")["head1"]["pending"][0]
    finally:
        on("head1", "rm -f /var/lib/motley/uncleaned.json*")
    assert "cpu3" not in on("head1", "sinfo --Node")


@pytest.mark.long
def test_queued_job_that_names_a_removed_node_is_not_waited_for(draft):
    draft.data["groups"]["cpu"]["hosts"] = "cpu1"
    with held_job("--nodelist=cpu2") as job:
        message = draft.apply("head1", status=1, flags=["--wait", "1h"])["head1"]["message"]
    assert f"would end job {job}; `--wait` is no help" in message
    wait_until_idle("cpu2")


@pytest.mark.long
def test_partition_opens_again_when_the_wait_runs_out(draft):
    del draft.data["partitions"]["cpu"]
    with running_job("--partition=cpu") as job:
        assert f"end job {job}" in draft.apply("head1", status=1, flags=["--wait", "1s"])["head1"]["message"]
        assert on("head1", "sinfo --noheader --summarize --partition=cpu --format=%a") == "up"


@pytest.mark.long
def test_new_address_waits_for_the_nodes_job(draft):
    mgmt = draft.data["groups"]["cpu"]["interfaces"]["mgmt"]
    mgmt["base"] = mgmt["base"].replace(".30", ".40")
    with running_job("--nodelist=cpu1") as job:
        (obstacle,) = told(draft.report("plan", "head1", 1), "obstacles")["head1"]
    assert obstacle.startswith(f"a new address for cpu1 would end job {job}")


@pytest.mark.long
def test_nothing_is_removed_while_slurmctld_cannot_be_asked_and_a_broken_conf_is_mended(draft):
    del draft.data["partitions"]["cpu"]
    with running_job("--partition=cpu"):
        on("head1", "echo Nonsense >>/etc/slurm/slurm.conf")
        try:
            assert "whether cpu has jobs" in draft.apply("head1", status=1)["head1"]["message"]
        finally:
            restore("head1")
