"""The task prolog's choice, from the slurm.conf that a site gives. The lab tests run the real MPI."""

import importlib.util
import socket
import subprocess

import pytest
from hypothesis import given, strategies

from motley.derive.slurm import cluster_settings, slurm_tables
from motley.lab.steps import CHECKOUT
from motley.model.hostlist import Hostlist, fold
from motley.model.load import load_site
from sites import ROUTED, TINY, tiny_with

PROGRAM = CHECKOUT / "roles/task_prolog/files/job_network.py"
spec = importlib.util.spec_from_file_location("job_network", PROGRAM)
job_network = importlib.util.module_from_spec(spec)
spec.loader.exec_module(job_network)

SCRIPT = "/etc/slurm/motley-task-prolog"
INCLUDE, EXCLUDE = "OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"
XEON = {"eno1": "10.1.1.1", "ib0": "10.2.1.1", "docker0": "172.17.0.1"}
KUNPENG = {"enp3s0": "10.1.3.1", "ib0": "10.3.3.1"}


def conf_of(site):
    return [f"# Network {' '.join(each.values())}" for each in slurm_tables(site)["networks"]]


@pytest.fixture(scope="module")
def campus():
    return conf_of(load_site(CHECKOUT / "inventories/campus/cluster.yml"))


@pytest.fixture(autouse=True)
def only_the_users_files(monkeypatch):
    monkeypatch.setattr(job_network, "FILES", {k: v for k, v in job_network.FILES.items() if k[0] == "~"})


@pytest.fixture
def site_with(tmp_path):
    def load(changes, base=ROUTED):
        (tmp_path / "cluster.yml").write_text(tiny_with(changes, base))
        return load_site(tmp_path / "cluster.yml")

    return load


def task(conf, nodes, cards, **inherited):
    """The task's environment."""
    environment = {"HOME": "/nonexistent", "SLURM_STEP_ID": "0", **inherited, "SLURM_JOB_NODELIST": nodes}
    addresses = {card: socket.inet_aton(address) for card, address in cards.items()}
    for line in job_network.commands(conf, dict(environment), addresses):
        verb, rest = line.split(" ", 1)
        if verb == "export":
            environment.update([rest.split("=", 1)])
        else:
            environment.pop(rest, None)
    return {name: value for name, value in environment.items() if not name.startswith(("SLURM_", "HOME"))}


@given(strategies.sets(strategies.from_regex(r"(a|b-|r[01]n)[0-9]{0,3}(x|-ib)?", fullmatch=True)))
def test_reads_every_folded_hostlist(names):
    assert job_network.expand(fold(names)) == names


def test_reads_several_ranges_in_one_name():
    written = "r[1-2]n[08-10,3]x,login,c[9-11]"
    assert job_network.expand(written) == {*Hostlist.parse(written)}


@pytest.mark.parametrize(
    ("nodes", "cards", "subnet"),
    [("cas[001-200]", XEON, "10.2.0.0/16"), ("gpu01,kp[001,100]", KUNPENG, "10.3.0.0/16")],
)
def test_job_on_one_island_keeps_its_fabric_and_its_rdma(campus, nodes, cards, subnet):
    found = task(campus, nodes, cards)
    assert (found[INCLUDE], found["GLOO_SOCKET_IFNAME"]) == (subnet, "ib0")
    assert found["OMPI_MCA_oob_tcp_if_include"] == "10.1.0.0/16"
    assert not found.keys() & job_network.NO_RDMA.keys()


@pytest.mark.parametrize("nodes", ["cas001,kp001", "cas001,kp[001-002],unknown7"])
@pytest.mark.parametrize("cards", [XEON, KUNPENG])
def test_job_across_islands_uses_no_fabric(campus, nodes, cards):
    found = task(campus, nodes, cards)
    assert (found["OMPI_MCA_pml"], found["FI_PROVIDER"], found["NCCL_IB_DISABLE"]) == ("ob1", "tcp", "1")
    if "unknown" in nodes:
        assert found[EXCLUDE] == "127.0.0.0/8,10.2.0.0/16,10.3.0.0/16"
    else:
        assert (found[INCLUDE], found["FI_TCP_IFACE"]) == ("10.1.0.0/16", next(iter(cards)))


@pytest.mark.parametrize("group", ["HET_GROUP", "PACK_GROUP"])
@pytest.mark.parametrize(("job", "subnet"), [("7", "10.1.0.0/16"), ("9", "10.2.0.0/16")])
def test_heterogeneous_job_counts_whole_but_not_for_a_job_that_it_submits(campus, group, job, subnet):
    parts = {"ID_{}_0": "7", "ID_{}_1": "8", "NODELIST_{}_0": "cas[001-002]", "NODELIST_{}_1": "kp001"}
    variables = {f"SLURM_JOB_{name.format(group)}": value for name, value in parts.items()}
    assert task(campus, "cas[001-002]", XEON, SLURM_JOB_ID=job, **variables)[INCLUDE] == subnet


def test_nothing_is_set_where_there_is_no_choice(campus):
    assert task(campus, "cas001", XEON) == {}
    assert task(campus[-1:], "cas[001-002]", {"eno1": "10.1.1.1"}) == {}


def test_fabric_that_the_site_omits_keeps_its_rdma(campus):
    found = task(campus[-1:], "cas[001-002]", XEON)
    assert found[INCLUDE] == "10.1.0.0/16"
    assert not found.keys() & job_network.NO_RDMA.keys()


def test_fabric_without_addresses_carries_only_rdma(campus):
    found = task(campus, "cas[001-002]", {"eno1": "10.1.1.1", "docker0": "172.17.0.1"})
    assert (found[INCLUDE], found.get("OMPI_MCA_pml")) == ("10.1.0.0/16", None)


