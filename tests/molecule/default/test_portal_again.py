"""Run again, in Chromium and against the real Slurm."""

import shlex

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, attempt, job_field, slurm_with
from motley.waiting import wait_until
from portal import output, require_accessible, state

SCRIPT = """#!/bin/bash
#SBATCH --time=2 --mem-per-cpu=50
set -e
cd $SLURM_SUBMIT_DIR
mkdir out
echo "$(cat input ../shared) [$1] $CUDA_VISIBLE_DEVICES $COLOUR" | tee -a out/result
echo $SLURM_JOB_ID >{case}/last
"""


@pytest.fixture(autouse=True)
def _no_copies_left(work):
    yield
    as_alice(f"rm -rf {work}-again-*")


@pytest.fixture
def case(work):
    script = shlex.quote(SCRIPT.format(case=f"{work}/case"))
    as_alice(f"mkdir -p {work}/case/logs; cd {work}/case; echo {script} >run.sh")
    as_alice(f"cd {work}/case; printf a >input; printf b >../shared")
    return f"{work}/case"


def finished(folder, command):
    job = as_alice(f"cd {folder}; sbatch --parsable {command}")
    wait_until(lambda: as_alice(f"sacct -XnP -o state -j {job}") == "COMPLETED", f"job {job} to be recorded")
    return job


def notes(visitor):
    return expect(visitor.page.locator("#notes"))


def run_again(visitor):
    visitor.press("Submit")
    state(visitor).to_have_text("completed")
    return visitor.job()


@pytest.mark.long
def test_job_from_the_command_line_runs_again_in_a_copy_of_its_folder(alice, case):
    first = finished(case, "-J 'two words' -G1 -o logs/fixed --export=ALL,COLOUR=red run.sh '$x'")
    before = as_alice(f"cd {case}; find . -type f -exec md5sum {{}} +")
    alice.page.goto(f"/submit?again={first}&memory=70M&time=3")
    notes(alice).to_contain_text("created while the job ran: last, logs/fixed, out.")
    keep_picture(alice.page, "portal-again")
    require_accessible(alice.page)
    second = run_again(alice)
    output(alice).to_have_text("ab [$x] 0 red")
    given = [job_field(second, key) for key in ("Name", "MinMemory", "TimeLimit", "WorkDir")]
    assert given == ["two words", "70M", "3:00", f"{case}-again-1"]
    assert as_alice(f"cat {case}-again-1/out/result {case}-again-1/last") == f"ab [$x] 0 red\n{second}"

    alice.page.get_by_role("link", name="Run again").click()
    third = run_again(alice)
    assert as_alice(f"cat {case}-again-[12]/last").split() == [second, third]
    assert as_alice(f"cd {case}; find . -type f -exec md5sum {{}} +") == before


@pytest.mark.long
def test_old_folder_is_used_only_when_asked_and_a_refusal_leaves_no_copy(alice, work):
    first = finished(work, f"-t 1 -o {work}.log --wrap 'echo $SLURM_JOB_ID >>ids' --comment=after")
    alice.page.goto(f"/submit?again={first}&memory=9T")
    notes(alice).to_contain_text(f"Its output goes to the new folder, and not over {work}.log")
    alice.press("Submit")
    expect(alice.page.locator(".notice.problem").first).to_contain_text("9 TiB of memory")
    assert as_alice(f"rm {work}.log; ls -d {work}*") == work

    alice.page.goto(f"/submit?again={first}")
    alice.page.get_by_role("link", name="Run it in the old folder").click()
    second = run_again(alice)
    assert as_alice(f"rm {work}.log; cat {work}/ids").split() == [first, second]
    assert job_field(second, "Comment") == "after"


@pytest.mark.long
def test_jobs_that_slurmctld_has_forgotten_run_again(alice, case):
    as_alice(f"cd {case}; for name in changed gone; do printf '#!/bin/sh\\ntrue\\n' >$name.sh; done")
    with slurm_with("AccountingStoreFlags=job_script"):
        stored = finished(case, "-t 1 <<<$'#!/bin/sh\\necho stored'")
    with slurm_with("MinJobAge=2"):
        plain = alice.submit(source="echo $SLURM_JOB_ID >result; cat result", time="1", cores="2")
        in_folder = alice.submit(source="cat input; echo $SLURM_JOB_ID >mine", time="1", folder=case)
        typed, changed, gone, wrapped = (
            finished(case, command)
            for command in (
                "--gres=gpu:standin:1 --comment='a b' run.sh one two",
                "-t 1 changed.sh",
                "-t 1 -c 2 gone.sh",
                "-t 1 --wrap 'echo $SLURM_ARRAY_TASK_ID -n 9' --array=4",
            )
        )
        jobs = (stored, plain, in_folder, typed, changed, gone, wrapped)
        wait_until(
            lambda: all(attempt("head1", f"scontrol show job {each}").returncode for each in jobs),
            "the purge",
            180,
        )
    as_alice(f"cd {case}; rm gone.sh; echo false >>changed.sh")
    wait_until(lambda: f"/jobs/{wrapped}" not in alice.get("/").text(), "the portal to forget them")

    def opened(job):
        alice.page.goto(f"/jobs/{job}")
        alice.page.get_by_role("link", name="Run again").click()

    opened(plain)
    again = run_again(alice)
    output(alice).to_have_text(again)
    assert job_field(again, "NumCPUs") == "2"
    assert as_alice(f"cat $(sacct -XnP -o workdir -j {plain})/result") == plain

    opened(in_folder)
    run_again(alice)
    output(alice).to_have_text("a")
    assert as_alice(f"cat {case}/mine") == in_folder

    opened(typed)
    notes(alice).to_contain_text("Check the arguments")
    notes(alice).to_contain_text("Check --comment")
    notes(alice).not_to_contain_text("has changed")
    assert job_field(run_again(alice), "Comment") == "a b"
    output(alice).to_have_text("ab [one] 0")

    opened(stored)
    expect(alice.page.locator("#source")).to_have_value("#!/bin/sh\necho stored\n")
    opened(changed)
    notes(alice).to_contain_text("changed.sh has changed since")
    opened(gone)
    notes(alice).to_contain_text("gone.sh is gone")
    expect(alice.page.locator("#cores")).to_have_value("2")
    opened(wrapped)
    notes(alice).to_contain_text("“-n 9” was taken as a part of --wrap")
    expect(alice.page.locator("#source")).to_have_value("#SBATCH --array=4\necho $SLURM_ARRAY_TASK_ID -n 9")


