"""Budgets, mail, partitions and unlike nodes, as the university's jobs meet them."""

import json
import re

import pytest
from playwright.sync_api import expect

from in_lab import attempt, on, restore
from inbox import Inbox, text_of
from motley.waiting import wait_until
from portal import require_accessible, visitors
from university import as_user, command, report, running, state, submitted

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("university")]


def refusal(user, options):
    result = attempt("login1", f"sbatch --output=/dev/null {options} --wrap true", user)
    assert result.returncode, result.stdout
    return result.stderr


def budget(user, account):
    found = json.loads(as_user(user, "budget --json"))
    return next(each for each in found if (each["account"], each["resource"]) == (account, "CPU"))


def test_mail_says_what_the_job_used():
    inbox = Inbox()
    as_user(
        "user2",
        "sbatch --mail-type=END -J 'größe; x' -t2 --mem=200M -o /dev/null --wrap 'timeout 8 yes; true'",
    )
    mail = inbox.wait_for("größe; x")
    assert (mail["To"], mail["From"]) == ("user2@uni.example", "slurm@uni.example")
    assert "% of its 1 CPU\n" in text_of(mail)
    assert "% of its 200 MiB\n" in text_of(mail)


def test_partition_takes_only_its_accounts_and_no_job_that_could_never_run():
    assert as_user("user1", "srun -Q -p chem -A chem hostname -s") == "gen41"
    assert "Invalid account" in refusal("user2", "-p chem")
    assert "time limit" in refusal("user2", "-p gpu --time=3-0")
    assert "count" in refusal("user2", "-p arm --nodes=2")


def test_no_job_spans_two_fabrics():
    assert as_user("user2", "set -o pipefail; srun -Q -N2 hostname -s | sort").split() == ["cas001", "cas002"]
    for options in ("-N3", "--nodelist=cas001,gen01"):
        assert "configuration is not available" in refusal("user2", options)
    refused = on("ctl1", "squeue --noheader --states=all --sort=-i --format=%i").split()[0]
    assert report("why", "--job", refused)["causes"][0].startswith("It never ran: Slurm refused it")


def test_gpus_are_billed_and_amds_have_their_own_device_files():
    opened = "for gpu in /dev/dri/renderD*; do true 2>&- <$gpu && echo $gpu; done; echo $ROCR_VISIBLE_DEVICES"
    assert (
        as_user("user2", f"srun -Q -p gpu --gres=gpu:mi210:1 bash -c '{opened}'") == "/dev/dri/renderD128\n0"
    )
    with running("user2", "-p gpu --gres=gpu:h100:1") as job:
        assert "billing=31," in state(job, "tres-alloc") + ","


def test_amd_gpu_with_failed_memory_drains_its_node():
    errors = "/var/lib/standin-drm/renderD129/device/ras/umc_err_count"
    on("amd1", f"printf 'ue: 1\\nce: 0\\n' >{errors}; motley-node health || true")
    try:
        assert "/dev/dri/renderD129 has uncorrected ECC errors" in report("why", "--host", "amd1")["reason"]
        assert "uncorrected" in command("resume", "--hosts", "amd1", status=1)
    finally:
        on("amd1", f"printf 'ue: 0\\nce: 0\\n' >{errors}")
    assert report("resume", "--hosts", "amd1")["ok"]


def test_scavenging_is_free_and_gives_way():
    before = budget("user3", "hpc-p2")["left"]
    with running("user3", "-p scavenger --exclusive") as job:
        assert (state(job, "QOS"), budget("user3", "hpc-p2")["left"]) == ("scavenger", before)
        assert "Invalid qos" in refusal("user3", "-p cpu --qos=scavenger")
        assert as_user("user1", "srun -Q -p chem -A chem hostname -s") == "gen41"


def test_portal_admits_the_directorys_users_and_shows_their_budgets():
    with visitors("user3", "") as people:
        assert people[""].sign_in("outsider1") != 200
        (page := people["user3"].page).goto("/cluster")
        card = page.locator("section", has_text="Your budgets")
        renews = budget("user3", "hpc-p2")["renews"]
        expect(card).to_contain_text(f"of 500,000 left until {renews}")
        assert re.findall(r"(\S+), (\w+) hours", card.inner_text()) == [("hpc-p2", "CPU"), ("hpc-p2", "GPU")]
        require_accessible(page)


