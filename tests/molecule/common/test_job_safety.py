"""Edits, losses and interruptions that would cost a job, or undo a colleague's work."""

import json
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from in_lab import (
    as_alice,
    attempt,
    held_job,
    job_field,
    motley,
    node_field,
    on,
    read_until,
    restore,
    run,
    running_job,
    told,
    wait_for_empty_queue,
    wait_until_idle,
)
from motley.lab.places import STATE
from motley.waiting import wait_until

has_database = pytest.mark.for_sites(having=lambda site: bool(site.database_host))
STATE_DIR = "/var/lib/slurm/slurmctld"


def obstacles(draft, hosts="head1"):
    return " ".join(each["text"] for each in draft.report("plan", hosts, 1)["obstacles"])


def faults(draft):
    return {(each["state"], each["hosts"]): each["reason"] for each in draft.report("status")["faults"]}


def with_dead(draft, *hosts):
    """For the admin's machine only."""
    closed = "".join(f"Host {draft.address(host)}\n  Port 2299\n" for host in hosts)
    draft.write("ssh_config", f"{closed}Host *\n{(STATE / 'ssh_config').read_text()}")
    draft.data["ssh"]["config"] = "ssh_config"
    draft.write("group_vars/motley_managed.yml", "ansible_ssh_args: -o ControlMaster=no\n")


@pytest.mark.both
def test_jobs_that_would_end_or_wait_for_ever_are_named(draft):
    draft.data["overrides"] = {"cpu1": {"cpu": {"cores": 4}}, "cpu2": {"cpu": {"cores": 1}}}
    draft.data["partitions"]["cpu"]["max_time"] = "1h"
    with (
        running_job("--nodelist=cpu1") as running,
        held_job("-p cpu --time=2:00:00") as too_long,
        held_job("-p cpu --time=5 --nodelist=cpu2 --cpus-per-task=2") as too_wide,
        held_job("-p cpu --time=5 --ntasks=3") as unharmed,
    ):
        text = obstacles(draft)
    assert f"cores or threads on cpu1 would end job {running};" in text
    assert f"max_time of the partition cpu would leave job {too_long} waiting" in text
    assert f"the cores of the partition cpu would leave job {too_wide} waiting" in text
    assert f"job {unharmed}" not in text


@pytest.mark.long
@pytest.mark.parametrize("cores", [1, 4])
def test_slurm_does_end_a_job_whose_node_gets_other_cores(cores):
    job = as_alice("sbatch --parsable --no-requeue --output=/dev/null --nodelist=cpu1 --wrap 'sleep 300'")
    wait_until(lambda: job_field(job, "State") == "RUNNING", "the job to start")
    edit = f"s/CPUs=2 Sockets=1 CoresPerSocket=2/CPUs={cores} Sockets=1 CoresPerSocket={cores}/"
    try:
        on("head1", f"sed -i '/^NodeName=cpu/{edit}' /etc/slurm/slurm.conf && systemctl restart slurmctld")
        wait_until(lambda: job_field(job, "State") != "RUNNING", "Slurm to end the job")
    finally:
        attempt("head1", f"scancel {job}")
        wait_for_empty_queue()
        restore("head,cpu")


@pytest.mark.long
def test_other_cores_wait_for_the_nodes_job(draft):
    draft.data["overrides"] = {"cpu1": {"cpu": {"cores": 1}}}
    with ExitStack() as stack:
        with running_job("--nodelist=cpu1") as job:
            apply = stack.enter_context(draft.started("apply", "--hosts", "head,cpu", "--wait", "10m"))
            read_until(apply, f"would end job {job}")
            wait_until(lambda: node_field("cpu1", "%T") == "draining", "cpu1 to drain")
        assert json.loads(apply.communicate()[0])["ok"]
    wait_until_idle("cpu1")
    assert node_field("cpu1", "%c") == "1"
    restore("head,cpu")


@pytest.mark.long
def test_node_that_a_wait_left_drained_is_named_with_the_cure(draft):
    draft.data["overrides"] = {"cpu1": {"cpu": {"cores": 1}}}
    with running_job("--nodelist=cpu1"):
        draft.apply("head1", 1, ["--wait", "1s"])
        assert "`apply` again" in faults(draft)["unfinished", "cpu1"]
        restore("head,cpu")
        assert ("unfinished", "cpu1") not in faults(draft)


