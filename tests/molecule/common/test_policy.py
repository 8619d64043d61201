"""Real jobs prove the default lab's policy. A lab that has no accounting gets it under a running job."""

from datetime import datetime, timedelta

import pytest
import yaml

from in_lab import (
    Draft,
    as_alice,
    attempt,
    job_field,
    login_host,
    motley,
    on,
    running_job,
    told,
    wait_for_empty_queue,
)
from motley.model.load import find_site
from motley.waiting import wait_until

pytestmark = pytest.mark.last


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """Its default partition is one node of two cores."""
    draft = Draft(tmp_path_factory.mktemp("policy") / "site")
    nodes = [host for host in draft.site.with_role("compute") if host.profile.is_in_service]
    draft.node, draft.other = nodes[0].name, nodes[1].name
    draft.database = (draft.site.database_host or draft.site.controllers[0]).name
    if not draft.site.database_host:
        draft.data["groups"]["head"]["roles"].append("database")
    for partition in draft.data["partitions"].values():
        partition.pop("default", None)
    draft.data["partitions"] |= {
        "one": {"hosts": draft.node, "default": True},
        "pair": {"hosts": [draft.node, draft.other]},
    }
    draft.data["policy"] = yaml.safe_load(find_site("lab").read_text())["policy"]
    draft.data["policy"]["accounts"]["science"]["description"] = "Sciences: #1"
    draft.data["policy"]["reservations"] = {"builds": {"hosts": "arm1", "users": "ops"}}
    if "gpu1" in draft.site.hosts:
        draft.data["policy"]["accounts"]["staff"]["per_job"] = {"gpus": {"standin": 1}}
    # slurmctld does not start with a QOS that is not there yet.
    draft.data["policy"]["qos"]["paired"] = {}
    draft.data["partitions"]["pair"]["slurm"] = {"QOS": "paired"}
    # A requeued job is held for as long as its credential lasts.
    draft.data["slurm"]["AuthInfo"] = "cred_expire=10"
    with running_job():
        draft.apply()
    return draft


def submit(options, script="true"):
    return as_alice(f"sbatch --parsable --output=/dev/null {options} --wrap '{script}'")


def wait_for(job, state, reason=None):
    def is_so():
        return job_field(job, "State") == state and reason in (None, job_field(job, "Reason"))

    wait_until(is_so, f"job {job} to be {state} {reason}", 120)


def recorded(job):
    return on("head1", f"sacct -nPX --duplicates --jobs={job} --format=Account,State").split()


def test_first_job_is_recorded_and_nothing_is_left_to_do(live):
    job = as_alice("srun printenv SLURM_JOB_ID")
    wait_until(lambda: recorded(job) == ["physics|COMPLETED"], "its record")
    assert not live.report("plan")["differs"]
    password = motley("secret.show", "--site", live.folder, "--name", "database_password").stdout.strip()
    assert password in on(live.database, "cat /etc/slurm/slurmdbd.conf")
    assert password not in on(live.database, "journalctl; cat /var/log/slurm/*.log")


def test_urgent_job_preempts_a_low_one_which_is_requeued_and_finishes(live):
    low = submit("--qos=low --ntasks=2", '[ "$SLURM_RESTART_COUNT" ] || sleep 300')
    wait_for(low, "RUNNING")
    wait_for(submit("--qos=urgent --ntasks=2"), "COMPLETED")
    wait_for(low, "COMPLETED")
    wait_until(lambda: recorded(low) == ["physics|PREEMPTED", "physics|COMPLETED"], "both of its records")


def test_short_job_is_backfilled_and_the_big_ones_start_does_not_slip(live):
    with running_job():
        big = submit("--ntasks=2 --time=5")
        wait_until(lambda: job_field(big, "StartTime") != "N/A", "a start to be planned")
        planned, long, short = job_field(big, "StartTime"), submit("--time=60"), submit("--time=2")
        wait_for(short, "COMPLETED")
        assert (job_field(big, "StartTime"), job_field(long, "State")) == (planned, "PENDING")
    wait_for_empty_queue()


def test_job_waits_for_a_licence(live):
    with running_job("--licenses=ansys"):
        wait_for(job := submit("--licenses=ansys"), "PENDING", "Licenses")
    wait_for(job, "COMPLETED")


def test_limit_refuses_a_job_and_so_does_the_lack_of_an_account(live):
    assert on(login_host(), "srun --ntasks=1 id -un", "bob") == "bob"
    assert "AssocMaxCpuPerJobLimit" in attempt(login_host(), "sbatch --ntasks=2 --wrap true", "bob").stderr
    assert "Invalid account" in attempt(login_host(), "runuser -u daemon -- sbatch -D / --wrap true").stderr


def test_exclusive_job_shares_with_nobody(live):
    with running_job("--exclusive --mem=100"):
        wait_for(job := submit("--mem=100"), "PENDING", "Resources")
    wait_for(job, "COMPLETED")


