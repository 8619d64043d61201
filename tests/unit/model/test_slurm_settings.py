"""What `check` says of Slurm's own keys, values and packages. tests/slurm holds it to a real slurmctld."""

import pytest
import yaml

from ansible_collections.motley.hpc.plugins.module_utils.jobs.offer import Node, Offer, wanted_offer
from ansible_collections.motley.hpc.plugins.modules import preflight
from motley.applying.lint import linted
from motley.derive.inventory import inventory
from motley.derive.slurm import slurm_tables
from motley.derive.tables import SITE_TABLES
from motley.discovery.machine import read_machine
from motley.engine.evaluate import Evaluator
from motley.lab.cluster import keys_for
from motley.model.errors import InvalidSite
from motley.model.load import load_site
from samples import CHECKOUT
from sites import load, tiny_with

OWN = "scheduler: {{install: false, version: '{}'}}"
SOURCE = "scheduler: {{version: 25.11, source: 'https://example.org/slurm-25.11.{}.tar.bz2', sha256: {}}}"
SWITCHES = "networks: {ib: {kind: infiniband, subnet: 10.9.0.0/24, switches: {a: {hosts: 'node[1-3]'}}}}"


def reported(folder, changes):
    try:
        return "\n".join(map(str, linted(load(folder, tiny_with(changes))).warnings))
    except InvalidSite as invalid:
        return f"refused: {invalid}"


def tables(folder, changes):
    return slurm_tables(linted(load(folder, tiny_with(changes))))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            "slurm: {SelectType: select/cons_res}",
            'cons_res is gone from Slurm 24.11; did you mean "cons_tres"',
        ),
        ("slurm: {SelectType: select/const_res}", 'comes with no plugin "const_res"'),
        ("slurm: {NamespaceType: namespace/tmpfs}", "came with Slurm 25.11, and the site has 24.11"),
        ("slurm: {AcctGatherInterconnectType: ofed}", "has no working acct_gather_interconnect/ofed"),
        ("slurm: {DefMemPerCPU: 3000, MaxMemPerCPU: 2000}", "give 2000 or less"),
        (SOURCE.format(8, "a" * 64).replace("25.11,", "25.05,"), "it is Slurm 25.11, and `version` is 25.05"),
        ("hardware: {box: {gpus: [{type: v100, mig: 1g.5gb}]}}", "v100 has no MIG"),
        ("slurm: {FastSchedule: 1}", "is gone from Slurm 24.11"),
        ("slurm: {Frobnicate: 1}", "Slurm 24.11 does not start"),
        ("slurm: {DefMemPerCPU: 4G}", "memory in MiB"),
        ("slurm: {KillWait: 70000}", "give 65535 or less"),
        ("slurm: {TaskPluginParam: Sched}", "Sched is gone"),
        ("slurm: {UsePAM: maybe}", "neither YES nor NO"),
        ("slurm: {PreemptMode: REQUEUE}", "need each other"),
        ("slurm: {AccountingStorageTRES: gres/gpu}", "only with slurmdbd"),
        ("slurm: {PriorityFlags: NO_FAIR_TREE}", "crashes slurmctld"),
        ("slurm: {AuthAltTypes: auth/jwt}", "without a key for tokens"),
        ("slurm: {PluginDir: /usr/lib/slurm}", "leaves out the plugins"),
        ("slurm: {DefMemPerNode: 200000}", "give 186778 or less"),
        ("partitions: {main: {slurm: {TRESBillingWeights: GRES/gpu=1}}}", "not in AccountingStorageTRES"),
        ("groups: {nodes: {slurm: {NodeAddr: 'ib[1-2]'}}}", "2 values for 3 nodes"),
        ("{scheduler: {user: root}, access: {tokens: true}}", "needs a slurmctld that runs as slurm"),
        ("node_sets: {node1: {feature: x}}", "take this for a node's name"),
        ("os: rocky9", "a user can take over any file (CVE-2023-41914)"),
        (
            "{os: alma9, scheduler: {version: 22.05}, repositories: {extra: {x: {url: 'file:/x'}}}}",
            "CVE-2023-41914",
        ),
    ],
)
def test_refused(tmp_path, changes, said):
    assert (found := reported(tmp_path, changes)).startswith("refused: ")
    assert said in found


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (f"{{{OWN.format('26.05')}, slurm: {{NamespaceType: namespace/tmpfs, TLSType: tls/none}}}}", ""),
        (f"{{{OWN.format('26.05')}, slurm: {{MetricsType: metrics/openmetrics}}}}", ""),
        (f"{{{OWN.format('22.05')}, slurm: {{SelectType: select/cons_res}}}}", ""),
        (f"{{{OWN.format('26.05')}, slurm: {{PowerPlugin: power/none}}}}", "24.05 has retired it"),
        (f"{{{OWN.format('24.11')}, slurm: {{JobSubmitPlugins: mine}}}}", 'no plugin "mine"'),
        (OWN.format("27.05"), "knows Slurm's keys up to 26.05"),
        ("os: ubuntu24.04", "CVE-2026-65108), so `apply` does not install it"),
        ("slurm: {DefMemPerCPU: 3000, MaxMemPerNode: 32000}", "give 1000 or less"),
        ("slurm: {DefMemPerCPU: 300, DefMemPerNode: 2000}", "Slurm ignores it beside DefMemPerNode"),
        ("groups: {nodes: {slurm: {MemSpecLimit: 900000}}}", "not below RealMemory"),
        ("os: debian12", "has had no fix since July 2025"),
        (
            SOURCE.format(7, "a" * 64),
            "use 25.05.9, 25.11.8",
        ),
        (
            SOURCE.format(8, "a" * 64),
            "",
        ),
        ("{slurm: {DefMemPerCPU: 6000}, hardware: {box: {real_memory: 100000}}}", "give 3125 or less"),
    ],
)
def test_taken(tmp_path, changes, said):
    assert not (found := reported(tmp_path, changes)).startswith("refused")
    assert said in found if said else not found


