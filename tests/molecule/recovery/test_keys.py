import pytest

from in_lab import as_alice, attempt, job_field, on, read_until, running_job
from motley.waiting import wait_until

FILES = "/etc/munge/munge.key /etc/motley/slurmctld-jwt.key /etc/slurm/slurmdbd.conf"


def digests():
    return set(on("head1", f"sha256sum {FILES}").splitlines())


def takes(token):
    return not attempt("head2", f"{token} squeue && {token} sacct", "alice").returncode


@pytest.mark.long
def test_every_secret_is_replaced_under_a_job_that_keeps_starting_steps(draft):
    before, token = digests(), as_alice("scontrol token")
    assert takes(token)
    steps = "set -e; until [ -e go-$SLURM_JOB_ID ]; do srun true; sleep 0.5; done"
    with running_job("--nodes=2 --mem=100", script=steps), running_job("--mem=100") as admins:
        on("head1", f"scontrol suspend {admins}")
        assert "give --yes" in draft.report("rotate", status=1)["error"]
        assert digests() == before
        report = draft.report("rotate", flags=["--yes"])
        assert (report["rotated"], report["suspended"]) == (["munge_key", "jwt_key", "database_password"], 1)
        assert job_field(admins, "State") == "SUSPENDED"
        on("head1", f"scontrol resume {admins}")
    assert not digests() & before
    assert (takes(token), takes(as_alice("scontrol token"))) == (False, True)
    job = as_alice("srun --nodes=2 printenv SLURM_JOB_ID").split()[0]
    wait_until(lambda: on("head1", f"sacct -nPX --jobs={job} --format=State") == "COMPLETED", "its record")
    assert not draft.report("plan")["differs"]


def test_killed_rotation_is_finished_by_the_next(draft):
    with running_job(step=True) as job:
        with draft.started("rotate", "--yes") as process:
            read_until(process, "the new key")
        assert job_field(job, "State") == "SUSPENDED"
        draft.report("rotate", flags=["--only", "munge_key", "--yes"])
        assert job_field(job, "State") == "RUNNING"
    assert as_alice("srun --nodes=2 id -un").split() == ["alice", "alice"]
