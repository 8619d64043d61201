"""A form over a script's own lines, and a command line that has lost its quotes."""

import os
import subprocess
import time

import pytest

from motley_portal.gate import workdir
from motley_portal.slurm.jobs import Job
from motley_portal.submit.command_line import read_command
from motley_portal.submit.directives import directives
from motley_portal.submit.form import Form
from motley_portal.submit.offer import Offer
from motley_portal.submit.options import options_in
from motley_portal.submit.script import job_files

NOTHING = Offer({}, {}, [], [], {})
JOB = Job(*[""] * 20)._replace(
    label="7", name="two words", partition="gpu", limit="00:05:00", tres="cpu=2,node=1,gres/gpu=1"
)


def test_options_are_read_as_sbatch_does():
    line = r"""#SBATCH -Hn4 --part gpu --comment="a \"b\" #"'c' --exclusive --spank x -J a\ b # -N 2"""
    assert options_in(line) == [
        *(("hold", None), ("ntasks", "4"), ("partition", "gpu"), ("comment", 'a "b" #c')),
        *(("exclusive", None), ("spank", "x"), ("job-name", "a b")),
    ]


@pytest.mark.parametrize(
    ("own", "typed", "expected"),
    [
        ("--gres=gpu:a100:2,scratch:9", {"gpus": "1"}, "--gres=scratch:9,gpu:a100:1"),
        ("--gres=gpu,scratch:9 --gpu-bind=closest", {"gpus": "0"}, "--gres=scratch:9"),
        ("--gpus=a:1,b:2", {"gpu_type": "c"}, "--gpus=c:3"),
        ("--tres-per-task=cpu=4,gres/gpu=1", {"gpu_type": "c"}, "--gpus-per-task=c:1 --tres-per-task=cpu=4"),
        ("-L a:2,b,c:1", {"licences": "a:1,c:0"}, "--licenses=b,a:1"),
        ("-C fat|big", {"arch": "aarch64"}, '--constraint="fat|big&aarch64"'),
        ("-C x86_64&fat", {"arch": "aarch64"}, '--constraint="aarch64&fat"'),
        ("-C [x86_64|aarch64]", {"arch": "aarch64"}, "--constraint=aarch64"),
        ("--ntasks-per-node=2 --wait", {"tasks": "8"}, "--ntasks-per-node=2 --ntasks=8"),
        ("-J a b", {"name": "c"}, "-J a b --job-name=c"),
    ],
)
def test_field_replaces_only_what_it_states(own, typed, expected):
    lines = directives([f"#SBATCH {own}"], form := Form.of(typed), form.arch)
    assert " ".join(lines).replace("#SBATCH ", "") == expected


def test_form_is_about_the_first_part_of_a_heterogeneous_job():
    rest = ["#SBATCH hetjob", "#SBATCH -n 3"]
    assert directives(["#SBATCH -n 1", *rest], Form(tasks="2"), "") == ["#SBATCH --ntasks=2", *rest]


def run(folder, **typed):
    for name, text in job_files(Form.of(typed), NOTHING).items():
        (folder / name).write_text(text)
    variables = {"SLURM_SUBMIT_DIR": folder, "HOME": "/my home", "PATH": os.defpath}
    return subprocess.check_output(["bash", folder / "job.sh"], env=variables, text=True)


def test_tilde_is_the_home_unless_it_is_quoted(tmp_path):
    typed = """~ ~/"a b" --in=~/x -I~/y a:~/z ~root/r '~/q' \\~ a~/b x=~ '' ~nosuch/$(id)"""
    assert run(tmp_path, source='printf "%s|" "$@"', arguments=typed).split("|")[:-1] == [
        *("/my home", "/my home/a b", "--in=/my home/x", "-I/my home/y", "a:/my home/z"),
        *(os.path.expanduser("~root/r"), "~/q", "~", "a~/b", "x=~", "", "~nosuch/$(id)"),
    ]


def test_directive_inside_a_command_is_not_changed(tmp_path):
    assert run(tmp_path, source="cat <<E\n#PBS -N inner\nE", name="outer") == "#PBS -N inner\n"
    assert "inner" not in (tmp_path / "job.sh").read_text()


@pytest.mark.parametrize(
    ("line", "options", "script", "arguments", "doubts"),
    [
        ("-J two words -G1 run.sh a", {"job-name": "two words", "gpus": "1"}, "run.sh", ["a"], 0),
        ("--comment=x y -H my run.sh -n 2", {"comment": "x y", "hold": None}, "my run.sh", ["-n", "2"], 2),
        ("--comment x gone.sh a", {"comment": "x"}, "gone.sh", ["a"], 0),
        ("-n 2 gone.sh run.sh", {"ntasks": "2"}, "gone.sh", ["run.sh"], 0),
        ("-n 2", {"ntasks": "2"}, "", [], 0),
    ],
)
def test_script_is_told_from_options_and_arguments(line, options, script, arguments, doubts):
    read = read_command(f"sbatch {line}", JOB, {"run.sh", "my run.sh"}.__contains__)
    assert (dict(read.options), read.script, read.arguments) == (options, script, arguments)
    assert len(read.doubts) == doubts


@pytest.mark.parametrize(
    ("rest", "exact", "wrapped", "options", "is_doubted"),
    [
        ("echo a  b", "", "echo a  b", {}, False),
        ("ls -l", "", "ls -l", {}, False),
        ("head -n 5", "", "head -n 5", {}, True),
        ("solve -t 9 -t 5 --gres=gpu:1", "", "solve -t 9", {"time": "5", "gres": "gpu:1"}, True),
        ("solve -t 5 -p gpu", "solve -t 5", "solve -t 5", {"partition": "gpu"}, False),
    ],
)
def test_end_of_wrap_is_found_or_doubted(rest, exact, wrapped, options, is_doubted):
    read = read_command(f"sbatch --wrap={rest}", JOB, lambda path: False, exact)
    assert (read.wrapped, dict(read.options), bool(read.doubts)) == (wrapped, options, is_doubted)


def test_copy_shares_nothing_with_the_old_folder_and_has_a_limit(tmp_path, monkeypatch):
    (old := tmp_path / "case").mkdir(0o700)
    (old / "in").write_text("input")
    (old / "link").symlink_to(old / "in")
    (old / "out").symlink_to("..")
    plan = workdir.plan(str(old), str(int(time.time()) + 9), "0", "")
    assert (plan["new"], plan["links"]) == (f"{old}-again-1", ["out"])
    workdir.copy(str(old), plan["new"], "")
    (tmp_path / "case-again-1/link").write_text("changed")
    assert ((old / "in").read_text(), os.stat(plan["new"]).st_mode & 0o777) == ("input", 0o700)
    with pytest.raises(FileExistsError):
        workdir.copy(str(old), plan["new"], "")
    monkeypatch.setattr(workdir, "MOST_FILES", 2)
    with pytest.raises(workdir.TooLarge):
        workdir.copy(str(old), workdir.unused(plan["new"]), "")
    assert sorted(os.listdir(tmp_path)) == ["case", "case-again-1"]
