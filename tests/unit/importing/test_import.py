import itertools
import json
import re
import shutil
import subprocess

import pytest
import yaml

from motley.derive.slurm import cluster_settings, slurm_tables
from motley.model.hostlist import Hostlist
from motley.model.load import load_site
from samples import CHECKOUT, OLD_CLUSTER
from slurm_sets import real_sets

CASES = CHECKOUT / "tests/slurm/cases"
HEAD = "ClusterName=c\nSlurmctldHost=head\n"
NODES = HEAD + "NodeName=n[1-2] CPUs=4 RealMemory=1000\n"
# Slurm 22.05 needs one.
PARTITION = "PartitionName=p Nodes=ALL\n"
GPUS = HEAD + "NodeName=n1 Sockets=2 CoresPerSocket=2 Gres={}\n"


class Result:
    def __init__(self, folder, report):
        self.site, self.report = load_site(folder / "cluster.yml"), report
        self.data, self.tables = yaml.safe_load(self.site.file.read_text()), slurm_tables(self.site)
        self.nodes = {
            name: line for line in self.tables["nodes"] for name in Hostlist.parse(line["NodeName"])
        }
        self.partitions = {line["PartitionName"]: line for line in self.tables["partitions"]}
        self.dropped = {each["key"]: each["note"] for each in report["settings"] if each["fate"] == "dropped"}


@pytest.fixture
def attempt(motley, tmp_path):
    def run(conf, *flags, **beside):
        if isinstance(conf, str | bytes):
            (tmp_path / "etc").mkdir(exist_ok=True)
            for name, text in (beside | {"slurm": conf}).items():
                (tmp_path / f"etc/{name}.conf").write_bytes(text.encode() if isinstance(text, str) else text)
            conf = tmp_path / "etc/slurm.conf"
        return motley("import-slurm", "--conf", conf, "--site", tmp_path / "site", "--json", *flags)

    return run


@pytest.fixture
def imported(attempt, tmp_path):
    def run(conf, *flags, **beside):
        shutil.rmtree(tmp_path / "site", ignore_errors=True)
        status, output, errors = attempt(conf, *flags, **beside)
        assert status == 0, errors
        return Result(tmp_path / "site", json.loads(output))

    return run


def test_every_spelling_is_read_as_slurm_reads_it(imported):
    result = imported(OLD_CLUSTER)
    nodes, partitions = result.nodes, result.partitions
    assert (result.tables["controllers"], len(nodes)) == (["boss(192.0.2.1)"], 15)
    assert str(result.site.address(result.site.hosts["r2n08"])) == "192.0.2.14"
    assert [nodes[name]["RealMemory"] for name in ("r1n08", "gpu01")] == ["64000", "128000"]
    assert [nodes[name]["CPUs"] for name in ("r1n10", "r3n101", "kp1")] == ["8", "8", "32"]
    assert [nodes[name]["Weight"] for name in ("spare", "viz1")] == ["1", "50"]
    assert [nodes[name]["Gres"] for name in ("spare", "viz1")] == ["scratch:100", "gpu:2"]
    assert (nodes["spare"]["Features"], nodes["kp1"]["Features"]) == ("x86_64,ib,rack=3", "aarch64,arm64")
    assert result.site.hosts["viz1"].profile.settings.offline == "fan #2"
    assert [(line["NodeName"], line.get("File"), line.get("Cores")) for line in result.tables["gres"]] == [
        ("r3n[098-101],spare", None, None),
        ("gpu[01-02]", "/dev/nvidia0", "0-3"),
        ("gpu[01-02]", "/dev/nvidia[1-2]", "4-7"),
        ("viz1", "/dev/nvidia[0-1]", None),
    ]
    assert {name: len(members) for name, members in result.site.partitions.items()} == {
        "all": 15,
        "mpi": 13,
        "few": 3,
        "later": 0,
    }
    assert [partitions[name].get("MaxTime") for name in ("all", "mpi", "few")] == [
        "2-00:00:00",
        None,
        "00:12:00",
    ]
    assert (partitions["all"]["DefaultTime"], partitions["mpi"]["PriorityTier"]) == ("01:31:00", "10")
    assert result.tables["settings"]["MaxArraySize"] == "6000"
    assert result.report["carried"] == ["/etc/slurm/topology.conf"]
    assert result.dropped.keys() == {"MaxArraySize"}


