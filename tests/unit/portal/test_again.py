"""Run again, with a stand-in for Slurm and the real program for folders."""

import json
import os
import re
import subprocess
from datetime import datetime
from types import SimpleNamespace

import pytest

from motley_portal.errors import Refused
from motley_portal.gate import workdir as program
from motley_portal.slurm.jobs import Job
from motley_portal.submit import again, mentions, workdir
from motley_portal.submit.command_line import read_srun
from motley_portal.submit.form import Form, errors
from motley_portal.submit.offer import Offer
from motley_portal.submit.options import options_of
from motley_portal.submit.script import job_files

NOTHING = Offer({}, {}, [], [], {})
ALICE = SimpleNamespace(name="alice", home="/home/alice")
JOB = Job(*[""] * 20)._replace(label="7", number="7", user="alice", state="COMPLETED", tres="cpu=8,node=1")


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", ALICE.home)
    (tmp_path / "case").mkdir()
    return tmp_path / "case"


@pytest.fixture
def rerun(old, monkeypatch):
    def rerun(script, line="sbatch", job=JOB, shown="", **more):
        def run(name, act, *words):
            if name == "scontrol":
                return shown
            try:
                return json.dumps(program.ACTS[act](*words))
            except OSError as error:
                raise Refused(error.strerror) from None

        user, job = SimpleNamespace(**vars(ALICE), run=run), job._replace(folder=str(old), command=line)
        monkeypatch.setattr(again, "_record", lambda *_: job)
        monkeypatch.setattr(again, "_kept_script", lambda *_: script)
        monkeypatch.setattr(again, "_file", lambda _, __, path: script * (path == "run.sh"))
        monkeypatch.setattr(again, "queue", SimpleNamespace(get=lambda: {"7": job} if shown else {}))
        monkeypatch.setattr(again.cluster, "nodes", SimpleNamespace(get=dict))
        form, notes = again.form_again(user, job, NOTHING, **more)
        return workdir.moved(user, form), " ".join(notes)

    return rerun


def test_job_whose_folder_is_missing_here_does_not_run_or_write_there(rerun, old):
    old.rmdir()
    form, notes = rerun(f"#!/bin/sh\n#SBATCH -D {old} -o {old}/run.log\n#BSUB -cwd {old}\ncd {old}")
    assert (form.folder, form.source) == ("", f"#!/bin/sh\n#SBATCH --output=run.log\ncd {old}")
    assert "without the files" in notes
    assert f"may still name {old}" in notes


