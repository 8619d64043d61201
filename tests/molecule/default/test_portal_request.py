"""The job gets what the form shows, and a refusal is explained. The real Slurm is the judge."""

import html
import re
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect

from in_lab import on, slurm_with
from motley.model.errors import Failure
from motley.waiting import wait_until
from portal import output

# The script's own lines, the form's fields, and what Slurm then holds. None is something that it lacks.
REQUESTS = [
    ("", {"gpu_type": "standin"}, {"gres/gpu:standin": "1"}),
    ("#SBATCH -G2", {"gpu_type": "standin"}, {"gres/gpu:standin": "2"}),
    ("#SBATCH --gpus-per-node=2 --mem-per-gpu=9 --cpus-per-gpu=1", {"gpus": "0"}, {"gres/gpu": None}),
    ("#SBATCH --gpus 2 -J kept", {"gpus": "1"}, {"gres/gpu": "1", "JobName": "kept"}),
    (
        "#SBATCH -n2 --tres-per-task=cpu=2,gres/gpu=1",
        {"gpus": "0", "cores": "1"},
        {"gres/gpu": None, "cpu": "2"},
    ),
    ("#SBATCH --mem-per-cpu=900 -c 2", {"memory": "50M"}, {"mem": "50M", "cpu": "2"}),
    (
        "#SBATCH -G1 --mem-per-gpu=900 --cpus-per-gpu=2",
        {"memory": "50M", "cores": "1"},
        {"mem": "50M", "cpu": "1"},
    ),
    ("#SBATCH -N2 --ntasks-per-node=2", {"tasks": "2"}, {"cpu": "2", "node": "2"}),
    ("#SBATCH -n1", {"nodes": "2"}, {"node": "2"}),
    ("#SBATCH -C x86_64&neon -p arm", {"arch": "aarch64"}, {"Features": "aarch64&neon"}),
    (
        "#SBATCH -L ansys --time-min=5",
        {"licence:ansys": "0", "time": "9"},
        {"Licenses": "(null)", "TimeMin": "N/A"},
    ),
    (
        "#PBS -N old -q gpu -l nodes=2:ppn=2:gpus=1,mem=900mb\n#PBS -l walltime=1:00:00",
        {
            "name": "new",
            "partition": "cpu",
            "nodes": "1",
            "tasks": "1",
            "gpus": "0",
            "memory": "50M",
            "time": "9",
        },
        {
            "JobName": "new",
            "Partition": "cpu",
            "cpu": "1",
            "gres/gpu": None,
            "mem": "50M",
            "TimeLimit": "00:09:00",
        },
    ),
    ("date\n#PBS -l nodes=1:ppn=2,mem=900mb", {"memory": "50M"}, {"mem": "50M", "cpu": "2"}),
    ("#BSUB -n 2 -J old", {"tasks": "1"}, {"cpu": "1", "JobName": "old"}),
]


def held(visitor, lines, fields):
    answer = visitor.post("/submit", act="submit", source=f"#SBATCH --hold\n{lines}\ntrue", **fields)
    job = re.search(r"/jobs/(\d+)$", answer.url)
    assert job, problem(answer)
    record = on("head1", f"scontrol --oneliner show job {job[1]}; scancel {job[1]}")
    facts = dict(word.split("=", 1) for word in record.split() if "=" in word)
    return facts | dict(word.split("=") for word in facts["ReqTRES"].split(","))


def problem(answer):
    return html.unescape(re.search(r'(?s)class="notice problem" role="alert">(.*?)</p>', answer.text())[1])


def refusal(visitor, lines="", **fields):
    answer = visitor.post("/submit", act="submit", source=f"{lines}\ntrue", **fields)
    assert answer.status == 400, answer.url
    return problem(answer)


def test_form_wins_over_every_kind_of_line_in_the_script(alice):
    for lines, fields, expected in REQUESTS:
        facts = held(alice, lines, fields)
        assert {key: facts.get(key) for key in expected} == expected, lines


def test_job_has_the_gpu_and_the_home_that_the_form_shows(alice):
    source = '#SBATCH --mem-per-cpu=900\necho "gpu=$CUDA_VISIBLE_DEVICES $SLURM_MEM_PER_NODE $*"'
    alice.submit(source=source, gpu_type="standin", memory="50M", time="1", arguments="~/a --in=~/b '~'")
    output(alice).to_have_text(re.compile(r"gpu=\d 50 /home/alice/a --in=/home/alice/b ~"))


