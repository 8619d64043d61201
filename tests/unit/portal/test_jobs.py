"""From what Slurm prints of jobs to arrays, file names and causes."""

import math
import time

import pytest

from motley_portal.errors import Refused
from motley_portal.slurm.acts import typed_minutes
from motley_portal.slurm.arrays import folded, grouped
from motley_portal.slurm.jobs import Job, read_jobs
from motley_portal.slurm.limits import read_records, tightest
from motley_portal.slurm.reasons import in_plain_words
from motley_portal.slurm.records import ranges
from motley_portal.slurm.streams import sbatch_options
from motley_portal.web.causes import of_limit, outlook, why_ended

JOB = Job(*[""] * 20)._replace(
    label="9", number="9", name="n", folder="/h", user="alice", account="physics", partition="cpu"
)
# Slurm 24.11's layout, with fewer fields.
RECORDS = "\n".join(
    [
        "ClusterName=lab Account=root UserName= Partition= ID=1 ParentAccount= GrpTRES=cpu=100(7),mem=N(0)",
        "ClusterName=lab Account=science UserName= Partition= ParentAccount=root(1) GrpJobs=N(3) "
        "GrpTRES=cpu=8(7),mem=4096(3072) GrpTRESMins=cpu=600(590) MaxWallPJ=30 Comment=(null)",
        "ClusterName=lab Account=physics UserName= Partition= ParentAccount=science(3) MaxWallPJ=30",
        "ClusterName=lab Account=physics UserName=alice(2001) Partition= ParentAccount= "
        "GrpTRES=cpu=6(1),mem=N(0) MaxJobs=2(2) MaxJobsAccrue= MaxWallPJ=30 MaxTRESPJ=gres/gpu=1",
        "QOS=normal(1) GrpJobs=N(0) MaxTRESPN=cpu=1 MinTRESPJ=cpu=8 Account Limits= "
        "physics={MaxJobsPA=5(5) MaxTRESPA=cpu=N(0)} User Limits= malice(2003)={MaxTRESPU=gres/gpu=4(0)} "
        "alice(2001)={MaxJobsPU=N(0) MaxTRESPU=cpu=N(0),gres/gpu=4(3),gres/gpu:a100=1(1)}",
    ]
)


def test_name_cannot_forge_a_row():
    row = ["CANCELLED by 0", "(null)", "768", "a|\n2|b"]
    text = "".join(f"{each}|x|" for each in row) + "\n"
    (job,) = read_jobs(text, "|x|", ["state", "comment", "exit_code", "name"])
    assert (job.name, job.state, job.cancelled_by) == ("a|\n2|b", "CANCELLED", "0")
    assert (job.comment, job.exit_code, job.label) == ("", "3:0", "")


def test_lists_of_tasks_are_read_and_written():
    assert ranges("[0-1,4,9-99:2%3]") == [range(2), range(4, 5), range(9, 100, 2)]
    assert folded([9, 1, 2, 3, 5, 10]) == "1-3,5,9-10"


def test_array_is_one_job_in_the_place_of_its_first_task():
    rows = [("7_1", "RUNNING", ""), ("9", "PENDING", ""), ("7_[5-99:2%1]", "PENDING", "None,JobHeldUser")]
    rows += [("8_[1,4]", "PENDING", "JobHeldUser"), ("7_3", "FAILED", "")]
    rows += [("6_1", "COMPLETED", ""), ("6_2", "TIMEOUT", "")]
    jobs = grouped(JOB._replace(label=label, state=state, reason=reason) for label, state, reason in rows)
    assert [(job.label, job.condition, dict(job.counts)) for job in jobs] == [
        ("7", "RUNNING", {"RUNNING": 1, "PENDING": 48, "FAILED": 1}),
        ("9", "PENDING", {}),
        ("8", "HELD", {"HELD": 2}),
        ("6", "TIMEOUT", {"TIMEOUT": 1, "COMPLETED": 1}),
    ]


def test_array_of_millions_is_counted_without_listing_it():
    started = time.process_time()
    assert grouped([JOB._replace(label="7_[1-400000000]", state="PENDING")])[0].counts[0][1] == 400_000_000
    assert time.process_time() - started < 0.5


