"""MPI uses only the networks that a job's nodes share."""

import copy
from contextlib import contextmanager

import pytest

from in_lab import as_alice, attempt, on, restore
from motley.lab import fabrics
from motley.lab.steps import TESTS
from motley.model.load import load_site
from motley.waiting import wait_until

NODES = ("cpu1", "cpu2")
FABRICS = {
    "ib": {"kind": "infiniband", "subnet": "10.214.3.0/24", "managed": False},
    "opa": {"kind": "omnipath", "subnet": "10.214.2.0/24", "managed": False},
}
LIMITED = "OMPI_MCA_mpi_yield_when_idle=1 timeout 60"
PLACE = "--time=2 --nodes=2 --ntasks=2 --nodelist=cpu[1-2]"
JOB, SOURCE = "python3 mpi_job.py", (TESTS / "support/mpi_job.py").read_text()
# As Docker makes it: the same address on every host.
DOCKER = (
    "ip link add docker0 type veth peer name docker1; ip link set docker1 up;"
    "ip address add 10.214.9.1/24 dev docker0; ip link set docker0 up"
)


@contextmanager
def cabled(draft, *networks):
    """Each node's ib0 is on one of these. Only the controller is told, as that is enough."""
    groups = draft.data["groups"]
    groups["second"] = copy.deepcopy(groups["cpu"])
    draft.data["networks"] |= FABRICS
    # Else no job would span them.
    draft.data["slurm"]["TopologyPlugin"] = "topology/default"
    for group, node, network in zip(("cpu", "second"), NODES, networks, strict=True):
        base = FABRICS[network]["subnet"].partition("/")[0]
        groups[group]["hosts"] = node
        groups[group]["interfaces"][network] = {"device": "ib0", "base": base}
    for partition in ("any", "cpu"):
        draft.data["partitions"][partition]["groups"].append("second")
    site = load_site(draft.save() / "cluster.yml")
    as_alice(f"cat >mpi_job.py <<'END'\n{SOURCE}END")
    try:
        for node in NODES:
            on(node, "; ".join(["set -e", *fabrics.card_commands(site, site.hosts[node]), DOCKER]))
        draft.apply("head1")
        for node in NODES:
            told = f"grep -q '^# Network {networks[0]} ' /run/slurm/conf/slurm.conf"
            wait_until(lambda node=node, told=told: not attempt(node, told).returncode, f"{node} to be told")
        yield
    finally:
        for node in NODES:
            on(node, "for card in ib0 docker0 {switch,trunk}{2,3}; do ip link delete $card; done; true")
        restore("head1")


def under_srun(before=""):
    return attempt("login1", f"{before} {LIMITED} srun --quiet {PLACE} {JOB}", "alice")


def under_mpirun(options=""):
    script = f"{LIMITED} mpirun {options} {JOB}"
    return as_alice(f"sbatch --quiet --wait --output=mpi.out {PLACE} --wrap '{script}'; cat mpi.out")


def test_job_across_two_fabrics_takes_the_network_that_its_nodes_share(draft):
    with cabled(draft, "ib", "opa"):
        assert under_srun().stdout == "2 eth0\n"
        assert under_mpirun() == "2 eth0"
        assert under_mpirun("--mca btl_tcp_if_exclude lo,ib0,docker0") == "2 eth0"


@pytest.mark.long
def test_heterogeneous_job_across_two_fabrics_takes_it_too(draft):
    with cabled(draft, "ib", "opa"):
        assert as_alice(f"{LIMITED} srun --quiet --time=2 -w cpu2 {JOB} : -w cpu1 {JOB}") == "2 eth0"
        assert under_srun("MOTLEY_NETWORK=none timeout 15 env").returncode


@pytest.mark.long
def test_heterogeneous_step_starts_when_its_nodes_are_not_in_the_order_of_their_names():
    """If both nodes start at once, about every third of these hangs."""
    as_alice(f"cat >mpi_job.py <<'END'\n{SOURCE}END")
    steps = f"for try in $(seq 15); do {LIMITED} srun {JOB} : {JOB} || exit; done"
    assert as_alice(f"salloc --quiet --time=5 -w cpu2 : -w cpu1 sh -c '{steps}'") == "\n".join(
        15 * ["2 eth0"]
    )


@pytest.mark.long
def test_job_on_one_fabric_keeps_it_unless_the_user_chooses(draft):
    with cabled(draft, "ib", "ib"):
        assert under_srun().stdout == "2 ib0\n"
        assert under_mpirun() == "2 ib0"
        assert under_mpirun("--mca btl_tcp_if_include eth0") == "2 eth0"
        assert under_srun("OMPI_MCA_btl_tcp_if_exclude=lo,ib0,docker0").stdout == "2 eth0\n"
        assert under_srun("MOTLEY_NETWORK=mgmt").stdout == "2 eth0\n"


@pytest.mark.long
def test_sites_own_task_prolog_runs_too_and_wins(draft):
    script = "#!/bin/sh\necho export OMPI_MCA_btl_tcp_if_exclude=lo,ib0,docker0\nexit ${REFUSE:-0}\n"
    as_alice(f"printf %s '{script}' >own-prolog; chmod +x own-prolog")
    draft.data["slurm"]["TaskProlog"] = "/home/alice/own-prolog"
    with cabled(draft, "ib", "ib"):
        assert under_srun().stdout == "2 eth0\n"
        assert "TaskProlog failed status=3" in under_srun("REFUSE=3").stderr


@pytest.mark.long
def test_task_prolog_is_first_named_by_an_apply_that_reaches_every_node(draft):
    draft.data["slurm"]["TaskProlog"] = ""
    draft.apply("head1")
    on("cpu2", "rm /etc/slurm/motley-task-prolog")
    del draft.data["slurm"]["TaskProlog"]
    try:
        assert "left out arm1,cpu2,gpu1" in str(draft.apply("head1,cpu1"))
        assert as_alice("srun --quiet --nodelist=cpu2 hostname") == "cpu2"
    finally:
        draft.apply()
    assert "motley-task-prolog" in on("head1", "scontrol show config | grep TaskProlog")
    assert as_alice("srun --quiet --nodelist=cpu2 hostname") == "cpu2"


@pytest.mark.long
def test_step_with_several_ranks_on_each_node_starts_every_time():
    """It does not with PMIxDirectConn=false, which looks like a cure for that race in Slurm's PMIx."""
    as_alice(f"cat >mpi_job.py <<'END'\n{SOURCE}END")
    steps = f"for try in $(seq 10); do {LIMITED} srun {JOB} || exit; done"
    place = "--time=5 --ntasks=4 --nodelist=cpu[1-2]"
    assert as_alice(f"salloc --quiet {place} sh -c '{steps}'") == "\n".join(10 * ["4 eth0"])


def test_emulated_node_gives_a_sockets_timeout_or_an_error():
    """Given neither, an Open MPI rank there never answers one that connects to it."""
    asking = "import socket as s; print(len(s.socket().getsockopt(s.SOL_SOCKET, s.SO_RCVTIMEO, 16)))"
    result = attempt("arm1", f"python3 -c '{asking}'")
    assert result.stdout == "16\n" or "Protocol not available" in result.stderr
