"""The script runs as Slurm runs it: as the user, with the job's variables."""

import pytest

JOB = "SLURM_STEP_ID=0 SLURM_JOB_NODELIST='node[1-2]' /etc/slurm/motley-task-prolog"
FABRIC = "# Network ib infiniband 10.214.3.0/24 node[1-9]\n"


@pytest.fixture
def conf(host):
    host.run("ip link add ib0 type veth peer name cable; ip address add 10.214.3.1/24 dev ib0")
    return lambda text: host.check_output("printf %%s %s >/etc/slurm/slurm.conf", text)


def test_job_gets_the_card_on_its_fabric(conf, alice):
    conf(FABRIC)
    lines = alice(JOB).stdout.splitlines()
    assert {"export OMPI_MCA_btl_tcp_if_include=10.214.3.0/24", "export GLOO_SOCKET_IFNAME=ib0"} < {*lines}


def test_only_the_sites_own_script_can_fail_a_task(conf, alice):
    conf("# Network damaged\n")
    result = alice(JOB)
    assert (result.rc, result.stdout, result.stderr) == (0, "", "")
    conf(f"{FABRIC}# The site's own task prolog: /bin/false\n")
    assert alice(JOB).rc == 1


def test_sites_own_script_may_call_motleys(conf, alice):
    conf(f"{FABRIC}# The site's own task prolog: /etc/slurm/motley-task-prolog\n")
    assert alice(JOB).stdout.count("export GLOO_SOCKET_IFNAME=ib0\n") == 1