@has_database
def test_renamed_account_and_removed_licence_are_foretold_beside_another_edit(draft):
    policy = draft.data["policy"]
    policy["accounts"]["optics"] = policy["accounts"].pop("physics")
    del policy["licences"]
    draft.data["slurm"]["MaxArraySize"] = 77
    with held_job("--licenses=ansys") as job:
        cause = f"removing the licence ansys and removing alice from physics would end job {job}"
        assert cause in obstacles(draft)
        assert cause in draft.apply("head1", 1)["head1"]["message"]
    assert "MaxArraySize" not in on("head1", "cat /etc/slurm/slurm.conf")


@has_database
@pytest.mark.long
def test_job_that_gave_no_time_limit_takes_the_new_one(draft):
    draft.data["partitions"]["cpu"]["max_time"] = "1h"
    with held_job("--partition=cpu") as job:
        wait_until(lambda: on("head1", f"sacct -nX --jobs={job}"), "its record")
        draft.apply("head1")
        as_alice(f"scontrol release {job}")
        wait_until(lambda: job_field(job, "State") == "COMPLETED", "it to run")
    restore("head1")


@contextmanager
def state_lost(*paths):
    moves = [(path, f"/root/aside-{index}") for index, path in enumerate((STATE_DIR, *paths))]
    on("head1", "systemctl stop slurmctld && " + " && ".join(f"mv {old} {new}" for old, new in moves))
    try:
        yield
    finally:
        back = "; ".join(f"rm -rf {old}; mv {new} {old}" for old, new in moves)
        on("head1", f"systemctl stop slurmctld; {back}; systemctl start slurmctld")
        wait_until(lambda: not attempt("head1", "squeue").returncode, "slurmctld")


def test_controller_that_lost_its_state_or_its_disk_is_not_started(draft):
    with running_job():
        with state_lost():
            assert "`motley restore`" in draft.apply("head1", 1)["head1"]["message"]
        with state_lost("/var/lib/motley", "/etc/motley/members.json"):
            assert "has none of Slurm's state" in draft.report("apply", "head1", 1)["error"]


@pytest.mark.long
def test_status_of_a_controller_without_its_state_points_to_restore(draft):
    with state_lost():
        assert "`motley restore`" in draft.report("status", status=1)["error"]


@pytest.mark.long
def test_state_folder_that_holds_others_files_is_refused(draft):
    on("head1", "mkdir /srv/data && touch /srv/data/results")
    draft.data.setdefault("scheduler", {})["state_dir"] = "/srv/data"
    try:
        assert "only slurm could enter /srv/data, which holds results" in obstacles(draft)
    finally:
        on("head1", "rm -r /srv/data")


@pytest.mark.long
def test_blank_start_needs_the_flag_also_in_plain_ansible(draft):
    with state_lost():
        plain = run("ansible-playbook", "-i", draft.site.file, "motley.hpc.site", "--limit", "head1")
        assert (plain.returncode, "--allow blank-state" in plain.stdout + plain.stderr) == (2, True)
        draft.apply("head1", flags=["--allow", "blank-state"])
        assert on("head1", "squeue --noheader --states=all") == ""


def test_older_copy_is_refused_until_the_flag_is_given(draft, tmp_path):
    draft.apply("head1")
    older = shutil.copytree(draft.folder, tmp_path / "older")
    draft.data["files"] = [{"path": "/etc/motley-test-marker", "content": "a colleague's"}]
    draft.apply("head1")
    with (older / "cluster.yml").open("a") as file:
        file.write("# and an edit of its own\n")
    refused = motley("apply", "--site", older, "--hosts", "head1")
    assert (refused.returncode, "would undo it" in refused.stderr) == (1, True)
    plain = run("ansible-playbook", "-i", older / "cluster.yml", "motley.hpc.site", "--limit", "head1")
    assert (plain.returncode, "would undo it" in plain.stdout + plain.stderr) == (2, True)
    assert on("head1", "cat /etc/motley-test-marker") == "a colleague's"
    restore("head1")
    assert attempt("head1", "ls /etc/motley-test-marker").returncode