@pytest.mark.parametrize("conf", real_sets(), ids=lambda conf: conf.parent.name)
def test_real_files_give_a_short_site_and_no_setting_vanishes(imported, conf):
    result = imported(conf)
    assert len(result.site.file.read_text().splitlines()) < 170
    text = re.sub("#.*", "", conf.read_text())
    listed = [each["key"] for each in result.report["settings"] if each["file"] == conf.name]
    assert listed == re.findall(r"(?<!\S)(\w+)\s*=", text)
    for each in (
        each for each in result.report["settings"] if (each["fate"], each["note"]) == ("passed", "slurm")
    ):
        settings = {key.lower(): value for key, value in cluster_settings(result.site).items()}
        assert {*each["value"].split(",")} <= {*settings[each["key"].lower()].split(",")}


def test_a_cluster_may_have_dynamic_nodes_only(imported):
    lines = "MaxNodeCount=9\nNodeSet=s Feature=f\nPartitionName=p Nodes=s\nPartitionName=q Nodes=ALL"
    result = imported(HEAD + lines, gres="AutoDetect=nvml")
    assert [line["Nodes"] for line in result.partitions.values()] == ["s", "ALL"]
    assert result.tables["node_sets"] == [{"NodeSet": "s", "Feature": "f"}]
    assert result.tables["gres"] == [{"AutoDetect": "nvml"}]


def test_cpus_win_over_procs(imported):
    result = imported(CASES / "cpus-and-procs")
    assert (result.nodes["fir1"]["CPUs"], [*result.dropped]) == ("32", ["Procs"])


def test_gpus_that_gres_conf_does_not_name_are_asked_for(imported, motley, tmp_path):
    result = imported(CASES / "gpu-files-guessed")
    assert result.tables["gres"] == [{"NodeName": "oak1", "Name": "gpu", "File": "/dev/nvidia3"}]
    assert result.nodes["oak2"]["Gres"] == "gpu:2"
    assert "Which device files are the GPUs of oak2?" in str(result.report["questions"])
    assert "the GPUs of oak2, so `apply` stops there" in str(motley("check", "--site", tmp_path / "site"))


def test_autodetect_is_kept_and_no_file_is_guessed(imported):
    lines = imported(CASES / "autodetect-guessed").tables["gres"]
    assert lines == [{"NodeName": name, "AutoDetect": "nvml"} for name in ("oak1", "oak2")]


@pytest.mark.parametrize("case", ["side-files", "topology-yaml"])
def test_side_files_reach_every_host_as_they_were(imported, motley, tmp_path, case):
    imported(CASES / case)
    assert motley("render", "--site", tmp_path / "site", "--out", tmp_path / "out")[0] == 0
    for file, host in itertools.product(sorted((CASES / case).iterdir()), ("boss", "fir1")):
        written = (tmp_path / "out" / host / "etc/slurm" / file.name).read_text()
        assert (written == file.read_text()) == (file.name != "slurm.conf")


def test_a_key_of_a_later_slurm_shows_the_release(imported, attempt):
    result = imported(CASES / "topology-yaml")
    assert (result.data["scheduler"]["version"], result.partitions["all"]["Topology"]) == ("25.05", "racks")
    shutil.rmtree(result.site.folder)
    assert "came with Slurm 25.05" in attempt(CASES / "topology-yaml", "--slurm-version", "24.11")[2]


def test_what_the_release_still_has_is_not_replaced(imported):
    conf = NODES + PARTITION + "SelectType=select/cons_res\nPrologSlurmctld=/a\nPrologSlurmctld=/b"
    old, new = imported(conf, "--os", "debian12").tables, imported(conf).tables
    assert [each["settings"]["SelectType"] for each in (old, new)] == ["select/cons_res", "select/cons_tres"]
    assert [[line["PrologSlurmctld"] for line in each["lines"]] for each in (old, new)] == [
        ["/b"],
        ["/a", "/b"],
    ]


def test_a_side_file_with_a_password_stays_out_of_the_site(imported, tmp_path):
    result = imported(NODES, acct_gather="EnergyIPMIPassword=hunter2", slurmdbd="StoragePass=hunter2")
    assert "acct_gather.conf may hold a password" in str(result.report["questions"])
    assert "does not have slurmdbd.conf" in str(result.report["questions"])
    assert "hunter2" not in str([file.read_text() for file in (tmp_path / "site").rglob("*.*")])


