"""What the site may say of GPUs and monitoring, and what `status` makes of Slurm's answers."""

import pytest

from motley.derive.monitoring import ganglia_ports
from motley.derive.roles import ansible_roles
from motley.derive.slurm import slurm_tables
from motley.maintenance.status import summed_up
from motley.slurm.nodes import read_nodes
from sites import diagnostics, load, tiny_with

CUT = tiny_with("hardware: {box: {gpus: [{type: a100, mig: '3g.40gb, 1g.10gb+me'}, {type: t4}]}}")


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ("hardware: {box: {gpus: {type: a100, mig: [4g.40gb, 4g.40gb]}}}", "take 8 compute units"),
        ("hardware: {box: {gpus: {type: a100, mig: [3g.40gb, 3g.40gb, 1g.10gb]}}}", "9 eighths"),
        ("hardware: {box: {gpus: {type: a100, mig: [half]}}}", "is not a MIG profile"),
        ("hardware: {box: {gpus: [{type: a100}, {count: 2}]}}", "need a type beside others"),
        ("groups: {nodes: {gres: {Name: nic, Filee: /dev/a}}}", 'did you mean "File"'),
        ("nvidia: {driver: distribution, branch: 580}", "has one branch"),
        ("nvidia: {driver: nvidia, cuda: distribution}", "would bring the distribution's driver"),
        ("monitoring: {allow: 10.0.0.0/8}", "no host runs Ganglia"),
        ("health: {skip: [gpu]}", 'did you mean "gpus"'),
        ("groups: {nodes: {health: {interval: 9}}}", "unknown key"),
    ],
)
def test_mistake_is_told_once(tmp_path, changes, told):
    (found,) = diagnostics(tmp_path, tiny_with(changes))
    assert told in str(found)


def test_slices_are_gres_of_their_own(tmp_path):
    tables = slurm_tables(load(tmp_path, CUT))
    assert tables["nodes"][0]["Gres"] == "gpu:a100_3g.40gb:1,gpu:a100_1g.10gb_me:1,gpu:t4:1"
    assert [line.get("MultipleFiles") or line["File"] for line in tables["gres"]] == [
        "/dev/nvidia0,/dev/motley-mig/nvidia0-gi0,/dev/motley-mig/nvidia0-ci0",
        "/dev/nvidia0,/dev/motley-mig/nvidia0-gi1,/dev/motley-mig/nvidia0-ci1",
        "/dev/nvidia1",
    ]


def test_held_node_alone_keeps_its_gpus(tmp_path):
    old = {"Name": "gpu", "Type": "a100", "File": "/dev/nvidia0"}
    tables = slurm_tables(load(tmp_path), {"node2": {"gres": "gpu:a100:1", "lines": [old]}})
    assert [(line["NodeName"], line.get("Gres")) for line in tables["nodes"]] == [
        ("node[1,3]", None),
        ("node2", "gpu:a100:1"),
    ]
    assert (tables["gres"], tables["settings"]["GresTypes"]) == ([{"NodeName": "node2", **old}], "gpu")


def test_other_makers_gpus_are_only_told_to_slurm(tmp_path):
    site = load(tmp_path, tiny_with("hardware: {box: {gpus: {type: mi210, files: /dev/dri/renderD128}}}"))
    assert slurm_tables(site)["gres"][0]["File"] == "/dev/dri/renderD128"
    assert not ansible_roles(site, site.hosts["node1"])["nvidia"]


def test_site_may_keep_its_own_health_check(tmp_path):
    def program(changes):
        return slurm_tables(load(tmp_path, tiny_with(changes)))["settings"].get("HealthCheckProgram")

    assert program("health: {managed: false}") is None
    assert program("slurm: {HealthCheckProgram: /usr/sbin/nhc}") == "/usr/sbin/nhc"


def test_each_hardware_kind_is_a_ganglia_cluster_and_nothing_is_multicast(motley, tmp_path, campus):
    ports = ganglia_ports(campus)
    assert {"xeon6248", "kunpeng920", "a100box"} <= ports.keys()
    assert len({*ports.values()}) == len(ports)
    assert motley("render", "--site", "campus", "--hosts", "svc1,kp001", "--out", tmp_path)[0] == 0
    assert (
        f'"10.1.0.5" port = {ports["kunpeng920"]}' in (tmp_path / "kp001/etc/ganglia/gmond.conf").read_text()
    )
    files = [*tmp_path.glob("*/etc/ganglia/**/*.conf")]
    assert (len(files), [file for file in files if "mcast_" in file.read_text()]) == (len(ports) + 3, [])
    assert "Require ip 127.0.0.1 ::1\n" in (tmp_path / "svc1/etc/ganglia-webfrontend/apache.conf").read_text()


def test_status_counts_a_node_once_and_tells_each_fault_once(tmp_path):
    slurm = """\
node1|main|mixed|32|2/30/0/32|64000|1|x86_64|gpu:t4:1(S:0)|gpu:t4:1(IDX:0)|none
node1|more|mixed|32|2/30/0/32|64000|1|x86_64|gpu:t4:1(S:0)|gpu:t4:1(IDX:0)|none
node2|main|drained|32|0/0/32/32|64000|1|x86_64|gpu:t4:1|gpu:t4:0(IDX:N/A)|fans | noise
node3|main|drained*|32|0/0/32/32|64000|1|x86_64|gpu:t4:1|gpu:t4:0(IDX:N/A)|fans | noise
"""
    jobs = [["main", "RUNNING", "None"], ["main,more", "PENDING", "Resources"]]
    status = summed_up(
        load(tmp_path, CUT), read_nodes(slurm), jobs, {"node1": {"gpu1_util": "80", "gpu0_util": "2"}}, []
    )
    assert (status["nodes"], status["waiting_for"]) == ({"mixed": 1, "drained": 2}, {"Resources": 1})
    assert status["partitions"]["more"] == {
        "nodes": {"mixed": 1},
        "cpus": 32,
        "cpus_used": 2,
        "jobs": {"pending": 1},
    }
    assert status["gpus"] == {"t4": {"total": 3, "held": 1, "out": 2, "use": 80, "hottest": None}}
    assert status["faults"] == [{"state": "drained", "hosts": "node[2-3]", "reason": "fans | noise"}]


def test_node_that_still_runs_jobs_is_not_counted_as_drained(tmp_path):
    slurm = """\
node1|main|draining|32|2/0/30/32|64000|1|x86_64|(null)|(null)|fans
node2|main|drained|32|0/0/32/32|64000|1|x86_64|(null)|(null)|fans
"""
    status = summed_up(load(tmp_path), read_nodes(slurm), [], {}, [])
    assert status["nodes"] == status["partitions"]["main"]["nodes"] == {"draining": 1, "drained": 1}
    assert [fault["hosts"] for fault in status["faults"]] == ["node1", "node2"]


@pytest.mark.parametrize("used", ["gpu:1(IDX:0)", "gpu:(null):1(IDX:0)"])
def test_status_counts_gpus_without_a_type(tmp_path, used):
    site = load(tmp_path, tiny_with("hardware: {box: {gpus: {count: 2}}}"))
    slurm = f"node1|main|mixed|32|2/30/0/32|64000|1|x86_64|gpu:2(S:0)|{used}|none\n"
    gpus = summed_up(site, read_nodes(slurm), [], {"node1": {"gpu1_util": "80"}}, [])["gpus"]
    assert gpus == {"gpu": {"total": 2, "held": 1, "out": 0, "use": 80, "hottest": None}}