@pytest.mark.parametrize(
    ("label", "pattern", "path"),
    [
        ("9", "", "/h/slurm-9.out"),
        ("7_2", "", "/h/slurm-7_2.out"),
        ("7_2", "/h/slurm-9.out", "/h/slurm-7_2.out"),
        ("7_12", "/o/%x-%3a-%b-%j%%j", "/o/n-012-2-9%j"),
        ("9", r"a\%j\\%x", r"/h/a%j\%x"),
    ],
)
def test_output_is_found(label, pattern, path):
    job = JOB._replace(label=label, output=pattern)
    assert (job.output_file, job.error_file) == (path, path)


def test_streams_are_read_from_a_script_and_a_command_line():
    script = "#!/bin/sh\n#SBATCH -o 'a b' --exclusive # -e no\n\n#SBATCH --err=e-%j\ntrue\n#SBATCH -o late"
    for command, wanted in (("job.sh -o own", "a b"), ("-oo.%N job.sh", "o.%N")):
        job = JOB._replace(command=f"sbatch {command}")
        options = sbatch_options(job, lambda path: script * (path == "job.sh"))
        assert (options["output"], options["error"]) == (wanted, "e-%j")


def test_time_limit_is_whole_minutes_and_never_zero():
    typed = ("90", "0:30", "1:30:01", "2-12", "0-0:5", "1.5h", "unlimited")
    assert list(map(typed_minutes, typed)) == [90, 1, 91, 3600, 5, 90, math.inf]
    for zero in ("0", "00:00:00", "0-0", "0m", "0.0 h"):
        with pytest.raises(Refused, match="cannot be 0"):
            typed_minutes(zero)


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("ReqNodeNotAvail, UnavailableNodes:n1", "down, drained or reserved"),
        ("Nodes required for job are DOWN, DRAINED or reserved", "down, drained or kept"),
        ("AssocMaxCpuPerJobLimit", "more cores than its account allows one job"),
        ("QOSMaxWallDurationPerJobLimit", "more time than its QOS"),
        ("QOSMaxGRESPerUser", "limit on GPUs of its QOS"),
        ("AssocGrpCPUMinutesLimit", "minutes of cores"),
        ("New", "Slurm says: New."),
    ],
)
def test_reason_is_in_plain_words(reason, said):
    assert said in in_plain_words(reason)


@pytest.mark.parametrize(
    ("reason", "parts"),
    [
        ("AssocGrpCpuLimit", ("science allows 8 cores at once", "In use: 7 cores", "asks for 4 cores")),
        ("AssocGrpMemLimit", ("allows 4 GiB of memory", "asks for 2 GiB", "waits for jobs")),
        ("AssocGrpCPUMinutesLimit", ("600 core-minutes in all", "so far: 590", "asks for 240 core-minutes")),
        ("AssocMaxWallDurationPerJobLimit", ("science allows 30 min for one job", "1 h.", "cannot start")),
        ("AssocMaxJobsLimit", ("physics allows alice 2 jobs at once",)),
        ("AssocMaxGRESPerJob", ("allows alice 1 GPU for one job", "asks for 2 GPUs")),
        ("QOSMaxGRESPerUser", ("QOS normal allows 4 GPUs at once for each user", "In use: 3 GPUs")),
        ("MaxJobsPerAccount", ("5 jobs at once for each account",)),
        ("QOSMaxCpuPerNode", ("1 core on one node", "asks for 2 cores")),
        ("QOSMinCpuNotSatisfied", ("requires at least 8 cores for one job", "cannot start")),
    ],
)
def test_limit_is_told_with_its_owner_and_numbers(reason, parts):
    job = JOB._replace(reason=reason, tres="cpu=4,mem=2G,node=2,gres/gpu=2", limit="1:00:00")
    limit = tightest(job, read_records(RECORDS), ["", "normal"])
    said = f"{of_limit(limit)} {outlook(limit)}"
    assert [part for part in parts if part not in said] == [], said


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"state": "NODE_FAIL"}, "A node failed or was taken away after 1 min 5 s. It ran on cpu1."),
        ({"state": "PREEMPTED"}, "It was preempted after 1 min 5 s"),
        ({"state": "TIMEOUT", "limit": "1:00:00"}, "its account, QOS or reservation had no time left"),
        ({"state": "FAILED", "exit_code": "11:0", "requested": "cpu=1"}, "also shows 11 for a program"),
        ({"state": "FAILED", "nodes": "", "reason": "BadConstraints"}, "could not start it. No node has"),
        ({"state": "CANCELLED", "cancelled_by": "0", "nodes": ""}, "cancelled by root before it started"),
    ],
)
def test_end_is_told(facts, said):
    assert said in why_ended(JOB._replace(nodes="cpu1", elapsed="1:05")._replace(**facts))
