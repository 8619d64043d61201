"""`tune` on a stand-in queue, and the modules that use what it stored."""

import itertools
import json
import random
import re
import subprocess

import pytest

from made_up_runs import outcome
from motley.bench import tuning
from motley.software import modules
from motley.software.tuned import load_tuned, tuned_text
from sites import load, tiny_with, write

SITE = tiny_with("""
example: false
shares: {apps: {path: /apps, server: head1}}
software: {path: /apps, environments: [openmp, data]}
""")
SPREAD, PASSIVE = {"OMP_PROC_BIND": "spread"}, {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture
def tune(motley, queue, tmp_path, monkeypatch):
    """Takes what a trial prints, from its variables. Gives the run, and what is stored."""
    rewritten = []
    monkeypatch.setattr(
        "motley.bench.tune.SoftwareTree.rewrite_module", lambda _, name: rewritten.append(name)
    )

    def run(printed, status=0, **more):
        before, count = load_tuned(tmp_path), len(rewritten)
        queue.answer = lambda job: outcome(
            job, [printed(dict(each.variables)) for each in job.trials], **more
        )
        ended, out, said = motley(
            "tune", "--site", write(tmp_path, SITE), "--environment", "openmp", "--json"
        )
        assert ended == status, out + said
        assert len(rewritten) - count == (load_tuned(tmp_path) != before)
        return json.loads(out), load_tuned(tmp_path).get("openmp", {}).get("box")

    return run


def took(seconds, answer=1):
    return f"seconds {seconds}\nanswer {answer}"


def test_proved_changes_are_stored_together_and_dropped_when_they_no_longer_win(tune, queue):
    run, stored = tune(
        lambda given: took(10 - sum(each.items() <= given.items() for each in (SPREAD, PASSIVE)))
    )
    assert stored == SPREAD | PASSIVE
    assert "gives +25.0% against a noise of 2.0%; the module now uses it" in run["notes"][0]
    assert all(job.variables["MOTLEY_UNTUNED"] for job in queue.jobs)
    run, stored = tune(lambda given: took(9.9 if given == SPREAD else 10))
    assert stored is None
    assert "gives +1.0% against a noise of 2.0%; no gain" in run["notes"][0]


def test_each_printed_gain_follows_from_the_printed_times(motley, queue, tmp_path):
    """With outliers, under which a median and a mean of ratios part."""
    dice = random.Random(2)
    queue.answer = lambda job: outcome(
        job, [took(dice.choice((0.233, 0.233, 0.4)) * dice.uniform(0.97, 1.03)) for _ in job.trials]
    )
    out = motley("tune", "--site", write(tmp_path, SITE), "--environment", "openmp", "--size", "small")[1]
    defaults = dict(re.findall(r"small +(\w+): default +(\S+) s", out))
    rows = re.findall(r"small +(\w+): \S+ +(\S+) s +speed (\S+) against (\S+),", out)
    assert {stage for stage, *_ in rows} == {"trial", "final"}
    for stage, seconds, gain, against in rows:
        assert (against, gain) == (defaults[stage], f"{float(against) / float(seconds) - 1:+.1%}")
    gain, seconds, default = re.search(r"gives (\S+) .*: (\S+) s against the default's (.*)\)", out).groups()
    assert ("final", seconds, gain, default) in rows


def test_drift_of_the_node_hides_no_gain(tune):
    turns = itertools.count()
    assert tune(lambda given: took(1.002 ** next(turns) * (0.95 if given == SPREAD else 1)))[1] == SPREAD


def test_threads_are_stored_as_a_share_of_the_tasks_cpus(tune):
    assert tune(lambda given: took(5 if given.get("OMP_NUM_THREADS") == "16" else 10))[1] == {
        "threads": "1/2"
    }


def test_winner_of_the_first_job_must_win_again(tune, queue):
    assert tune(lambda given: took(5 if given == SPREAD and len(queue.jobs) == 1 else 10))[1] is None


def test_setting_that_fails_or_changes_the_answer_cannot_win(tune):
    run, stored = tune(
        lambda given: None if given == PASSIVE else took(1, 2) if given == SPREAD else took(10)
    )
    skipped = [each["settings"] for each in run["results"] if each["status"] == "skipped"]
    assert (stored, skipped) == (None, [SPREAD, PASSIVE])


@pytest.mark.parametrize("more", [{"is_emulated": True}, {"trouble": "job 3 ended as TIMEOUT"}])
def test_unsound_run_leaves_what_is_stored(tune, tmp_path, more):
    (tmp_path / "tuned.yml").write_text(tuned_text({"openmp": {"box": PASSIVE}}))
    assert tune(lambda given: took(5 if given == SPREAD else 10), 1, **more)[1] == PASSIVE


def test_noise_seldom_passes_for_a_gain_and_a_real_gain_mostly_does():
    dice = random.Random(1)

    def wins(speed):
        sides = ([[dice.gauss(mean, 0.05) for _ in range(10)] for mean in (speed, 1)] for _ in range(1000))
        return sum(tuning.gain(*each).is_proved for each in sides)

    assert wins(1) < 20
    assert wins(1.12) > 900


def test_each_round_has_every_setting_in_an_order_of_its_own():
    order = tuning.mixed_order(8, 20)
    rounds = {tuple(order[start : start + 8]) for start in range(0, 160, 8)}
    assert (len(rounds) > 10, {tuple(sorted(each)) for each in rounds}) == (True, {tuple(range(8))})


@pytest.fixture
def tuned_files(tmp_path, monkeypatch):
    monkeypatch.setattr(modules, "KIND_FILE", str(tmp_path / "kind"))
    kinds = {"box": {"threads": "1/2", **SPREAD}, "other": PASSIVE}
    software = load(tmp_path, SITE).description.software
    return modules.tree_files(software, {("data/2.2", "x86_64")}, {"openmp": kinds, "data": kinds}, tmp_path)


@pytest.mark.parametrize(
    ("kind", "given", "binding", "threads"),
    [
        ("box", {}, "spread", "4"),
        ("box", {"OMP_PROC_BIND": "false", "OMP_NUM_THREADS": "3"}, "false", "3"),
        ("box", {"MOTLEY_UNTUNED": "1"}, "close", "8"),
        ("other", {}, "close", "8"),
        (None, {}, "close", "8"),
    ],
)
def test_module_takes_the_settings_of_the_node_that_loads_it(
    tuned_files, tmp_path, kind, given, binding, threads
):
    from lupa.lua51 import LuaRuntime

    if kind:
        (tmp_path / "kind").write_text(f"{kind}\n")
    lua, variables = LuaRuntime(), {"SLURM_CPUS_PER_TASK": "8", **given}
    lua.globals().whatis = lua.globals().depends_on = lambda *_: None
    lua.globals().os.getenv = lambda name: variables.get(name) or None
    lua.globals().pushenv = lambda name, value: variables.update({name: value})
    lua.execute(tuned_files["modules/openmp.lua"])
    assert (variables["OMP_PROC_BIND"], variables["OMP_NUM_THREADS"]) == (binding, threads)


@pytest.mark.parametrize(
    ("given", "found"),
    [({}, "spread 2"), ({"OMP_PROC_BIND": "close"}, "close 2"), ({"MOTLEY_UNTUNED": "1"}, "")],
)
def test_images_command_takes_those_of_the_node_that_it_starts_on(tuned_files, tmp_path, given, found):
    (tmp_path / "kind").write_text("box\n")
    shown = "echo $APPTAINERENV_OMP_PROC_BIND $MOTLEY_CPUS_A_THREAD $APPTAINERENV_OMP_WAIT_POLICY #"
    script = tuned_files["commands/data/2.2/python"].replace("exec /usr/local/bin/motley-run", shown)
    assert subprocess.check_output(["/bin/sh", "-c", script], env=given, text=True).strip() == found


@pytest.mark.parametrize("setting", ["{A: 'x\"; id'}", "{threads: 8}", "{'A;B': 1}"])
def test_check_refuses_stored_settings_that_are_not_plain(motley, tmp_path, setting):
    (tmp_path / "tuned.yml").write_text(f"format: 1\nmodules: {{data: {{box: {setting}}}}}")
    status, out, said = motley("check", "--site", write(tmp_path, SITE))
    assert (status, "tuned.yml:2:" in out + said) == (2, True)
