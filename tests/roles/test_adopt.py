"""The real sshd, PAM and Slurm decide who logs in."""

import pytest

from in_lab import SSH
from motley.waiting import wait_until

LOG_IN = f"{SSH} localhost cat /proc/self/cgroup"


@pytest.fixture(scope="module", autouse=True)
def ssh_key(alice):
    assert alice(
        "ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp .ssh/*.pub .ssh/authorized_keys"
    ).succeeded


def test_user_is_admitted_only_while_she_has_a_job_and_joins_it(alice):
    assert "no active jobs" in alice(LOG_IN).stderr
    job = alice("sbatch --parsable --wrap 'touch started; sleep 300'").stdout.strip()
    wait_until(lambda: alice("test -e started").succeeded, "the job to start")
    assert f"/job_{job}/step_extern" in alice(LOG_IN).stdout
    alice(f"scancel {job}")
    wait_until(lambda: alice(LOG_IN).failed, "the login to be refused again")


def test_admin_is_admitted_without_a_job(host, alice):
    host.check_output("groupadd --users alice admins")
    assert alice(LOG_IN).succeeded