@pytest.mark.parametrize(
    ("limit", "default"), [("MaxMemPerCPU: 2000", "2000"), ("MaxMemPerNode: 3200", "100")]
)
def test_default_memory_stays_under_the_sites_limit(tmp_path, limit, default):
    assert tables(tmp_path, f"slurm: {{{limit}}}")["partitions"][0]["DefMemPerCPU"] == default


@pytest.mark.parametrize("gres", ["gpu:h100:8(S:0-1)", "gpu:8(S:0-1)", "gpu:H100:8"])
def test_gpus_that_are_stated_both_ways_count_once(tmp_path, gres):
    gpus = "hardware: {box: {gpus: [{type: h100, count: 8}]}}"
    found = tables(tmp_path, f"{{{gpus}, groups: {{nodes: {{slurm: {{Gres: '{gres}'}}}}}}}}")
    assert found["nodes"][0]["Gres"] == gres


def test_a_short_name_of_an_auth_plugin_is_written_in_full(tmp_path):
    found = tables(tmp_path, "{os: debian12, slurm: {AuthAltTypes: munge}}")
    assert found["settings"]["AuthAltTypes"] == "auth/munge"


def test_a_stated_tree_plugin_gets_the_declared_switches(tmp_path):
    found = tables(tmp_path, f"{{slurm: {{TopologyPlugin: topology/tree}}, {SWITCHES}}}")
    assert (found["topology"], found["keeps_topology"]) == ([{"SwitchName": "a", "Nodes": "node[1-3]"}], True)


def test_the_sites_other_spelling_replaces_motleys(tmp_path):
    found = tables(
        tmp_path,
        """
        groups: {nodes: {gpus: {type: a100, count: 2}, slurm: {Procs: 16, Gres: "gpu:a100:1"}}}
        partitions: {main: {tier: 5, exclusive: true, slurm: {Priority: 2, Shared: FORCE}}}
        """,
    )
    assert [found["nodes"][0].get(key) for key in ("CPUs", "Procs", "Gres")] == ["16", None, "gpu:a100:1"]
    assert not found["partitions"][0].keys() & {"PriorityTier", "OverSubscribe"}


def test_a_partition_that_says_false_is_not_the_default(tmp_path):
    found = tables(tmp_path, "partitions: {main: {default: false}, other: {}}")["partitions"]
    assert [line.get("Default") for line in found] == [None, "YES"]


def test_each_node_gets_its_own_address_and_port(tmp_path):
    changes = (
        "{groups: {nodes: {slurm: {NodeAddr: 'ib[7-9]'}}}, overrides: {node2: {weight: 5, slurm: {Port: 7}}}}"
    )
    found = [
        [line.get(key) for key in ("NodeName", "NodeAddr", "Port")]
        for line in tables(tmp_path, changes)["nodes"]
    ]
    assert found == [["node[1,3]", "ib[7,9]", None], ["node2", "ib8", "7"]]