@pytest.mark.long
def test_array_and_srun_run_again(alice, work):
    array = as_alice(
        f"cd {work}; sbatch --parsable --wait -t 1 -a 1-2 --wrap 'echo >task$SLURM_ARRAY_TASK_ID'"
    )
    single = as_alice(f"cd {work}; srun -t 1 -n 2 printenv SLURM_JOB_ID").split()[0]
    wait_until(lambda: as_alice(f"sacct -XnP -o state -j {single}") == "COMPLETED", "accounting")
    alice.page.goto(f"/submit?again={array}")
    expect(alice.page.locator("#source")).to_have_value("#SBATCH --array=1-2\necho >task$SLURM_ARRAY_TASK_ID")
    notes(alice).to_contain_text("created while the job ran: task1, task2.")
    alice.page.goto(f"/jobs/{array}_2")
    alice.page.get_by_role("link", name="Run again").click()
    notes(alice).to_contain_text(f"Only task 2 of array {array} runs again.")
    alice.press("Submit")
    wait_until(lambda: as_alice(f"cd {work}-again-1; echo task*") == "task2", "the one task")
    alice.page.goto(f"/submit?again={single}")
    notes(alice).to_contain_text("started with srun")
    again = run_again(alice)
    output(alice).to_have_text(f"{again} {again}")


@pytest.mark.long
@pytest.mark.parametrize(
    "command", ["sbatch --wait {0} : {1} run.sh x", "srun {0} : {1} ./tell", "srun {0} ./tell : {1} ./tell"]
)
def test_heterogeneous_job_from_the_command_line_keeps_its_components(alice, work, command):
    def components(job):
        return as_alice(f"sacct -XnP -o reqtres,timelimit,state -j {job}").split()

    # A file from the second of srun's start counts as an input.
    tell = shlex.quote("#!/bin/sh\nsleep 1; echo $SLURM_HET_JOB_ID $SLURM_JOB_ID >>ranks")
    as_alice(f"cd {work}; echo {tell} >tell; chmod +x tell; printf '#!/bin/sh\nsrun ./tell : ./tell' >run.sh")
    as_alice(f"cd {work}; " + command.format("-t 2 -p cpu -n 1 --mem=50", "-p cpu -n 2 --mem=60"))
    first = min(as_alice(f"cat {work}/ranks").split(), key=int)
    wait_until(lambda: sum("COMPLETED" in each for each in components(first)) == 2, "accounting")
    alice.page.goto(f"/submit?again={first}")
    second = run_again(alice)
    wait_until(lambda: components(second) == components(first), "the same components")
    assert as_alice(f"wc -l <{work}/ranks; wc -l <{work}-again-1/ranks").split() == ["3", "3"]


@pytest.mark.long
def test_cores_of_srun_stay_those_of_one_task(alice, work):
    first = as_alice(f"cd {work}; srun -t 1 -lc 2 printenv SLURM_JOB_ID").split()[-1]
    wait_until(lambda: as_alice(f"sacct -XnP -o state -j {first}") == "COMPLETED", "accounting")
    alice.page.goto(f"/submit?again={first}")
    again = run_again(alice)
    output(alice).to_have_text(f"0: {again}")
    assert job_field(again, "NumCPUs") == "2"


@pytest.mark.long
def test_old_results_survive_pbs_lines_and_a_path_with_variables(alice, work):
    named = work.replace("alice", '"$USER"')
    script = shlex.quote(f"#!/bin/sh\n#PBS -o {work}.log\ncd {named}\necho $SLURM_JOB_ID | tee id")
    first = finished(work, f"-t 1 <<<{script}")
    alice.page.goto(f"/submit?again={first}")
    second = run_again(alice)
    output(alice).to_have_text(second)
    found = as_alice(f"cat {work}.log {work}/id {work}-again-1/id; rm {work}.log").split()
    assert found == [first, first, second]
