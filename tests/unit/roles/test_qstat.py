"""qstat and qdel, on a stand-in that answers as Slurm 24.11 does. Real jobs are in test_habits.py."""

import os
import re

import pytest
from pbs import delete, status
from pbs.cluster import Cluster
from pbs.listing import Listed
from pbs.values import Refused

USUAL = {
    "ArrayTaskID": "N/A",
    "Name": "run",
    "UserName": "alice",
    "GroupName": "alice",
    "Reason": "None",
    "Partition": "cpu",
    "Account": "(null)",
    "PriorityLong": "1",
    "TimeUsed": "1:03",
    "TimeLimit": "1-02:00:00",
    "NumNodes": "1",
    "NumCPUs": "2",
    "tres-alloc": "cpu=2,mem=768M,node=1,billing=2",
    "AllocNodes": "login1",
    "BatchFlag": "1",
    "SubmitTime": "2026-03-02T03:19:21",
    "StartTime": "2026-03-02T03:19:22",
    "EndTime": "N/A",
}
JOBS = [
    {"JobID": "12", "ArrayJobID": "12", "ArrayTaskID": "2", "State": "COMPLETED"},
    {"JobID": "13", "ArrayJobID": "12", "ArrayTaskID": "1", "State": "RUNNING"},
    {"JobID": "14", "ArrayJobID": "14", "State": "PENDING", "Reason": "JobHeldUser", "UserName": "bob"},
    {"JobID": "15", "ArrayJobID": "15", "State": "CANCELLED", "Name": "a b|\n\x1b[2J", "Partition": "gpu"},
    {"JobID": "20", "ArrayJobID": "20", "State": "CANCELLED"},
    {"JobID": "21", "ArrayJobID": "20", "ArrayTaskID": "1", "State": "RUNNING"},
    {"JobID": "9", "ArrayJobID": "9", "State": "A_STATE_OF_A_LATER_SLURM"},
]
DETAILS = """\
JobId=12 ArrayJobId=12 ArrayTaskId=2 JobName=run
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
   DerivedExitCode=0:0
     Nodes=n1 CPU_IDs=0-1 Mem=768 GRES=
     Nodes=n2 CPU_IDs=2,6 Mem=768 GRES=
   StdOut=/home/alice/my runs/run.o12-2

JobId=15 JobName=a
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
"""


@pytest.fixture(autouse=True)
def cancelled(monkeypatch):
    def query(_, program, *words):
        if program == "scancel":
            calls.append(" ".join(words))
        if program != "squeue":
            return {"scancel": "", "scontrol": DETAILS, "sinfo": "g1|gpu|8|16000|x86_64|(null)\n"}[program]
        flags = dict(word.split("=", 1) for word in words if "=" in word)
        asked = set(flags.get("--jobs", "").split(",")) - {""}
        jobs = [USUAL | job for job in JOBS if not asked or asked & {job["JobID"], job["ArrayJobID"]}]
        if len(asked) == 1 and not jobs:
            raise Refused("squeue failed: slurm_load_jobs error: Invalid job id specified")
        columns = [column.split(":") for column in flags["--Format"].split(",")]
        return "".join("".join(job[key] + mark for key, mark in columns) + "\n" for job in jobs)

    calls = []
    monkeypatch.setattr(Cluster, "query", query)
    return calls


@pytest.fixture
def qstat(capsys):
    def run(words, expected=0):
        assert status.main("/nowhere", words.split()) == expected
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "9 Q, 12[] R, 14 H, 15 C, 20[] R"),
        ("-t", "9 Q, 12[1] R, 12[2] C, 14 H, 15 C, 20[1] R"),
        ("20", "20[] R"),
        ("12", "12[] R"),
        ("12[].server", "12[] R"),
        ("12[2].server.org 14.server", "12[2] C, 14 H"),
        ("13", "12[1] R"),
        ("-t 12[]", "12[1] R, 12[2] C"),
        ("-c", "9 Q, 12[] R, 14 H, 20[] R"),
        ("-i", "9 Q, 14 H"),
        ("-r", "12[] R, 20[] R"),
        ("-u bob@login1,carol", "14 H"),
        ("-u carol", ""),
        ("gpu@server", "15 C"),
    ],
)
def test_jobs_are_listed_by_torques_names_and_states(words, expected, qstat):
    found = re.findall(r"^(\d\S*) .* ([A-Z]) \S+$", qstat(words), re.MULTILINE)
    assert ", ".join(map(" ".join, found)) == expected


