"""Real HPL and LAMMPS through Slurm, a tuned module, and the report. No test here depends on a speed."""

import json
import re
import signal
import time
from pathlib import Path

import pytest

from browser import keep_picture, page_of
from in_lab import as_alice, motley, on, running_job, wait_for_empty_queue, wait_until_idle
from motley.waiting import wait_until

TUNABLE = """
modules: bwa
run: bwa-exec sh -c 'echo "seconds ${PACE:-10}"'
figure: seconds (.*)
better: lower
tunes: bwa
tries: {PACE: [5, 20]}
"""


@pytest.fixture(autouse=True)
def idle_nodes():
    for node in ("cpu1", "cpu2"):
        wait_until_idle(node)


def test_hpl_runs_on_one_node(draft):
    results = draft.report("bench.hpl", "cpu1", flags=["--order", "512"])["results"]
    assert [(each["benchmark"], each["value"] > 0) for each in results] == [
        ("hpl", True),
        ("cache-bandwidth", True),
    ]
    caches = on("cpu1", "lscpu --bytes --caches=TYPE,ALL-SIZE | awk '/^(Data|Unified)/ {print $2}'")
    assert results[1]["details"].get("cache_bytes", 0) == sum(map(int, caches.split()))
    # hpcc's own figure, for each of three arrays on two ranks.
    (log,) = max(Path(draft.data["benchmarks"]["results"]).glob("*-hpl-*")).glob("*.log")
    doubles = int(re.search(r"STREAM_VectorSize=(\d+)", log.read_text())[1])
    assert results[1]["details"]["array_bytes"] == pytest.approx(doubles * 8 * 3 * 2, rel=0.01)


@pytest.mark.long
def test_lammps_runs_on_one_node(draft):
    (result,) = draft.report("bench.app", "cpu1", flags=["--only", "lammps-lj", "--nodes", "1"])["results"]
    assert result["details"]["answer"] == pytest.approx(-4.6222, rel=1e-3)


@pytest.mark.long
def test_hpl_is_solved_on_each_node_and_across_both(draft):
    # The nodes share their cores, so either may be named as the slower.
    ended = motley("bench.hpl", "--site", draft.folder, "--hosts", "cpu", "--order", "512", "--json")
    results = json.loads(ended.stdout).get("results", [])
    assert [(each["benchmark"], each["hosts"], each["message"]) for each in results] == [
        *((name, node, "") for node in ("cpu1", "cpu2") for name in ("hpl", "cache-bandwidth")),
        *((name, "cpu[1-2]", "") for name in ("mpi-latency", "mpi-bandwidth", "hpl")),
    ], ended.stdout + ended.stderr
    assert [results[index]["problem"] for index in (0, -1)] == ["N=512 NB=64 1x2", "N=704 NB=64 2x2"]
    assert all(each["value"] > 0 and not each["is_emulated"] for each in results)
    assert as_alice("find . -name 'motley-bench*'") == ""


@pytest.mark.long
def test_lammps_gives_one_energy_on_one_node_and_on_two(draft):
    results = draft.report("bench.app", "cpu", flags=["--only", "lammps-lj,lammps-eam"])["results"]
    energies = {
        (each["benchmark"], each["nodes"]): each["details"]["answer"] for each in results if each["value"]
    }
    # For each atom, and in eV for all 4,000.
    known = {"lammps-lj": -4.6222, "lammps-eam": -13330.26}
    assert energies == {
        (name, nodes): pytest.approx(known[name], rel=1e-3) for name in known for nodes in (1, 2)
    }


@pytest.mark.long
def test_failure_has_no_figure_and_the_arm_node_is_known_as_emulated(draft):
    draft.write("benchmarks/own.yml", "run: echo broken; test $(uname -m) = aarch64")
    x86, arm = draft.report("bench.app", "cpu1,arm1", 1, ["--only", "own"])["results"]
    assert (x86["value"], x86["message"]) == (None, "exit status 1\nbroken")
    assert (arm["status"], arm["is_emulated"], x86["is_emulated"]) == ("passed", True, False)


@pytest.mark.long
def test_users_job_is_waited_for_and_nothing_stays_in_the_queue(draft):
    def queued():
        return on("head1", "squeue --noheader --name=motley-bench")

    draft.write("benchmarks/own.yml", "run: 'true'")
    with running_job("--nodelist=cpu1"):
        (result,) = draft.report("bench.app", "cpu1", 1, ["--only", "own", "--wait", "1s"])["results"]
        assert ("did not start" in result["message"], queued()) == (True, "")
        with draft.started("bench.app", "--only", "own", "--hosts", "cpu1") as bench:
            wait_until(queued, "the benchmark's job")
            bench.send_signal(signal.SIGINT)
            assert (bench.wait(120), queued()) == (130, "")
    wait_for_empty_queue()


def test_module_uses_the_winner_on_its_kind_of_node_alone(draft):
    def pace(node):
        return as_alice(f"module load bwa && srun --nodelist={node} bwa-exec sh -c 'echo ${{PACE:-none}}'")

    draft.write("benchmarks/own.yml", TUNABLE)
    try:
        run = draft.report("tune", flags=["--environment", "bwa", "--kind", "x86box", "--repeats", "3"])
        assert "PACE=5 gives +100.0%" in run["notes"][0]
        assert (pace("cpu2"), pace("gpu1")) == ("5", "none")
    finally:
        (draft.folder / "tuned.yml").unlink(missing_ok=True)
        draft.report("software.build")
    assert pace("cpu2") == "none"


def test_report_shows_checks_benchmarks_and_what_accounting_has(draft, tmp_path, monkeypatch):
    # Other tests have made checks fail, and the report would keep that.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    draft.write("benchmarks/own.yml", "run: 'true'")
    draft.report("bench.app", "cpu1", flags=["--only", "own"])
    job = as_alice("srun --job-name='<b>x|\ny' sh -c 'sleep 1; echo $SLURM_JOB_ID'")
    wait_until(lambda: "COMPLETED" in on("head1", f"sacct -nX --jobs={job} --format=State"), "its record")
    draft.report("verify", "login1")
    assert draft.report("report", flags=["--out", tmp_path / "report.html"])["left_out"] == []
    with page_of(tmp_path / "report.html") as page:
        keep_picture(page, "report")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert "0 failed" in page.inner_text("#checks")
        assert page.get_by_alt_text("Plot: own").is_visible()
        usage = page.inner_text("#utilisation")
    assert "motley-" in usage
    counted = re.search(r"hours counted(.*)", usage)[1].split()
    began = on(
        "head1", "SLURM_TIME_FORMAT=%s sacctmgr -nP show event All_Time event=cluster format=TimeStart"
    )
    age = (time.time() - min(map(int, began.split()))) / 3600
    assert sum(map(float, counted)) == pytest.approx(age, abs=0.05)