def test_epels_slurm_is_left_to_the_site(imported):
    scheduler = imported(NODES + PARTITION, "--os", "rocky9").data["scheduler"]
    assert (scheduler["install"], scheduler["version"]) == (False, "22.05")


def test_a_plugin_that_debian_does_not_build_shows_a_slurm_of_ones_own(imported):
    scheduler = imported(f"{NODES}\nAcctGatherInterconnectType=acct_gather_interconnect/ofed").data[
        "scheduler"
    ]
    assert scheduler["install"] is False


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("SchedulerParameters=bf_continue,\\\n  bf_max_job_user=50", "remove the space or indent"),
        ('NodeName=n3 State=DOWN Reason="ticket #4411"', "a # begins a comment"),
    ],
)
def test_a_typo_is_named(attempt, line, hint):
    status, out, err = attempt(NODES + line)
    assert (status, hint in out + err) == (2, True), out + err


def test_scripts_of_a_pattern_are_carried_over(imported, tmp_path):
    (tmp_path / "etc/epilog.d").mkdir(parents=True)
    (tmp_path / "etc/epilog.d/10-clean").write_text("#!/bin/sh\n")
    assert imported(NODES + "Epilog=/etc/slurm/epilog.d/*").report["carried"] == [
        "/etc/slurm/epilog.d/10-clean"
    ]


def test_a_dotted_name_stays(imported):
    assert imported(CASES / "dotted-cluster-name").tables["settings"]["ClusterName"] == "pine-2.5"


@pytest.mark.parametrize(
    "line", ["localhost", "a NodeAddr=127.0.0.1", "a NodeHostname=head", "head.example.org"]
)
def test_a_node_without_a_machine_of_its_own_is_never_connected_to(imported, motley, tmp_path, line):
    site = imported(f"{HEAD}NodeName={line}").site
    assert [host.profile.group.managed for host in site.with_role("compute")] == [False]
    assert motley("render", "--site", site.folder, "--out", tmp_path / "out")[0] == 0


def test_a_node_with_its_domain_runs_under_that_name(imported, motley, tmp_path):
    imported(f"{HEAD}NodeName=n1.example.org")
    assert motley("render", "--site", tmp_path / "site", "--out", tmp_path / "out")[0] == 0
    assert (
        "-N n1.example.org "
        in (tmp_path / "out/n1.example.org/etc/systemd/system/slurmd.service").read_text()
    )


def test_a_tree_that_motley_would_not_change_becomes_switches(imported):
    tree = "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\nSwitchName=top Switches=a,b"
    result = imported(NODES + "TopologyPlugin=topology/tree", topology=tree)
    assert (result.tables["topology"][-1], result.report["carried"]) == (
        {"SwitchName": "top", "Switches": "a,b"},
        [],
    )


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("", (1, 1, 1, 1)),
        ("CPUs=8", (8, 8, 1, 1)),
        ("CPUs=8 ThreadsPerCore=2", (8, 4, 1, 2)),
        ("CPUs=2 Sockets=2 CoresPerSocket=4", (2, 2, 4, 1)),
        ("CPUs=7 Sockets=2 CoresPerSocket=4", (8, 2, 4, 1)),
        ("Boards=2 CoresPerSocket=3", (6, 2, 3, 1)),
    ],
)
def test_layout_is_completed_as_slurm_does(imported, stated, expected):
    result = imported(f"{HEAD}NodeName=n1 {stated}")
    counts = ("CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore")
    assert tuple(int(result.nodes["n1"][key]) for key in counts) == expected
    assert ("CPUs" in result.dropped) == ("CPUs=7" in stated)


def test_a_range_may_outgrow_its_padding(imported):
    assert imported(f"{HEAD}NodeName=m[08-100]").nodes.keys() == {f"m{at:02}" for at in range(8, 101)}


def test_jobs_keep_slurms_defaults_where_the_file_sets_nothing(imported):
    result = imported(
        NODES + "TaskPlugin=task/cgroup\nPartitionName=main Nodes=ALL MaxTime=7-0",
        cgroup="ConstrainCores=yes",
    )
    settings = result.tables["settings"]
    assert not settings.keys() & {
        "SelectTypeParameters",
        "MpiDefault",
        "SlurmdSpoolDir",
        "HealthCheckProgram",
        "SchedulerParameters",
        "SlurmdLogFile",
    }
    assert not result.partitions["main"].keys() & {"DefMemPerCPU", "Default"}
    assert [result.tables["cgroup"][key] for key in ("ConstrainCores", "ConstrainRAMSpace")] == ["yes", "no"]
    assert not result.site.is_configless
    assert result.report["added"].keys() >= {"Prolog", "SlurmUser"}