def test_columns_keep_their_places_whatever_the_name(qstat):
    assert qstat("15").splitlines()[2].split() == ["15", "a_b|??[2J", "alice", "00:01:03", "C", "gpu"]
    last = " ".join(qstat("-an1 12[2]").splitlines()[5].split())
    assert last == "12[2] alice cpu run -- 1 2 768mb 26:00:00 C 00:01:03 n1/0-1+n2/2,6"


def test_only_a_job_that_completed_has_status_0(qstat):
    told = qstat("-f 12[2]")
    assert "    exit_status = 0\n" in told
    assert "    Output_Path = /home/alice/my runs/run.o12-2\n" in told
    assert "    exit_status = 271\n" in qstat("-f 15")
    assert "exit_status" not in qstat("-f 12")


@pytest.mark.parametrize(
    ("state", "ended", "expected"),
    [
        ("FAILED", "7:0", "7"),
        ("FAILED", "143:0", "143"),
        ("FAILED", "0:0", "1"),
        ("FAILED", "0:11", "267"),
        ("CANCELLED", "143:0", "271"),
        ("CANCELLED", "0:9", "265"),
        ("TIMEOUT", "0:0", "271"),
        ("TIMEOUT", "3:0", "3"),
    ],
)
def test_exit_status_is_torques(state, ended, expected):
    job = Listed(*[""] * len(Listed._fields))._replace(slurm_state=state)
    assert status.exit_status(job, f"   Requeue=1 ExitCode={ended}") == expected


def test_empty_word_is_no_way_to_ask_for_all_jobs():
    with pytest.raises(Refused, match="is not a job"):
        status.main("", [""])


def test_unknown_job_differs_from_a_controller_that_does_not_answer(qstat, monkeypatch):
    assert qstat("99", expected=153) == qstat("12[7]", expected=153) == ""
    assert "14" in qstat("99 14", expected=153)

    def silence(*_):
        raise Refused("squeue failed: slurm_load_jobs error: Unable to contact slurm controller")

    monkeypatch.setattr(Cluster, "query", silence)
    with pytest.raises(Refused, match="Unable to contact"):
        qstat("14")


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("-x 12", "sacct"),
        ("batch", "no queue batch"),
        ("12x", "is not a job"),
        ("-Q", "sinfo"),
        ("-z", "--help"),
    ],
)
def test_qstat_refuses_the_rest(words, told, qstat):
    with pytest.raises(Refused, match=told):
        qstat(words)


@pytest.mark.parametrize(
    ("words", "expected", "result"),
    [
        ("12[1].server.org 14.server", "12_1 14", 0),
        ("12[]", "12", 0),
        ("12.server[2]", "12_2", 0),
        ("-W 5 14", "14", 0),
        ("-t 1,5-9 12[]", "12_[1,5-9]", 0),
        ("all", f"--user={os.getuid()}", 0),
        ("99 14", "14", 153),
    ],
)
def test_qdel_ends_just_what_is_named(words, expected, result, cancelled):
    assert (delete.main("", words.split()), cancelled) == (result, [expected])


@pytest.mark.parametrize("words", ["", "-t 1 14", "-t x 12", "-t 1 all", "14 all", "14 12[1-2]"])
def test_qdel_ends_nothing_after_a_mistake(words, cancelled):
    with pytest.raises(Refused):
        delete.main("", words.split())
    assert not cancelled