def test_what_slurm_reads_is_there_before_it_starts(tmp_path):
    changes = """
    slurm: {MailProg: /opt/mail, JobCompType: jobcomp/filetxt, AcctGatherEnergyType: acct_gather_energy/ipmi}
    files:
      - {path: /opt/mail, content: x}
      - {path: /etc/slurm/mpi.conf, content: x}
      - {path: /etc/motd, content: x}
    """
    states = {
        each.name: each for each in Evaluator(linted(load(tmp_path, tiny_with(changes)))).states("head1")
    }
    paths = {name: {file.path: file for file in each.files} for name, each in states.items()}
    assert ({"/opt/mail", "/etc/slurm/mpi.conf"} <= {*paths["slurm"]}, [*paths["extras"]]) == (
        True,
        ["/etc/motd"],
    )
    assert "slurm-wlm-ipmi-plugins" in states["slurm"].declared.packages
    assert "/etc/slurm/mpi.conf" in states["slurmctld"].declared.services[0].reload_on
    logs = states["slurmctld"].content(paths["slurmctld"]["/etc/tmpfiles.d/motley-slurmctld.conf"])
    assert b'f "/var/log/slurm_jobcomp.log" - slurm slurm' in logs


@pytest.mark.parametrize(("limit", "members"), [("9", {"node1", "late"}), ("", {"node1"})])
def test_a_dynamic_node_is_not_taken_for_a_removed_one(tmp_path, limit, members):
    changes = f"""
    slurm: {{MaxNodeCount: '{limit}'}}
    node_sets: {{s: {{feature: burst, hosts: node1}}}}
    partitions: {{burst: {{node_sets: s}}}}
    """
    late = Node("late", (1, 1, 1), 1, 1, 0, frozenset({"burst"}), {}, is_dynamic=True)
    now = Offer({"late": late}, {}, {}, False, frozenset(), {})
    after = wanted_offer(SITE_TABLES["kept"](load(tmp_path, tiny_with(changes))), now)
    assert (after.partitions["burst"].nodes, "late" in after.nodes) == (members, bool(limit))


@pytest.mark.parametrize(
    ("offered", "is_refused"),
    [
        ([], True),
        (["23.11.4-1.2ubuntu5+esm1", "23.11.4-1.2ubuntu5"], True),
        (["23.11.4-1.2ubuntu5+esm2"], False),
    ],
)
def test_ubuntus_slurm_is_installed_only_once_it_has_had_an_update(
    tmp_path, monkeypatch, offered, is_refused
):
    flaw = inventory(load(tmp_path, tiny_with("os: ubuntu24.04"))).hosts["node1"]["motley_host"]["slurm_flaw"]
    monkeypatch.setattr(preflight, "offered_versions", lambda name: offered)
    assert ("CVE-2026-65108" in "".join(preflight.flaw_problems(flaw))) == is_refused


@pytest.mark.parametrize("system", ["rocky9", "alma9", "ubuntu24.04"])
def test_the_lab_may_run_any_systems_own_slurm(tmp_path, system):
    plain = load_site(CHECKOUT / "inventories/plain/cluster.yml")
    site = linted(
        load(tmp_path, yaml.safe_dump(yaml.safe_load(plain.file.read_text()) | keys_for(plain, system)))
    )
    assert inventory(site).hosts["cpu1"]["motley_host"].get("slurm_flaw", {}) == {}
    assert "CVE" in reported(tmp_path, f"os: {system}")


EPYC = """\
Architecture: x86_64
CPU(s): 32
Thread(s) per core: 1
Core(s) per socket: 16
Socket(s): 2
L3 cache: 256 MiB (16 instances)
NUMA node(s): 5
NUMA node0 CPU(s): 0-7
NUMA node1 CPU(s): 8-15
NUMA node2 CPU(s): 16-23
NUMA node3 CPU(s): 24-31
NUMA node4 CPU(s):
"""


@pytest.mark.parametrize(
    ("parameters", "layout"),
    [("", (2, 16)), ("numa_node_as_socket", (4, 8)), ("x,L3cache_as_socket", (16, 2))],
)
def test_discover_counts_sockets_as_slurmd_will(tmp_path, motley, parameters, layout):
    said = "CPUs=32 Boards=1 SocketsPerBoard=2 CoresPerSocket=16 ThreadsPerCore=1"
    cpu = read_machine({"lscpu": EPYC, "slurmd": said}, parameters)[0].cpu
    assert (cpu.sockets, cpu.cores) == layout
    load(tmp_path, text := tiny_with(f"slurm: {{SlurmdParameters: '{parameters}'}}"))
    (tmp_path / "lscpu.txt").write_text(EPYC)
    motley("discover", "--site", tmp_path, "--hosts", "node1", "--lscpu", tmp_path / "lscpu.txt")
    assert [(kind.cpu.sockets, kind.cpu.cores) for kind in load(tmp_path, text).node_types.values()] == [
        layout
    ]