@pytest.mark.long
def test_without_the_controller_each_host_is_locked_against_any_other_run(draft, tmp_path):
    whole = shutil.copytree(draft.folder, tmp_path / "whole")
    with_dead(draft, "head1")
    on("cpu2", "chmod 600 /etc/logrotate.d/slurmd; systemd-run --unit=stuck flock /var/lib/motley sleep 200")
    try:
        with draft.started("apply", "--hosts", "cpu") as first:
            wait_until(lambda: not attempt("cpu2", "grep -- '-> FLOCK' /proc/locks").returncode, "the run")
            holder = f"process {first.pid}, since"
            assert holder in draft.report("apply", "cpu1", 1)["error"]
            on("cpu1", "chmod 600 /etc/logrotate.d/slurmd")
            second = motley("apply", "--site", whole, "--hosts", "cpu1", "--allow", "older-site")
            assert (second.returncode, holder in second.stdout) == (1, True)
            assert on("cpu1", "stat --format=%a /etc/logrotate.d/slurmd") == "600"
    finally:
        on("cpu2", "systemctl stop stuck")
    wait_until(lambda: not attempt("cpu1", "flock -n /run/motley-run.lock true").returncode, "the lock")
    restore("cpu")


@pytest.mark.long
def test_run_ends_when_its_lock_does(draft):
    del draft.data["partitions"]["cpu"]
    with running_job("--partition=cpu") as job:
        with draft.started("apply", "--hosts", "head1", "--wait", "10m") as apply:
            read_until(apply, f"would end job {job}")
            on("head1", "kill $(grep -l 'motley-run.loc[k]' /proc/[0-9]*/cmdline | cut -d/ -f3)")
            assert "the lock went with it" in json.loads(apply.communicate()[0])["error"]
        restore("head1")


@pytest.mark.long
def test_partition_that_a_killed_run_closed_is_named_and_opened_again(draft):
    def state():
        return on("head1", "sinfo --noheader --summarize --partition=cpu --format=%a")

    del draft.data["partitions"]["cpu"]
    with running_job("--partition=cpu"):
        with draft.started("apply", "--hosts", "head1", "--wait", "10m"):
            wait_until(lambda: state() == "drain", "the partition to close")
            # As when the controller restarts. Else this would open the partition by itself.
            on("head1", "kill -KILL $(pgrep -xf /usr/bin/python3)")
        wait_until(lambda: "cut short" in faults(draft).get(("closed", "head1"), ""), "status to say so")
        assert "open the partition cpu again" in restore("head1")["head1"]["changes"]
        assert state() == "up"


@pytest.mark.long
def test_killed_rotation_is_named_by_status_and_finished_by_apply(draft):
    with running_job(step=True) as job:
        with draft.started("rotate", "--yes", "--only", "munge_key") as process:
            read_until(process, "the new key")
        assert job_field(job, "State") == "SUSPENDED"
        wait_until(lambda: "cut short" in faults(draft).get(("paused", "head1"), ""), "status to say so")
        assert any("finish the rotation" in each for each in told(draft.report("plan"), "actions")["head1"])
        draft.apply()
        assert job_field(job, "State") == "RUNNING"
    assert ("paused", "head1") not in faults(draft)
    assert as_alice("srun --nodes=2 id -un").split() == ["alice", "alice"]


@pytest.mark.long
def test_removed_host_that_did_not_answer_is_named_until_it_is_cleaned(draft):
    draft.data["groups"]["cpu"]["hosts"] = "cpu1"
    with_dead(draft, "cpu2")
    for _ in range(2):
        assert "cpu2 may still have" in draft.apply("head1")["head1"]["pending"][0]
        assert ("uncleaned", "cpu2") in faults(draft)
    with_dead(draft)
    draft.apply("head1")
    assert ("uncleaned", "cpu2") not in faults(draft)
    assert attempt("cpu2", "ls /etc/munge/munge.key").returncode
    restore("head,cpu")
    wait_until_idle("cpu2")


def test_plan_says_that_it_knows_nothing_of_dead_hosts(draft):
    with_dead(draft, "head1", "cpu1", "cpu2")
    result = motley("plan", "--site", draft.save(), "--hosts", "cpu")
    assert result.returncode == 1
    assert result.stdout.endswith("Nothing is known of cpu[1-2],head1, and `apply` would fail there.\n")


@has_database
def test_status_names_a_stopped_database(draft):
    on("head1", "systemctl stop mariadb")
    try:
        assert faults(draft)["stopped", "head1"] == "mariadb is not running"
    finally:
        on("head1", "systemctl start mariadb && systemctl restart slurmdbd")
