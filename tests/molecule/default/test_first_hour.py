"""What a new user meets before they have set anything up."""

from in_lab import as_alice, attempt, jobs_tmp, on, running_job
from motley.waiting import wait_until

SSH = "ssh -n -o BatchMode=yes -o PubkeyAuthentication=no -o UserKnownHostsFile=/dev/null"


def test_job_has_its_own_tmp_and_ssh_leads_into_it():
    script = "touch /tmp/mine /dev/shm/mine; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.5; done"
    seen = "ls /tmp/mine /dev/shm/mine"
    with running_job("--nodelist=cpu1", script=script) as job:
        wait_until(lambda: not attempt("login1", f"{SSH} cpu1 {seen}", "alice").returncode, "the job's files")
        assert attempt("cpu1", seen).stdout == ""
        assert attempt("login1", f"srun -Q --mem=100M --nodelist=cpu1 {seen}", "bob").stdout == ""
        assert attempt("login1", f"{SSH} cpu2 true", "alice").returncode == 255
        folder = jobs_tmp(job)
        assert on("cpu1", f"ls {folder}") == "mine"
    wait_until(lambda: attempt("cpu1", f"ls {folder}").returncode, "its files to go")


def test_job_does_not_inherit_the_logins_runtime_folder():
    shown = "srun -Q -p cpu sh -c 'echo ${XDG_RUNTIME_DIR-none}'"
    assert (
        as_alice(f"XDG_RUNTIME_DIR=/run/user/2001 {shown}; XDG_RUNTIME_DIR=~ {shown}") == "none\n/home/alice"
    )


def test_job_that_can_never_run_is_refused_at_once():
    for options in ("--nodes=3", "--mem=9T"):
        assert attempt("login1", f"sbatch -o /dev/null -p cpu {options} --wrap true", "alice").returncode, (
            options
        )