def test_old_settings_get_their_successors(imported):
    result = imported(
        NODES + "FastSchedule=2\nSlurmdParameters=l3cache_as_socket\nCacheGroups=0\nFrobnicate=1"
    )
    assert result.tables["settings"]["SlurmdParameters"] == "l3cache_as_socket,config_overrides"
    assert result.dropped.keys() == {"CacheGroups", "Frobnicate"}
    assert (
        imported(NODES + "Frobnicate=1", "--slurm-version", "26.11").tables["settings"]["Frobnicate"] == "1"
    )


def test_controllers_keep_their_order_and_may_be_nodes(imported):
    result = imported("SlurmctldHost=z.example.org\nSlurmctldHost=n2\nSlurmctldHost=a\nNodeName=n[1-2]")
    assert [host.name for host in result.site.controllers] == ["z", "n2", "a"]
    assert result.tables["controllers"] == ["z(z.example.org)", "n2", "a"]
    assert [line.get("NodeAddr") for line in result.nodes.values()] == [None, None]


def test_nodes_that_differ_a_little_share_a_group(imported):
    lines = (
        f"NodeName=n{at} CPUs=4 RealMemory={999 if at == 7 else 1000} Features=a\n" for at in range(1, 200)
    )
    data = imported(HEAD + "".join(lines)).data
    assert (len(data["groups"]), data["overrides"]) == (2, {"n7": {"real_memory": 999}})


@pytest.mark.parametrize(
    ("gres", "lines", "is_monitored"),
    [
        ("gpu:a:2", "AutoDetect=nvml", False),
        ("gpu:a:2", "AutoDetect=nvml\nName=gpu Type=a File=/dev/nvidia[0-1]", True),
        ("gpu:2", "Name=gpu File=/dev/nvidia0", False),
        ("gpu:2", "Name=gpu Type=a File=/dev/nvidia0,/dev/nvidia3", True),
        ("gpu:a:1,shard:8", "Name=gpu Type=a File=/dev/nvidia0\nName=shard Count=8", True),
        ("gpu:a:1", "Name=gpu Type=a File=/dev/nvidia0 Links=-1", False),
        ("gpu:mi250:2", "AutoDetect=rsmi", False),
        ("gpu:3g.40gb:2", "AutoDetect=nvml", False),
    ],
)
def test_gres_stays_the_same_whether_or_not_motley_can_monitor_it(imported, gres, lines, is_monitored):
    result = imported(GPUS.format(gres), gres=lines)
    assert result.nodes["n1"]["Gres"] == gres
    assert bool(result.site.hosts["n1"].profile.settings.gpus) == is_monitored
    if not is_monitored:
        assert result.tables["gres"] == [{"NodeName": "n1", **dict(re.findall(r"(\w+)=(\S+)", lines))}]


