import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motley.checks.plugin import types_by_system
from motley.derive import names, shares, users
from motley.derive.changes import slurm_changes
from motley.derive.inventory import inventory
from motley.derive.nodes import real_memory
from motley.derive.roles import ansible_roles
from motley.derive.slurm import conf_servers, slurm_tables
from motley.model.hostlist import Hostlist
from sites import TINY, diagnostics, load, tiny_with


def nodes_of(site):
    return {line["NodeName"]: line for line in slurm_tables(site)["nodes"]}


def test_campus_nodes(campus):
    nodes = nodes_of(campus)
    assert list(nodes) == ["cas[001-198]", "cas[199-200]", "gpu[01-08]", "kp[001-100]"]
    assert nodes["gpu[01-08]"] == {
        "NodeName": "gpu[01-08]",
        "NodeAddr": "10.1.2.[1-8]",
        "CPUs": "128",
        "Sockets": "2",
        "CoresPerSocket": "32",
        "ThreadsPerCore": "2",
        "RealMemory": "996148",
        "Gres": "gpu:a100:4",
        "Features": "x86_64,a100box,infiniband,a100",
        "Weight": "401025",
    }
    assert nodes["cas[199-200]"]["Features"] == "x86_64,xeon6248,omnipath,avx512,bigmem"
    plain, big, gpu = (int(nodes[name]["Weight"]) for name in list(nodes)[:3])
    assert plain < big < gpu


def test_campus_partitions_and_addresses(campus):
    partitions = {line["PartitionName"]: line for line in slurm_tables(campus)["partitions"]}
    assert partitions["debug"] == {
        "PartitionName": "debug",
        "Nodes": "cas[001-002],kp001",
        "MaxTime": "00:30:00",
        "DefMemPerCPU": "1459",
        "PriorityTier": "10",
    }
    assert (partitions["cpu"]["Default"], partitions["arm"]["OverSubscribe"]) == ("YES", "EXCLUSIVE")
    assert {"10.1.3.17 kp017", "10.3.3.17 kp017-ib", "10.2.0.103 oss1-opa"} <= {
        *names.hosts_table(campus).split("\n")
    }


@given(st.lists(st.integers(1, 254), min_size=2, max_size=12, unique=True), st.randoms())
def test_each_node_keeps_its_address_when_lines_are_folded(tmp_path_factory, numbers, random):
    shuffled = random.sample(numbers, len(numbers))
    addresses = {
        f"n{name}": f"10.1.{number % 2}.{number}" for name, number in zip(numbers, shuffled, strict=True)
    }
    group = {"hosts": list(addresses), "interfaces": {"lan": {"ip": addresses}}}
    text = tiny_with(json.dumps({"networks": {"lan": {"subnet": "10.1.0.0/16"}}, "groups": {"nodes": group}}))
    (line,) = slurm_tables(load(tmp_path_factory.getbasetemp() / "folded", text))["nodes"]
    assert (
        dict(zip(Hostlist.parse(line["NodeName"]), Hostlist.parse(line["NodeAddr"]), strict=True))
        == addresses
    )


def test_real_memory_leaves_headroom():
    assert [real_memory(size) for size in (131_072, 4096, 512)] == [124_519, 3584, 256]


def test_fifteen_lines_with_dns_names_are_enough(tmp_path):
    assert len(TINY.splitlines()) == 15
    site = load(tmp_path)
    assert "NodeAddr" not in nodes_of(site)["node[1-3]"]
    assert slurm_tables(site)["controllers"] == ["head1"]
    assert inventory(site).hosts["node1"]["ansible_host"] == "node1"


def test_everything_derived_can_be_stated(tmp_path):
    changes = """
    groups: {nodes: {slurm: {TmpDisk: 5, Features: extra}}}
    overrides:
      node1: {cpus: 16, real_memory: 1000, weight: 0, reserved_cores: 2, slurm: {tmpdisk: 9}}
      node[1-2]:
        gpus:
          - {type: a100, count: 2, files: "/dev/nvidia[3,1]", cores: 0-7}
          - {type: t4}
    slurm:
      {slurmctldparameters: idle_on_node_suspend, MpiDefault: none, DefMemPerCPU: 1, SlurmctldPort: 7000-7003}
    """
    site = load(tmp_path, tiny_with(changes))
    tables, node = slurm_tables(site), nodes_of(site)["node1"]
    stated = [node[key] for key in ("CPUs", "RealMemory", "Weight", "CoreSpecCount", "tmpdisk")]
    assert stated == ["16", "1000", "0", "2", "9"]
    assert (node["Gres"], node["Features"]) == ("gpu:a100:2,gpu:t4:1", "x86_64,box,a100,t4,extra")
    assert tables["gres"][:3] == [
        {"NodeName": "node1", "Name": "gpu", "Type": "a100", "File": "/dev/nvidia1", "Cores": "0-7"},
        {"NodeName": "node1", "Name": "gpu", "Type": "t4", "File": "/dev/nvidia2"},
        {"NodeName": "node1", "Name": "gpu", "Type": "a100", "File": "/dev/nvidia3", "Cores": "0-7"},
    ]
    assert tables["settings"]["SlurmctldParameters"] == "enable_configless,idle_on_node_suspend"
    assert tables["settings"]["MpiDefault"] == "none"
    assert "DefMemPerCPU" not in tables["partitions"][0]
    assert conf_servers(site) == ["head1:7000"]