def test_limit_on_a_gpu_type_holds_a_job_that_names_none(live):
    if "gpu1" not in live.site.hosts:
        pytest.skip("the site has no GPUs")
    assert (
        "AssocMaxGRESPerJob" in attempt(login_host(), "sbatch -p gpu --gres=gpu:2 --wrap true", "ops").stderr
    )
    assert "AssocMaxGRESPerJob" in attempt(login_host(), "sbatch -p gpu --gpus=2 --wrap true", "ops").stderr
    assert on(login_host(), "srun -p gpu --gpus=1 printenv SLURM_GPUS_ON_NODE", "ops") == "1"
    assert as_alice("srun -p gpu --gpus=2 printenv SLURM_GPUS_ON_NODE") == "2"


def test_timer_renews_a_standing_reservation(live):
    def ends():
        return datetime.fromisoformat(
            on("head1", "scontrol show reservation builds | grep -Po 'EndTime=\\K\\S+'")
        )

    assert on("head1", "systemctl is-active motley-reservations.timer") == "active"
    on("head1", "scontrol update reservationname=builds endtime=now+2days")
    assert ends() < datetime.now() + timedelta(days=4)
    on("head1", "systemctl start motley-reservations")
    assert ends() > datetime.now() + timedelta(days=360)


@pytest.mark.long
def test_records_of_an_outage_arrive_later(live):
    on(live.database, "systemctl stop slurmdbd")
    job = as_alice("srun printenv SLURM_JOB_ID")
    assert "start slurmdbd" in live.apply(live.database)[live.database]["changes"]
    wait_until(lambda: recorded(job) == ["physics|COMPLETED"], "its record", 120)


@pytest.mark.long
def test_change_to_an_account_holds_at_once_for_the_accounts_below(live):
    def is_taken(options):
        return not attempt(login_host(), f"sbatch --test-only {options} --wrap true", "alice").returncode

    accounts = live.data["policy"]["accounts"]
    science = accounts["science"]
    accounts["science"] = science | {"qos": ["normal"], "per_job": {"cpus": 1}}
    live.apply("head1")
    assert [is_taken(each) for each in ("--ntasks=1", "--qos=low", "--ntasks=2")] == [True, False, False]
    accounts["science"] = science
    live.apply("head1")
    assert is_taken("--qos=low --ntasks=2")


@pytest.mark.long
def test_reservations_trade_nodes_and_one_that_slurm_would_refuse_is_foretold(live):
    def reserve(first, second, user="ops"):
        stated["a"], stated["b"] = {"hosts": first, "users": "ops"}, {"hosts": second, "users": user}

    stated = live.data["policy"]["reservations"]
    on("head1", f"scontrol create reservation=hand nodes={live.node} users=root starttime=now duration=60")
    reserve(live.node, live.other, "nobody-here")
    (accounts := live.data["policy"]["accounts"])["strangers"] = {"users": "nobody-here"}
    text = str(live.report("plan", "head1", 1)["obstacles"])
    del accounts["strangers"]
    on("head1", "scontrol delete reservation=hand")
    assert f"a and hand would both hold {live.node}" in text
    assert "b is for nobody-here, who is no user" in text
    for nodes in ((live.node, live.other), (live.other, live.node)):
        reserve(*nodes)
        live.apply("head1")
        assert f" Nodes={nodes[0]} " in on("head1", "scontrol show reservation a")
    del stated["a"], stated["b"]
    live.apply("head1")


@pytest.mark.long
def test_hand_made_things_stay_until_pruned_and_what_has_jobs_is_not_removed(live):
    on(
        "head1",
        "sacctmgr -i add account guests; sacctmgr -i modify account science set fairshare=2 maxjobs=9",
    )
    policy = live.data["policy"]
    policy["reservations"] |= {
        "class": {"hosts": live.other, "accounts": "science", "start": "mon 9:00", "duration": "4h"}
    }
    mended, reserved = sorted(told(live.report("plan", "head1"), "actions")["head1"])
    assert (mended, reserved.split()[:3]) == (
        "change account science: fairshare=60",
        ["create", "reservation", "class"],
    )
    live.apply("head1")
    members = policy["accounts"]["physics"]["users"]
    with running_job() as job:
        policy["accounts"]["science"].pop("coordinators")
        policy["accounts"]["physics"]["users"] = ["bob"]
        assert (
            f"removing alice from physics would end job {job}" in live.apply("head1", 1)["head1"]["message"]
        )
    policy["accounts"]["physics"]["users"], policy["prune"] = members, True
    assert sorted(live.apply("head1")["head1"]["changes"]) == [
        "change account science: no maxjobs",
        "reconfigure slurmctld, for the sub-accounts",
        "remove account guests",
        "remove coordinator alice of science",
    ]
    assert recorded(job) == ["physics|COMPLETED"]


@pytest.mark.long
def test_higher_partition_suspends_a_job_until_its_own_has_ended(live):
    policy = live.data["policy"]
    policy["preemption"], policy["qos"]["urgent"] = {"by": "partition", "mode": "suspend"}, {}
    live.data["partitions"]["pair"]["tier"] = 20
    live.apply()
    with running_job("--ntasks=2 --mem=100") as low:
        with running_job(f"--partition=pair --nodelist={live.node} --ntasks=2 --mem=100"):
            wait_for(low, "SUSPENDED")
        wait_for(low, "RUNNING")
