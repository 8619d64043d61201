"""`verify` and the benchmarks on nodes that the usual user may not use, and what the report keeps."""

import json
import re
from contextlib import contextmanager

import pytest

from in_lab import attempt, motley, on, running_job, wait_until_idle
from motley.engine.evaluate import Evaluator
from motley.slurm.admission import why_it_waited
from motley.slurm.client import Slurm
from motley.waiting import wait_until

JOB = "job runs on its architecture"


@pytest.fixture(autouse=True)
def own_results(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    wait_until_idle("cpu2")


@contextmanager
def restricted(draft, keys):
    """As far as the draft knows, cpu2 is in one partition, which has these keys."""
    usual = draft.data["partitions"]
    draft.data["partitions"] = {"gpu": usual["gpu"], "own": {"hosts": "cpu2"}}
    on("head1", f"scontrol create partitionname=own nodes=cpu2 {keys}")
    try:
        yield
    finally:
        draft.data["partitions"] = usual
        wait_until(
            lambda: not attempt("head1", "scontrol delete partitionname=own").returncode, "its jobs to end"
        )


@contextmanager
def reserved(_, keys):
    on(
        "head1",
        f"scontrol create reservation reservationname=held nodes=cpu2 starttime=now duration=1-0 {keys}",
    )
    try:
        yield
    finally:
        wait_until(
            lambda: not attempt("head1", "scontrol delete reservationname=held").returncode, "its jobs to end"
        )


def job_checks(draft, hosts="cpu2", flags=()):
    checks = json.loads(motley("verify", "--site", draft.save(), "--hosts", hosts, "--json", *flags).stdout)[
        "checks"
    ]
    # Without the one that needs a node of each architecture.
    jobs = (each for each in checks if each["name"].startswith("job ") and each["subject"] != "any")
    return {each["name"]: (each["status"], each["message"]) for each in jobs}


def last_job(name):
    """Its user, account and QOS."""
    listing = f"squeue --noheader --states=all --name={name} --nodelist=cpu2 --sort=-i --format='%u %a %q'"
    return on("head1", f"{listing} | head -1")


def test_verify_finds_the_user_whom_a_partition_admits(draft):
    with restricted(draft, "AllowGroups=ops"):
        assert {*job_checks(draft).values()} == {("passed", "")}


@pytest.mark.long
@pytest.mark.parametrize(
    ("obstacle", "keys", "submitter"),
    [
        (restricted, "AllowAccounts=staff", "ops staff normal"),
        (restricted, "AllowAccounts=science", "alice physics normal"),
        (restricted, "DenyAccounts=science", "ops staff normal"),
        (restricted, "AllowQos=low", "alice physics low"),
        (restricted, "DenyQos=normal,low", "alice physics urgent"),
        (restricted, "AllocNodes=login1", "alice physics normal"),
        (reserved, "users=bob", "bob physics normal"),
        (reserved, "accounts=staff", "ops staff normal"),
    ],
)
def test_verify_finds_the_account_qos_and_reservation(draft, obstacle, keys, submitter):
    with obstacle(draft, keys):
        assert {*job_checks(draft).values()} == {("passed", "")}
        assert last_job("motley-verify") == submitter


@pytest.mark.long
def test_skip_gives_what_is_really_in_the_way(draft):
    with restricted(draft, "AllowGroups=ops"):
        assert job_checks(draft, flags=["--user", "alice"])[JOB] == (
            "skipped",
            "cpu2 is idle, but partition own has AllowGroups=ops, which keeps out alice; "
            "name a user who may with --user",
        )
    with restricted(draft, "State=DOWN"):
        assert job_checks(draft)[JOB][1] == "cpu2 is idle, but partition own has State=DOWN"
    with reserved(draft, "users=root"):
        assert "reservation held has Users=root, which keeps out alice, bob, ops" in job_checks(draft)[JOB][1]
    with running_job("--nodelist=cpu2 --exclusive"):
        assert job_checks(draft)[JOB] == ("skipped", "cpu2 is allocated")
    assert job_checks(draft, "login1")["job is recorded"][1] == "--hosts leaves out arm1,cpu[1-2],gpu1"


@pytest.mark.long
def test_job_that_was_given_up_has_slurms_own_reason(draft):
    slurm = Slurm(draft.site, Evaluator(draft.site).connect("login1"), "alice")
    assert slurm.run_job("late", "--immediate=2", "--begin=now+1hour", "--comment=mine", "true") is None
    assert why_it_waited(slurm, "mine") == "BeginTime"


@pytest.mark.long
def test_benchmark_finds_its_user_and_qos_or_fails_at_once(draft):
    def bench(status=0):
        return draft.report("bench.app", "cpu2", status, ["--only", "own", "--wait", "2m"])["results"][0]

    draft.write("benchmarks/own.yml", "run: 'true'")
    for keys, submitter in (("AllowGroups=ops", "ops staff normal"), ("AllowQos=low", "alice physics low")):
        with restricted(draft, keys):
            assert (bench()["status"], last_job("motley-bench")) == ("passed", submitter)
    with restricted(draft, "AllowQos=urgent"):
        assert "QOS urgent could preempt jobs" in bench(1)["message"]
    with reserved(draft, "users=bob"):
        assert "reservation held holds it" in bench(1)["message"]
    draft.data["benchmarks"]["reservation"] = "held"
    with reserved(draft, "users=ops"):
        assert (bench()["status"], last_job("motley-bench")) == ("passed", "ops staff normal")


@pytest.mark.long
def test_report_keeps_a_failure_until_its_host_is_verified_again(draft, tmp_path):
    def failures():
        draft.report("report", flags=["--out", page := tmp_path / "report.html", "--offline"])
        return re.findall(r"<td>failed</td><td>([^<]*)</td><td>([^<]*)", page.read_text())

    on("login1", "chmod g+w /etc/hosts")
    try:
        draft.report("verify", "login1", 1)
    finally:
        on("login1", "chmod g-w /etc/hosts")
    draft.report("verify", "head1")
    assert failures() == [("files are as rendered", "login1")]
    draft.report("verify", "login1")
    assert failures() == []
