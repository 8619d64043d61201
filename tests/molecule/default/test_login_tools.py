"""The tools of the login node, and seff on real jobs."""

import pytest

from in_lab import as_alice, attempt, held_job, on, restore
from motley.model.keys.login import TOOLS
from motley.waiting import wait_until

# Takes 60 MB and 2 s of a core, and waits for Slurm to sample it.
WORK = "import time\nkept = b'x' * (60 << 20)\nwhile time.process_time() < 2: pass\ntime.sleep(1)"


def seff_after(options, script):
    as_alice(f'mkdir -p seff; echo "{WORK}" >seff/work.py')
    options += " --partition=cpu --mem=200 --time=2 --acctg-freq=task=1 --chdir=seff"
    job = attempt("login1", f"sbatch --parsable --wait {options} --wrap '{script}'", "alice").stdout.strip()
    wait_until(lambda: "not available" not in as_alice(f"seff {job} || echo not available"), "its record")
    return job, as_alice(f"seff {job}")


def test_user_finds_every_tool():
    assert [tool for tool in TOOLS if attempt("login1", f"command -v {tool}", "alice").returncode] == []


def test_seff_sums_the_time_and_memory_of_all_tasks():
    _, text = seff_after("--nodes=2", "srun python3 work.py")
    told = dict(line.split(": ", 1) for line in text.splitlines())
    assert (told["State"], told["User/Group"]) == ("COMPLETED (exit code 0)", "alice/alice")
    assert told["CPU Utilized"] in ("00:00:04", "00:00:05")
    used, elapsed = (int(told[key][-2:]) for key in ("CPU Utilized", "Job Wall-clock time"))
    assert told["CPU Efficiency"].startswith(f"{used / (2 * elapsed):.2%} of ")
    assert 120 < float(told["Memory Utilized"].removesuffix(" MB")) < 200
    assert told["Memory Efficiency"].endswith("% of 400.00 MB (200.00 MB/node)")


def test_seff_says_why_it_has_no_figures():
    with held_job() as job:
        wait_until(lambda: "has not run" in attempt("login1", f"seff {job}", "alice").stdout, "its record")
    missing = attempt("login1", "seff 60000000", "alice")
    assert (missing.returncode, missing.stderr) == (2, "seff: job 60000000 not found\n")
    conf = "printf 'ClusterName=none\\nSlurmctldHost=localhost\\n' >plain.conf; SLURM_CONF=plain.conf"
    assert "has no job accounting" in attempt("login1", f"{conf} seff 1", "alice").stderr


@pytest.mark.long
def test_seff_reports_each_task_of_an_array_and_steps_that_ran_side_by_side():
    job, text = seff_after("--array=1-2", "python3 work.py; exit 3")
    assert text.count("State: FAILED (exit code 3)") == 2
    assert as_alice(f"seff {job}_2") in text.split("\n\n")
    step = "srun --overlap python3 work.py"
    assert "steps ran side by side" in seff_after("", f"{step} & {step}; wait")[1]
    assert "side by side" not in seff_after("", f"{step}; {step}")[1]


@pytest.mark.long
def test_tools_go_when_the_site_says_so(draft):
    draft.data["login"] = {"tools": ["less"]}
    try:
        draft.apply("login1")
        assert on("login1", "command -v seff less", "alice") == "/usr/bin/less"
    finally:
        restore("login1")
    assert as_alice("command -v seff") == "/usr/local/bin/seff"
