"""exec, drain, resume, maintenance, history, why and `roll --update`."""

import shlex

import pytest

from in_lab import (
    as_alice,
    attempt,
    held_job,
    job_field,
    node_field,
    on,
    restore,
    running_job,
    wait_until_idle,
)
from motley.waiting import wait_until


def ask(draft, line, status=0):
    command, *flags = shlex.split(line)
    return draft.report(command, status=status, flags=flags)


def waiting(job, reason):
    wait_until(lambda: job_field(job, "Reason").startswith(reason), f"the reason {reason}")


def test_exec_folds_like_answers_and_keeps_its_words_from_the_history(draft):
    answers = ask(draft, "exec --hosts cpu[1-2],login1 --cmd 'pgrep -cx slurmd # a-secret'", 1)["answers"]
    assert [(each["hosts"], each["status"], each["output"]) for each in answers] == [
        ("cpu[1-2]", 0, "1"),
        ("login1", 1, "0"),
    ]
    assert "a-secret" not in (kept := on("head1", "cat /var/lib/motley/history.jsonl"))
    assert "run pgrep" in kept


def test_drained_node_finishes_its_job_and_why_names_the_drain(draft):
    with running_job("--nodelist=cpu2") as job:
        assert ask(draft, """drain --hosts cpu2 --reason "fan 2's noise; $(id)" """)["jobs"] == {
            "cpu2": [job]
        }
    with held_job("--nodelist=cpu2") as job:
        as_alice(f"scontrol release {job}")
        waiting(job, "ReqNodeNotAvail")
        told = ask(draft, f"why --job {job}")
        assert "fan 2's noise" in told["causes"][0]
        assert told["remedies"][0]["command"] == f"motley resume --hosts 'cpu2' --site {draft.save()}"
    assert ask(draft, "resume --hosts cpu")["resumed"] == ["cpu2"]
    runs = ask(draft, "history --hosts cpu2 --last 2")["runs"]
    assert [(each["command"], each["changes"][0]["text"]) for each in runs] == [
        ("drain", "drain: fan 2's noise; $(id)"),
        ("resume", "resume, after: fan 2's noise; $(id)"),
    ]


def test_why_joins_a_failed_job_with_the_kernels_log_and_motleys_changes(draft):
    on("cpu1", "logger --tag kernel 'EDAC MC0: 1 UE memory read error on DIMM_A1'")
    job = attempt(
        "login1", "sbatch --parsable --wait -w cpu1 -o /dev/null --wrap missing", "alice"
    ).stdout.strip()
    told = ask(draft, f"why --job {job}")
    assert "a command was not found" in told["causes"][0]
    assert [each["hosts"] for each in told["events"] if "DIMM_A1" in each["text"]] == ["cpu1"]
    wait_until(lambda: "FAILED" in on("head1", f"sacct -nXj {job} -o state"), "its record")
    events = ask(draft, "why --host cpu1")["events"]
    assert {"kernel", "job", "motley"} <= {each["source"] for each in events}
    assert any(each["text"].startswith(f"{job} of alice") for each in events)


def test_no_job_runs_into_a_maintenance_window(draft):
    start = on("head1", "date --date='+10 minutes' '+%F %R'")
    window = f"maintenance --hosts cpu1 --start '{start}' --duration 1h"
    with running_job("--nodelist=cpu1") as job:
        assert f"job {job} may still run then" in ask(draft, window, 1)["error"]
    assert [each["nodes"] for each in ask(draft, window)["windows"]] == ["cpu1"]
    try:
        with held_job("--nodelist=cpu1 --time=30") as job:
            as_alice(f"scontrol release {job}")
            waiting(job, "ReqNodeNotAvail")
            (shorter,) = (
                e["command"]
                for e in ask(draft, f"why --job {job}")["remedies"]
                if "TimeLimit" in e["command"]
            )
            on("head1", shorter)
            wait_until(lambda: job_field(job, "State") == "COMPLETED", "the shortened job")
    finally:
        assert ask(draft, "maintenance --cancel")["windows"] == []


@pytest.mark.long
@pytest.mark.parametrize(
    ("beside", "options", "reason", "cause"),
    [
        ("-w cpu1 --exclusive", "-p cpu -N2", "Resources", "too few are free"),
        ("-p gpu --gres=gpu:2", "-p gpu --gres=gpu:1", "Resources", "GPU"),
        ("-L ansys", "-L ansys", "Licenses", "1 of the 1 licences of ansys, and job {} holds them"),
        ("", "-d afterok:{}", "Dependency", "It depends on afterok:{}"),
        ("", "--begin=now+1day", "BeginTime", "It is not to start before"),
        ("", "--array=1-3 --begin=now+1day", "BeginTime", "It is not to start before"),
    ],
)
def test_why_says_what_a_job_waits_for_and_its_command_starts_it(draft, beside, options, reason, cause):
    with running_job(beside) as other, held_job(options.format(other)) as job:
        assert ask(draft, f"why --job {job}")["causes"] == ["Its owner has held it."]
        as_alice(f"scontrol release {job}")
        waiting(job, reason)
        told = ask(draft, f"why --job {job}")
        assert cause.format(other) in told["causes"][0]
        for remedy in [each["command"] for each in told["remedies"] if each["command"]][:1]:
            on("head1", remedy)
            wait_until(lambda: "PENDING" not in job_field(job, "State"), f"{remedy} to start it")


@pytest.mark.long
def test_remedy_for_one_task_leaves_the_rest_of_its_array(draft):
    with held_job("--array=1-3") as job:
        assert ask(draft, f"why --job {job}_2")["remedies"][0]["command"] == f"scontrol release {job}_2"


@pytest.mark.long
def test_history_of_a_misspelt_host_is_an_error(draft):
    assert "neither the site nor its history has cpu9" in ask(draft, "history --hosts cpu9", 2)["error"]


@pytest.mark.long
def test_apply_is_in_the_history_with_its_commit_and_leaves_a_window_alone(draft):
    ask(draft, "maintenance --start 'sunday 03:00' --duration 1m --force")
    draft.data["groups"]["cpu"]["files"] = [{"path": "/etc/motley-test-marker", "content": "here"}]
    try:
        draft.apply()
        (run,) = ask(draft, "history --last 1")["runs"]
        assert (run["command"], run["result"], run["files"]) == ("apply", "ok", ["cluster.yml"])
        assert [each["hosts"] for each in run["changes"] if "motley-test-marker" in each["text"]] == [
            "cpu[1-2]"
        ]
        assert ask(draft, "maintenance")["windows"]
    finally:
        ask(draft, "maintenance --cancel")
        restore("head1,cpu")


@pytest.mark.long
def test_roll_installs_updates_on_an_empty_node_and_reboots_it(draft):
    control = "Package: hello\\nVersion: 1\\nArchitecture: all\\nMaintainer: Motley\\nDescription: old\\n"
    on(
        "cpu1",
        f"cd /run; mkdir -p old/DEBIAN; printf '{control}' >old/DEBIAN/control; dpkg -b old; dpkg -i old.deb",
    )
    try:
        assert "hello" in ask(draft, "roll --update --hosts cpu1")["updated"]["cpu1"]
        assert on("cpu1", "hello; ls /run/old.deb 2>&- || true") == "Hello, world!"
        wait_until_idle("cpu1")
        assert (ask(draft, "roll --update --hosts cpu1")["done"], node_field("cpu1", "%T")) == ([], "idle")
    finally:
        on("cpu1", "dpkg --purge hello")