def test_node_on_two_fabrics_uses_the_port_on_the_shared_one(tmp_path, monkeypatch):
    conf = ["# Network opa omnipath 10.2.0.0/16 both", "# Network ib infiniband 10.3.0.0/16 both,kp1"]
    (tmp_path / "ib1/device/infiniband/mlx5_2").mkdir(parents=True)
    (tmp_path / "ib1/dev_port").write_text("1\n")
    monkeypatch.setattr(job_network, "CARDS", str(tmp_path))
    found = task(conf, "both,kp1", {"ib0": "10.2.0.1", "ib1": "10.3.0.1"})
    assert (found["UCX_NET_DEVICES"], found["NCCL_IB_HCA"]) == ("mlx5_2:2", "=mlx5_2:2")
    assert (found["OMPI_MCA_mtl"], found["FI_VERBS_IFACE"]) == ("^ofi,psm2", "ib1")
    assert task(conf, "both,kp1", KUNPENG)["OMPI_MCA_mtl"] == "^ofi,psm2"


@pytest.mark.parametrize("step", ["", "4294967290"])
def test_script_and_shell_get_no_name_that_intels_mpirun_would_spread(campus, step):
    assert "FI_TCP_IFACE" not in task(campus, "cas001,kp001", XEON, SLURM_STEP_ID=step)


def test_inherited_choice_is_made_again_for_another_node_or_job(campus):
    first = task(campus, "cas001,kp001", XEON)
    assert task(campus, "cas001,kp001", KUNPENG, **first) == task(campus, "cas001,kp001", KUNPENG)
    assert task(campus, "cas[001-002]", XEON, **first) == task(campus, "cas[001-002]", XEON)
    assert task(campus, "cas001", XEON, **first) == {}


def test_what_the_user_sets_or_unsets_in_the_script_wins(campus):
    script = task(campus, "cas001,kp001", XEON) | {"OMPI_MCA_pml": "ucx", EXCLUDE: "ib0"}
    del script["UCX_TLS"]
    for _ in range(2):
        script = task(campus, "cas001,kp001", XEON, **script)
        assert (script["OMPI_MCA_pml"], script[EXCLUDE]) == ("ucx", "ib0")
        assert not script.keys() & {INCLUDE, "UCX_TLS"}


def test_user_names_a_network_or_none(campus):
    assert task(campus, "cas001,kp001", XEON, MOTLEY_NETWORK="none") == {"MOTLEY_NETWORK": "none"}
    found = task(campus, "cas[001-002]", XEON, MOTLEY_NETWORK="mgmt")
    assert (found[INCLUDE], found["OMPI_MCA_pml"]) == ("10.1.0.0/16", "ob1")


def test_open_mpis_files_win_unless_they_only_rule_out(campus, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    text = "# btl_tcp_if_include = a\nbtl_tcp_if_exclude = lo\npml = ^ucx\nbtl = ^sm, uct\nosc = ucx\n"
    (tmp_path / ".openmpi/mca-params.conf").write_text(text)
    found = task(campus, "cas001,kp001", XEON, HOME=str(tmp_path))
    assert (found["OMPI_MCA_pml"], found["OMPI_MCA_btl"]) == ("ob1", "^ofi,openib,sm,uct")
    assert not found.keys() & {INCLUDE, "OMPI_MCA_osc"}


def test_program_heeds_what_the_sites_prolog_printed(campus, tmp_path):
    (conf := tmp_path / "slurm.conf").write_text("\n".join(campus))
    variables = {"SLURM_JOB_NODELIST": "cas001,kp001", "UCX_TLS": "rc"}
    said = "print hello\nexport FI_PROVIDER=psm3\nunset UCX_TLS\n"
    printed = subprocess.check_output(["python3", "-IS", PROGRAM, conf], env=variables, input=said, text=True)
    assert "export UCX_TLS=^ib\n" in printed
    assert "FI_PROVIDER" not in printed


@pytest.mark.parametrize(
    ("changes", "named", "own"),
    [
        ("{}", SCRIPT, ""),
        ("slurm: {taskprolog: /opt/own}", SCRIPT, "/opt/own"),
        ("slurm: {TaskProlog: ''}", None, ""),
        ("slurm: {MaxNodeCount: 50}", None, ""),
        ("slurm: {MaxNodeCount: 50, TaskProlog: /opt/own}", "/opt/own", ""),
        (f"slurm: {{MaxNodeCount: 50, TaskProlog: {SCRIPT}}}", SCRIPT, ""),
    ],
)
def test_slurm_names_the_script_where_every_node_has_it(site_with, changes, named, own):
    site = site_with(changes)
    found = [value for key, value in cluster_settings(site).items() if key.lower() == "taskprolog"]
    assert (found, slurm_tables(site)["own_task_prolog"]) == ([named] if named else [], own)


@pytest.mark.parametrize(
    ("access", "names"),
    [
        ("{}", ["ib", "lan", "data"]),
        ("{firewall: true}", ["ib", "lan"]),
        ("{firewall: true, trusted: data}", ["ib", "lan", "data"]),
    ],
)
def test_network_that_the_firewall_closes_is_not_offered(site_with, access, names):
    data = "networks: {data: {subnet: 10.9.0.0/16}}\ngroups: {nodes: {interfaces: {data: {base: 10.9.0.0}}}}"
    assert [
        each["name"] for each in slurm_tables(site_with(f"{data}\naccess: {access}"))["networks"]
    ] == names


def test_site_without_networks_has_the_script_too(site_with):
    assert cluster_settings(site_with("{}", TINY))["TaskProlog"] == SCRIPT