def test_unreadable_subfolder_is_named_and_the_old_folder_is_not_used(rerun, old, monkeypatch):
    def scandir(path, real=os.scandir):
        if path.endswith("shut"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    (old / "shut").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        form, notes = rerun(f"#!/bin/sh\n#SBATCH --chdir={old}\n#SBATCH -o {old}/run.log\ntrue")
    given = options_of(job_files(form, NOTHING)["job.sh"].split("\n"))
    assert given == {"chdir": f"{old}-again-1", "output": "run.log"}
    assert f"{old}/shut cannot be copied: Permission denied." in notes


def test_what_vanishes_is_skipped(old, monkeypatch):
    (old / "folder").mkdir()
    for name in ("a", "b", "c"):
        (old / name).touch()
    found = program.inputs(str(old), "", [])
    first = next(found)
    subprocess.run(["find", old, "-mindepth", "1", "-delete"], check=True)
    assert list(found) == []
    (old / "kept").touch()
    facts = os.stat(old / "kept")
    monkeypatch.setattr(program, "inputs", lambda *_: [(first[0], facts), ("kept", facts)])
    program.copy(str(old), f"{old}-new", "")
    assert os.listdir(f"{old}-new") == ["kept"]


@pytest.mark.parametrize(
    ("folder", "word"),
    [("/scratch/alice/case", each) for each in ("/scratch/$USER/case", '/scratch/"${USER}"/case')]
    + [("/scratch/alice/case", each) for each in ('"/scratch/$(whoami)"/case', "'/scratch/'$USER/case")]
    + [("/home/alice/case", each) for each in ("/home/${USER}/case", '"$HOME"/case', '"${HOME}/case"')]
    + [("/home/alice/case", each) for each in ("~/case", "~alice/case", '$HOME/"case"')]
    + [("/data/run-alice", "/data/run-$USER")],
)
def test_each_spelling_of_the_old_folder_leads_to_the_copy(folder, word):
    text = mentions.replaced(f"printf '%s|' {word} {word}/in", ALICE, folder, "/new")
    assert subprocess.check_output(["bash", "-c", text], text=True) == "/new|/new/in|"


def test_other_folders_are_left_alone():
    text = 'ls ~/case2 ~/case$N "$HOME/case"_b /mnt/home/alice/case "$TOP"/home/alice/case /home/$USERS/case'
    assert mentions.replaced(text, ALICE, "/home/alice/case", "/new") == text


@pytest.mark.parametrize(
    ("command", "is_warned"),
    [("cd $SCRATCH/case", True), ("cd ../case", True), ("cd {old} ", False), ("# case\nls case.in", False)],
)
def test_name_that_remains_is_warned_of(rerun, old, command, is_warned):
    assert ("may still name" in rerun(f"#!/bin/sh\n{command.format(old=old)}")[1]) == is_warned


def test_fixed_output_of_pbs_and_lsf_moves_into_the_copy(rerun):
    lines = ["#PBS -j oe -o/logs/a -e ../b", "#BSUB -o /logs/%J -e /dev/null", "true", "#BSUB -e /logs/c"]
    form, notes = rerun("\n".join(lines))
    assert form.source.split("\n") == ["#PBS -j oe -o a -e b", *lines[1:3], "#BSUB -e c"]
    assert notes.count("goes to the new folder") == 3


def test_changes_go_into_the_first_component(rerun):
    rest = "#SBATCH hetjob\n#SBATCH -n 3 -t 9\ntrue"
    form, _ = rerun(f"#!/bin/sh\n#SBATCH -o /logs/a\n{rest}", "sbatch -e /logs/b", JOB._replace(limit="5:00"))
    assert form.source == f"#!/bin/sh\n#SBATCH --output=a\n#SBATCH --error=b\n{rest}"
    assert form.time == "5:00"


@pytest.mark.parametrize(
    ("script", "line", "source"),
    [
        ("#!/bin/sh\ntrue", "-n 8 : -n2 : run.sh", "#!/bin/sh|hetjob|--ntasks=2|hetjob|true"),
        (
            "#!/bin/sh\n#SBATCH hetjob\n#SBATCH -n3\n#SBATCH hetjob\n#SBATCH -n4\ntrue",
            "-n 8 : -n2 run.sh",
            "#!/bin/sh|hetjob|-n3|--ntasks=2|hetjob|-n4|true",
        ),
        ("", "-n 8 : -n2 --wrap srun a : b", "hetjob|--ntasks=2|srun a : b"),
        ("", "-n 8 --wrap srun a : b : -n2", "hetjob|--ntasks=2|srun a : b"),
        (f"{again.WRAP_HEADING}true\n", "--wrap true -n 8 : -n2", "hetjob|--ntasks=2|true"),
    ],
)
def test_components_of_the_command_line_go_into_the_script(rerun, script, line, source):
    form, _ = rerun(script, f"sbatch {line}", JOB._replace(label="7+0"))
    assert form.source.replace("#SBATCH ", "").split("\n") == source.split("|")
    assert (form.tasks, form.arguments) == ("8", "")


def test_colon_divides_only_a_heterogeneous_job(rerun):
    form, _ = rerun("", "srun -n 8 a : -lc2 b", JOB._replace(label="7+0"))
    assert form.source == "#SBATCH hetjob\n#SBATCH --cpus-per-task=2\nsrun a : --cpus-per-task=2 -l b"
    assert rerun("", "sbatch --wrap mpirun a : -n 2")[0].source == "mpirun a : -n 2"


def test_results_of_every_task_are_left_out_and_one_task_runs_alone(rerun, old, monkeypatch):
    def task(index, start, end):
        started, ended = (datetime.fromtimestamp(each).isoformat() for each in (start, end))
        return JOB._replace(label=f"7_{index}", nodes="n1", started=started, ended=ended)

    born = {"input": 900, "one": 1005, "two": 2005, "three": 3005, "later": 4000}
    for name in born:
        (old / name).touch()
    tasks = [task(1, 2000, 2010), task(2, 1000, 1010), task(3, 3000, 3010)]
    monkeypatch.setattr(program, "created", lambda path: born.get(os.path.basename(path), 0))
    monkeypatch.setattr(again, "tasks_of", lambda *_: tasks)
    form, notes = rerun("#!/bin/sh\ntrue", "sbatch -a 1-3", tasks[0])
    assert form.source == "#!/bin/sh\n#SBATCH --array=1-3\ntrue"
    assert "while the job ran: one, three, two." in notes
    form, notes = rerun("#!/bin/sh\n#PBS -J 1-9\ntrue", "sbatch -a 1-3", tasks[0], task="1")
    assert form.source == "#!/bin/sh\n#SBATCH --array=1\ntrue"
    assert notes.startswith("Only task 1 of array 7 runs again.")


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (0, "while the job ran: late. Copied, though they may be results, .*: early, input[.]"),
        (1000.4, "while the job ran: early, late, log[.] (?!Copied)"),
        (1000.4000006, "while the job ran: early, late, log[.] (?!Copied)"),
        (1001.05, "while the job ran: late, log[.] (?!Copied)"),
    ],
)
def test_files_from_the_second_of_the_start_are_told_apart_or_named(rerun, old, monkeypatch, output, said):
    born = {"older": 999.9, "input": 1000.2, "early": 1000.6, "late": 1001.1, "log": output}
    for name in born:
        (old / name).touch()
    monkeypatch.setattr(program, "created", lambda path: born.get(os.path.basename(path), 0))
    started, ended = (datetime.fromtimestamp(each).isoformat() for each in (1000, 1002))
    job = JOB._replace(nodes="n1", started=started, ended=ended, output="log")
    assert re.search(said, rerun("", "srun true", job)[1])