def test_prologs_are_called_where_they_are_in_slurms_order(imported, tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.run").write_text(f"#!/bin/sh\necho {name}\n[ {name} = b ]")
        (tmp_path / f"{name}.run").chmod(0o755)
    site = imported(f"{NODES}Prolog={tmp_path}/*.run\nEpilog=/x;reboot").site
    done = subprocess.run(
        ["sh", site.path(site.description.scheduler.prologs[0])], capture_output=True, text=True
    )
    assert (done.stdout.split(), done.returncode, site.description.scheduler.epilogs) == (["b", "a"], 1, ())


def test_passwords_reach_no_file_and_no_output(imported, tmp_path):
    result = imported(NODES + "JobCompPass=hunter2\nJobCompLoc=http://me:hunter2@db/x")
    assert result.dropped.keys() == {"JobCompPass", "JobCompLoc"}
    assert "hunter2" not in str(
        [result.report, *(file.read_text() for file in (tmp_path / "site").iterdir())]
    )


def test_a_file_saved_on_windows_gives_the_same_site(imported):
    text = NODES + "PartitionName=p \\ \n  Nodes=n1  # café\n"
    assert (
        imported(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1")).data == imported(text).data
    )


@pytest.mark.parametrize(
    ("conf", "beside", "expected"),
    [
        (NODES + "PartitionName=p Nodes=n[1-3]", {}, "slurm.conf:4: Nodes: no NodeName line has n3"),
        (NODES + "NodeName=n2", {}, "slurm.conf:4: NodeName: n2 is also on line 3"),
        (NODES + "PartitionName=p\nPartitionName=p", {}, "slurm.conf:5: PartitionName: p is there twice"),
        (NODES + "NodeName=m[1-3] NodeAddr=192.0.2.[1-2]", {}, ":4: NodeAddr: 2 values for 3 nodes"),
        (
            NODES + "NodeName=m RealMemroy=1",
            {},
            ':4: RealMemroy: Slurm has no such key; did you mean "RealMemory"',
        ),
        (NODES + "NodeName=m RealMemory=64G", {}, ':4: RealMemory: "64G" is not a whole number'),
        (NODES + "NodeName=m[1-999999999]", {}, ":4: NodeName: more than 100,000 hosts"),
        (NODES + 'NodeName=m Reason="open', {}, ':4: cannot read the value of "Reason"'),
        (NODES + "NodeName=m \\\nNodeName=k", {}, ":4: NodeName: stands twice"),
        (NODES + "PartitionName=p MaxTime=soon", {}, ':4: MaxTime: "soon" is not a time'),
        (NODES + "include gone.conf", {}, ':4: Include: no file "gone.conf"'),
        (
            NODES + "include a.conf",
            {"a": "include a.conf"},
            "a.conf:1: Include: the files include one another",
        ),
        ("NodeName=n1", {}, "names a controller"),
        ("SlurmctldHost=héad\nNodeName=n1", {}, ':1: SlurmctldHost: "héad" is not a host'),
        (NODES.encode("utf-16"), {}, "not UTF-8"),
        (HEAD, {}, "there is no NodeName line, and no MaxNodeCount"),
        (
            NODES + "PrologFlags=Contian",
            {},
            ':4: PrologFlags: Slurm has no "Contian" here; did you mean "Contain"',
        ),
        (NODES + "TopologyPlugin=topology/block", {}, "does not start without its topology.conf"),
        (
            GPUS.format("gpu:2"),
            {"gres": "Name=gpu Count=3 File=/dev/g[0-1]"},
            "gres.conf:1: Count: File names 2",
        ),
        (
            NODES + "TopologyPlugin=topology/tree",
            {"topology": "SwitchName=a Switches=b"},
            "topology.conf:1: Switches: no SwitchName line has b",
        ),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "",
)
def test_inconsistent_file_gets_its_line_and_cause_and_nothing_is_written(
    attempt, tmp_path, conf, beside, expected
):
    status, _, errors = attempt(conf, **beside)
    assert (status, (tmp_path / "site").exists()) == (2, False)
    assert expected in errors


def test_a_site_is_never_overwritten(attempt, tmp_path):
    assert attempt(NODES)[0] == 0
    (tmp_path / "site/cluster.yml").write_text("mine")
    assert (attempt(NODES)[0], (tmp_path / "site/cluster.yml").read_text()) == (2, "mine")


def test_features_with_one_name_and_two_values_both_stay(imported):
    line = imported(HEAD + "NodeName=n1 Features=rack=3,rack=4\n").nodes["n1"]
    assert {"rack=3", "rack=4"} <= {*line["Features"].split(",")}


def test_down_nodes_are_offline_with_their_reason(imported):
    hosts = imported(NODES + 'DownNodes=n2 State=DOWN Reason="bad fan"\n').site.hosts
    assert [hosts[name].profile.settings.offline or "" for name in ("n1", "n2")] == ["", "bad fan"]


def test_topology_of_another_plugin_stays_as_its_file(imported, motley, tmp_path):
    blocks = "BlockName=b1 Nodes=n[1-2]\nBlockSizes=2\n"
    imported(NODES + "TopologyPlugin=topology/block\n", topology=blocks)
    assert motley("render", "--site", tmp_path / "site", "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/head/etc/slurm/topology.conf").read_text() == blocks
    assert "TopologyPlugin=topology/block" in (tmp_path / "out/head/etc/slurm/slurm.conf").read_text()
