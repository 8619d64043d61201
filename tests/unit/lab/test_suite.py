"""`motley test`: its subjects, its steps, and the marks that keep a test out of CI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from motley.lab import chosen, containers, machine, suite
from motley.lab.spare_time import CGROUPS, NICE, spare_time
from motley.lab.steps import CHECKOUT, TESTS, Runner, Step
from motley.lab.subjects import LAB_BY_FILE, choose, subjects
from motley.model.load import find_site, load_site


def test_every_test_file_that_needs_a_lab_is_a_subject():
    others = {"unit", "image", "roles"}
    files = {file for file in TESTS.rglob("test_*.py") if others.isdisjoint(file.relative_to(TESTS).parts)}
    assert files - {subject.path for subject in subjects().values()} == set()
    assert all((TESTS / path).is_file() for path in LAB_BY_FILE)


def test_files_of_one_name_are_told_apart():
    found = choose(["portal", "full-portal", "first_steps", "campus"])
    assert {name: (each.lab, each.path.parent.name) for name, each in found.items()} == {
        "portal": ("default", "default"),
        "full-portal": ("full", "full"),
        "first-steps": ("default", "default"),
        "campus": ("own", "full"),
    }


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--only", "unit,portl"], ['Did you mean "portal"?', "tests/full: adopting", "whole steps: unit"]),
        (["--only", "unit", "--quick"], ["takes no --quick"]),
        (["--role", "chrony,mungo"], ['there is no role "mungo"; did you mean "munge"?']),
        (["--role", "munge", "--quick"], ["takes no --quick"]),
        (["--only", ","], ["--only is empty"]),
    ],
)
def test_bad_choice_runs_nothing(motley, monkeypatch, flags, told):
    monkeypatch.delattr(Runner, "run")
    status, _, said = motley("test", *flags)
    assert status == 2
    assert all(text in said for text in told), said


def test_failed_step_hides_no_later_one(monkeypatch):
    monkeypatch.setattr(machine, "obstacle", lambda: None)
    monkeypatch.setattr(machine, "install_programs", lambda say: None)
    for name in ("PREBUILT", "QUICK"):
        monkeypatch.setattr(suite, name, {name: ["false"]})
    for name in ("REAL_SLURM", "FROM_GIT"):
        monkeypatch.setattr(suite, name, {})
    monkeypatch.setattr(
        suite, "_scenarios", lambda *_: {"one": ["sh", "-c", "echo why; false"], "two": ["true"]}
    )
    monkeypatch.setattr(suite, "motley", lambda *_: ["true"])
    said = []
    assert not suite.run_suite(False, said.append)
    assert said[-2].endswith("why one failed\nwhy")
    assert [line.partition(" in ")[0] for line in said[-1].splitlines()[1:-1]] == [
        "== PREBUILT: FAILED",
        "== QUICK: FAILED",
        "== one: FAILED",
        "== two: passed",
        "== lab.down: passed",
    ]


def test_steps_beside_the_lab_are_in_an_idle_cgroup_that_goes_with_them():
    with spare_time() as prefix:
        if prefix == NICE:
            pytest.skip("needs root, and cgroups that have cpu.idle")
        (group,) = (Path(word) for word in prefix if word.startswith(str(CGROUPS)))
        script = f"grep -cx $$ {group}/cgroup.procs; cat {group}/cpu.idle; nice"
        assert subprocess.check_output([*prefix, "sh", "-c", script], text=True).split() == ["1", "1", "19"]
    assert not group.exists()


@pytest.fixture
def default_lab(monkeypatch, tmp_path):
    """A stand-in for a default lab that is up: the states of its containers."""
    file = find_site("lab")
    states = {f"motley-{name}": {"state": "running"} for name in load_site(file).hosts}
    monkeypatch.setattr(chosen, "running_site", lambda: file.parent)
    monkeypatch.setattr(chosen, "DIRTY", tmp_path / "dirty")
    monkeypatch.setattr(containers, "existing", lambda: states)
    return states


def steps_for(monkeypatch, *names, failing=""):
    monkeypatch.setattr(Runner, "run", lambda _, name, command: Step(name, name != failing, 0, []))
    return [step.name for step in chosen.run_chosen(choose(list(names)), Runner({}, print))]


def test_lab_that_is_up_is_used_first(default_lab, monkeypatch, capsys):
    steps = steps_for(monkeypatch, "keys", "campus", "portal", "applying")
    assert steps == ["apply", "software.build", "portal, applying", "lab recovery", "keys", "campus"]
    assert "The lab that is up fits, so it is used" in capsys.readouterr().out


def test_dirty_or_stopped_lab_is_replaced(default_lab, monkeypatch):
    chosen.DIRTY.touch()
    assert steps_for(monkeypatch, "portal") == ["lab default", "portal"]
    assert steps_for(monkeypatch, "stacks") == ["lab.down", "lab.up --full", "stacks"]
    chosen.DIRTY.unlink()
    default_lab["motley-cpu2"]["state"] = "exited"
    assert steps_for(monkeypatch, "portal") == ["lab default", "portal"]


def test_subject_whose_lab_failed_is_not_run_and_the_next_is(default_lab, monkeypatch):
    steps = steps_for(monkeypatch, "lnet", "recovery", failing="lab lustre")
    assert steps == ["lab lustre", "lab recovery", "scenario recovery"]


MIXED = """
import pytest
@pytest.mark.last
def test_c(): pass
@pytest.mark.long
def test_slow(): pass
def test_b(): pass
@pytest.mark.first
def test_a(): pass
"""
ALL_LONG = "import pytest\n@pytest.mark.long\ndef test_alone(): pass\n"


@pytest.mark.parametrize(
    ("flags", "long", "run"),
    [([], "", "a b c"), (["--named"], "", "a b alone c"), ([], "1", "a slow b alone c")],
)
def test_marks_choose_and_order_the_tests(tmp_path, flags, long, run):
    shutil.copy(TESTS / "conftest.py", tmp_path)
    (tmp_path / "test_1.py").write_text(MIXED)
    (tmp_path / "test_2.py").write_text(ALL_LONG)
    words = ["pytest", "-q", "--collect-only", "-c", CHECKOUT / "pyproject.toml", f"--rootdir={tmp_path}"]
    listed = subprocess.check_output(
        [sys.executable, "-m", *words, f"--confcutdir={tmp_path}", *flags, tmp_path],
        env=os.environ | {suite.LONG_VARIABLE: long},
        text=True,
    )
    assert [line.partition("::test_")[2] for line in listed.splitlines() if "::" in line] == run.split()