@pytest.mark.parametrize(
    ("line", "options", "command"),
    [
        ("prog -n 4", {}, "prog -n 4"),
        ("-lun4 --mpi pmix -N 2 prog", {"ntasks": "4", "nodes": "2"}, "-lu --mpi pmix prog"),
        (
            "-W 5 -K1 --pty --mem=1G -o out.%t -W9 -- prog",
            {"mem": "1G"},
            "-W 5 -K1 --pty -o out.%t -W9 -- prog",
        ),
        ("--wait 5 --cpu-bind=cores -G1 prog", {"gpus": "1"}, "--wait 5 --cpu-bind=cores prog"),
    ],
)
def test_options_of_srun_are_the_jobs_or_the_steps(line, options, command):
    read = read_srun(f"/usr/bin/srun {line}", JOB)
    assert (dict(read.options), read.wrapped) == (options, f"srun {command}")


def test_tasks_are_never_guessed(rerun):
    form, _ = rerun("", "srun -c 8 prog")
    assert (form.tasks, form.cores) == ("", "8")
    assert form.source == "srun --cpus-per-task=${SLURM_CPUS_PER_TASK:-1} prog"
    form, notes = rerun("")
    assert (form.tasks, form.cores, "It had 8 cores in all" in notes) == ("", "", True)
    form, notes = rerun(
        "", shown="JobId=7\n   NumNodes=1 NumCPUs=8 NumTasks=2 CPUs/Task=4 ReqB:S:C:T=0:0:*:*"
    )
    assert (form.tasks, form.cores, "cores in all" in notes) == ("2", "4", False)


@pytest.mark.parametrize("time", ["0", "0:00", "0h", "0-0", "0.0 min"])
def test_form_refuses_a_time_limit_of_zero(time):
    assert "cannot be 0" in errors(Form(source="true", time=time), NOTHING)["time"]