@pytest.mark.parametrize(
    ("changes", "is_configless"),
    [
        ("os: debian13", True),
        ("os: debian12", False),
        ("{os: debian12, scheduler: {install: false, version: 25.05}}", True),
        ("scheduler: {configless: false}", False),
    ],
)
def test_configless_follows_the_version(tmp_path, changes, is_configless):
    site = load(tmp_path, tiny_with(changes))
    assert ("SlurmctldParameters" in slurm_tables(site)["settings"]) == is_configless
    assert inventory(site).hosts["node1"]["motley_host"]["holds_slurm_conf"] != is_configless


def test_site_can_name_the_networks_for_slurm_and_ssh(tmp_path):
    changes = """
    networks: {lan: {subnet: 10.1.0.0/24}, ib: {kind: InfiniBand, subnet: 10.2.0.0/24}}
    network: ib
    ssh: {network: lan}
    names: {domain: example.org}
    groups: {nodes: {interfaces: {lan: {base: 10.1.0.0}, ib: {base: 10.2.0.0}}}}
    """
    site = load(tmp_path, tiny_with(changes))
    assert nodes_of(site)["node[1-3]"]["NodeAddr"] == "10.2.0.[1-3]"
    assert slurm_tables(site)["controllers"] == ["head1(head1.example.org)"]
    assert [inventory(site).hosts[name]["ansible_host"] for name in ("node1", "head1")] == [
        "10.1.0.1",
        "head1.example.org",
    ]
    assert "10.2.0.1 node1.example.org node1" in names.hosts_table(site)


def test_served_share_is_mounted_by_clients_and_homes_are_made_on_the_server(tmp_path):
    changes = (
        "{shares: {home: {path: /home, server: head1, export: /srv/home}}, users: {local: {a: {uid: 9}}}}"
    )
    site = load(tmp_path, tiny_with(changes))
    head, node = site.hosts["head1"], site.hosts["node1"]
    assert [
        (each["source"], each["type"]) for host in (head, node) for each in shares.mounts(site, host)
    ] == [
        ("/srv/home", "none"),
        ("head1:/srv/home", "nfs"),
    ]
    assert shares.exports(site, head)[0]["clients"] == ["node1", "node2", "node3"]
    assert [users.local_users(site, host)[0]["make_home_at"] for host in (head, node)] == [
        "/srv/home/a",
        "",
    ]


def test_subsystems_can_be_left_to_the_site(tmp_path):
    left = "{names: {managed: false}, time: {managed: false}, monitoring: {job_usage: false}}"
    site = load(tmp_path, tiny_with(left))
    wanted = [role for role, is_wanted in ansible_roles(site, site.hosts["node1"]).items() if is_wanted]
    assert wanted == ["cluster_ssh", "munge", "agent", "task_prolog", "slurm", "slurmd"]


def test_variables_do_not_grow_with_the_cluster(tmp_path):
    def size(count):
        derived = inventory(load(tmp_path, TINY.replace("[1-3]", f"[1-{count}]")))
        return len(json.dumps([derived.variables, derived.hosts["head1"], derived.hosts["node1"]]))

    assert size(3) == size(3000)


def test_last_layers_file_wins_even_if_it_repeats_the_first(tmp_path):
    one, other = (f"files: [{{path: /etc/motd, content: {text}}}]" for text in "AB")
    site = load(
        tmp_path, tiny_with(f"{one}\ngroups: {{nodes: {{{other}}}}}\noverrides: {{node1: {{{one}}}}}")
    )
    found = [
        [file.content for file in site.hosts[name].profile.settings.files] for name in ("node1", "node2")
    ]
    assert found == [["A"], ["B"]]


def test_host_with_only_the_database_knows_the_users(tmp_path):
    site = load(
        tmp_path,
        tiny_with("{groups: {db: {hosts: db1, roles: [database]}}, users: {local: {a: {uid: 2001}}}}"),
    )
    assert ansible_roles(site, site.hosts["db1"])["users"]


def test_portals_uid_is_not_given_to_a_user(tmp_path):
    changes = "{groups: {head: {roles: [controller, login, portal]}}, users: {local: {a: {uid: 64033}}}}"
    (diagnostic,) = diagnostics(tmp_path, tiny_with(changes))
    assert "motley-portal" in str(diagnostic)


def test_apostrophe_removes_no_node_from_a_plan():
    nodes = slurm_changes("NodeName=n1 CPUs=2", "NodeName=n1 CPUs=2 Reason=Bob's")["nodes"]
    assert (bool(nodes["removed"]), bool(nodes["changed"])) == (False, True)


def test_verify_runs_jobs_on_each_system_of_like_nodes(tmp_path):
    site = load(
        tmp_path, tiny_with("{scheduler: {install: false, version: 24.11}, overrides: {node2: {os: rocky9}}}")
    )
    assert [kind.names for kind in types_by_system(site)] == [["node1", "node3"], ["node2"]]