def test_refusal_is_said_with_the_numbers(alice, bob):
    bob.page.goto("/submit")
    bob.fill(source="true", cores="2")
    bob.press("Submit")
    expect(bob.page.locator(".notice.problem").first).to_contain_text(
        re.compile("account physics allows bob 1 core for one job.*asks for 2 cores.$")
    )
    for lines, fields, said in [
        ("", {"memory": "2G"}, "2 GiB of memory on a node, and the most in the partition any is 1.5 GiB"),
        ("#SBATCH -n3 -N1", {}, "3 cores on a node, and the most in the partition any is 2 cores"),
        ("", {"gpus": "3"}, "3 GPUs on a node, and the most in the partition any is 2 GPUs"),
        ("", {"nodes": "3", "partition": "cpu"}, "3 nodes, and the most in the partition cpu is 2"),
        ("", {"tasks": "30"}, "30 cores, and the most in the partition any on one architecture is 6"),
        ("#SBATCH -C neon -p cpu", {}, "No node in the partition cpu has the feature neon"),
        ("#SBATCH -A staff", {}, "staff is not one of your accounts: physics"),
        ("#SBATCH --test-only", {}, "sbatch made no job"),
        ("#SBATCH --nosuch", {}, "Slurm refused the job: unrecognized option '--nosuch'"),
    ]:
        assert said in refusal(alice, lines, **fields)


@contextmanager
def limited_qos(limits):
    add = f"sacctmgr -i add qos tight flags=DenyOnLimit {limits}; sacctmgr -i modify user ops set qos+=tight"
    on("head1", add)
    try:
        yield
    finally:
        on("head1", "sacctmgr -i modify user ops set qos-=tight; sacctmgr -i delete qos tight")


@pytest.mark.long
def test_limits_of_a_qos_are_said_with_the_numbers(people):
    with limited_qos("MaxWall=30 MaxTRES=mem=1G MaxTRESPerUser=gres/gpu=1 MaxSubmitJobsPerUser=2"):
        for lines, said in [
            ("-t 45", "QOS tight allows 30 min.*asks for 45 min"),
            ("-t 1 -n 2", "QOS tight allows 1 GiB of memory for one job.*asks for 1.5 GiB"),
            ("-t 1 -G 2", "QOS tight allows 1 GPU at once for each user.*asks for 2 GPUs"),
            ("-t 1 --array=1-3", "QOS tight allows 2 jobs at once for each user"),
        ]:
            require_refusal(people["ops"], f"#SBATCH --qos=tight {lines}", said)


@pytest.mark.long
def test_limits_of_an_account_on_submitted_jobs_are_said(people):
    for change, said in [
        ("user ops set MaxSubmitJobs", "account staff allows ops 40 jobs"),
        ("account staff set GrpSubmitJobs", "account staff allows 40 jobs"),
    ]:
        on("head1", f"sacctmgr -i modify {change}=40")
        try:
            require_refusal(people["ops"], "#SBATCH --hold --array=1-41", said)
        finally:
            on("head1", f"sacctmgr -i modify {change}=-1")


@pytest.mark.long
def test_limits_of_a_partition_are_said_with_the_numbers(alice):
    partition = "PartitionName=tight Nodes=cpu[1-2] MaxTime=10 MaxNodes=1 MaxMemPerNode=800 DefMemPerCPU=100"
    with slurm_with("EnforcePartLimits=ALL", partition):
        for lines, said in [
            ("-t 45", "tight allows 10 min.*asks for 45 min"),
            ("-N 2", "tight gives a job up to 1 node, and the job asks for 2"),
            ("--mem=1G", "tight allows 800 MiB of memory for each node, and the job asks for 1 GiB"),
        ]:
            require_refusal(alice, f"#SBATCH --partition=tight {lines}", said)


def require_refusal(visitor, lines, said):
    """The portal's copy of the limits may be some seconds old."""
    with suppress(Failure):
        wait_until(lambda: re.search(said, refusal(visitor, lines)), said, 25)
    assert re.search(said, refusal(visitor, lines))