@pytest.fixture
def small_budget(draft):
    """Each CPU minute counts as 30, so that an hour is used up in a minute."""
    policy = draft.data["policy"]
    policy["qos"] |= {
        "dear": {"slurm": {"UsageFactor": 30}},
        "long": {"max_time": "9d", "outlasts_partition": True},
    }
    own = {"users": ["user2"], "coordinators": ["user1"], "qos": ["normal", "dear", "long"]}
    policy["accounts"]["small"] = own | {"budget": {"cpu_hours": 1, "gpu_hours": 0, "per": "month"}}
    policy["accounts"]["patient"] = own
    draft.apply("ctl")
    on("ctl1", "sacctmgr -i modify account small set rawusage=0; systemctl start motley-budgets")
    yield
    restore("ctl")


def test_budget_holds_jobs_back_and_tells_its_coordinator_once(small_budget):
    inbox = Inbox()
    as_user("user2", "srun -Q -A small --qos=dear -t1 -n2 sleep 51")
    wait_until(lambda: budget("user2", "small")["used"] >= 0.8, "Slurm to count the job")
    on("ctl1", "systemctl start motley-budgets; systemctl start motley-budgets")
    assert inbox.wait_for("The account small has used")["To"] == "user1@uni.example"
    with submitted("user2", "-A small -t30") as job:
        wait_until(lambda: state(job, "Reason") == "AssocGrpCPUMinutesLimit", "the job to be held back")
        told = report("why", "--job", job)
        assert told["causes"][0].startswith("The account small has a budget of")
        on("ctl1", told["remedies"][0]["command"])
        wait_until(lambda: state(job) == "RUNNING", "the shortened job to start", 120)
    assert "AssocGrpGRESMinutes" in refusal("user2", "-A small -t1 -p gpu --gres=gpu:h100:1")
    assert "small" in [each["account"] for each in report("usage")["budgets"]]
    assert len(inbox.mails("The account small")) == 1

    # As if the last round had been in the month before.
    others = budget("user2", "hpc-p1")["used"]
    on("ctl1", "sed -Ei 's/20..-/2020-/g' /var/lib/motley/budgets.json; systemctl start motley-budgets")
    wait_until(lambda: budget("user2", "small")["used"] < 0.1, "the new month")
    assert budget("user2", "hpc-p1")["used"] >= others

    with submitted("user2", "-A patient --qos=long -t8-0 --nodelist=gen01") as job:
        wait_until(lambda: state(job) == "RUNNING", "a job that outlasts its partition")
    assert "time limit" in refusal("user2", "-A patient -t8-0")


def test_why_offers_other_partitions_but_only_of_like_nodes():
    with running("user1", "-p chem -A chem --exclusive"), submitted("user1", "-p chem -A chem -t5") as job:
        wait_until(lambda: state(job, "Reason") == "Resources", "the job to wait")
        commands = [each["command"] for each in report("why", "--job", job)["remedies"]]
    assert re.findall(r"Partition=(\w+)", " ".join(commands)) == ["cpu"]


@pytest.mark.last
def test_features_that_leave_the_site_leave_the_hosts(draft):
    units = "motley-{mail,budgets,prometheus,alertmanager,alerts-ports}.*"
    left = f"""
    ls -d /etc/systemd/system/{units} /etc/motley/alerts/* /var/spool/motley-mail /usr/local/bin/budget \\
      /etc/systemd/system/user-*.slice.d/* /etc/ssh/{{shosts.equiv,motley-login-key,*-cert.pub}}
    pgrep -lx prometheus; pgrep -l ^prometheus-aler
    """
    hosts = ("ctl1", "db1", "login1", "cas001")
    assert all(attempt(host, left).stdout for host in hosts)
    data = draft.data
    del data["mail"], data["alerts"], data["policy"]["from_groups"]["hpc-p*"]["budget"]
    del data["groups"]["login"]["per_user"], data["groups"]["login"]["alias"]
    data["access"]["ssh_to_nodes"] = False
    try:
        draft.apply()
        assert [attempt(host, left).stdout for host in hosts] == [""] * len(hosts)
        assert not draft.report("plan")["differs"]
        assert as_user("user2", "srun -Q -t1 id -un") == "user2"
    finally:
        restore(",".join(data["groups"]))
