"""Which queued jobs a site can run. The lab's random edits hold the same rules to the real Slurm."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.jobs import queue
from ansible_collections.motley.hpc.plugins.module_utils.jobs.fit import could_get, misfit
from ansible_collections.motley.hpc.plugins.module_utils.jobs.folders import users_of
from ansible_collections.motley.hpc.plugins.module_utils.jobs.offer import wanted_offer
from ansible_collections.motley.hpc.plugins.module_utils.policy import difference
from ansible_collections.motley.hpc.plugins.module_utils.policy.following import Followed
from ansible_collections.motley.hpc.plugins.module_utils.policy.plan import NEW_DATABASE, PolicyPlan
from edits import drawn_keys
from motley.derive.tables import SITE_TABLES
from motley.model.hostlist import Hostlist
from sites import load, tiny_with

SITE = tiny_with("""
groups: {head: {roles: [controller, login, database]}}
overrides: {node3: {gpus: {type: a100, count: 2}, features: [fat]}}
policy:
  accounts: {sci: {qos: [normal, low]}, chem: {parent: sci, users: alice}}
  qos: {low: {}}
  licences: {ansys: 4}
""")
PLAIN = queue.Job(
    *(["1"], "PD", False, ["main"], "", "", "", "alice", 2001, "chem", "normal", "", {}, ""),
    *(120, 1, math.inf, 1, 1, 100, 0, 0, {}, {}, {"cpu": 1, "node": 1}),
)


def reason(folder, text, job):
    kept = json.loads(json.dumps(SITE_TABLES["kept"](load(folder, text))))
    changes = difference.differences(kept["policy"]["database"], NEW_DATABASE, {}, set())
    offer = replace(
        wanted_offer(kept), policy=PolicyPlan(Followed({}), NEW_DATABASE, changes, {}, {}, []).planned
    )
    return misfit(job, offer, lambda text: {*Hostlist.parse(text)})


@pytest.mark.parametrize(
    ("asks", "change", "expected"),
    [
        ({}, "partitions: {main: {max_time: 1h}}", "max_time of the partition main"),
        ({"minutes": 0}, "partitions: {main: {max_time: 1h}}", ""),
        ({"partitions": ["main", "b"]}, "partitions: {main: {max_time: 1h}, b: {hosts: node1}}", ""),
        ({}, "partitions: {main: {slurm: {AllowAccounts: sci}}}", ""),
        ({}, "partitions: {main: {slurm: {DenyAccounts: sci}}}", "DenyAccounts of the partition main"),
        ({"least_nodes": 3}, "partitions: {main: {exclude: node1}}", "the nodes of the partition main"),
        ({"licences": {"ansys": 3}}, "policy: {licences: {ansys: 2}}", "the count of the licence ansys"),
        ({"constraint": "fat"}, "overrides: {node3: {features: []}}", "features (fat) of the partition main"),
        ({"constraint": "x86_64&(fat|box)"}, "overrides: {node3: {features: []}}", ""),
        ({"constraint": "[fat*1&box*1]"}, "overrides: {node3: {features: []}}", "the features (["),
        ({"gres_per_node": {("gpu", "a100"): 1}}, "overrides: {node3: {gpus: {type: h100}}}", "the GPUs of"),
        ({"gres_per_node": {("gpu", ""): 2}}, "overrides: {node3: {gpus: {type: h100}}}", ""),
        ({"gres_in_all": {("gpu", ""): 2}}, "overrides: {node3: {gpus: {count: 1}}}", "the GPUs of"),
        ({"cpus": 20, "most_nodes": 1}, "hardware: {box: {cpu: {cores: 4}}}", "the cores of"),
        (
            {"cpus": 20, "most_nodes": 1, "required": "node1"},
            "overrides: {node1: {cpu: {cores: 4}}}",
            "the cores",
        ),
        ({"cpus": 20, "required": "node1"}, "overrides: {node1: {cpu: {cores: 4}}}", ""),
        ({"layout": (0, 8, 0)}, "hardware: {box: {cpu: {cores: 4}}}", "the sockets, cores or threads of"),
        ({"cpus": 20}, "hardware: {box: {cpu: {cores: 4}}}", ""),
        ({"memory_per_node": 100_000}, "hardware: {box: {memory: 64G}}", "the memory of"),
        ({"qos": "low"}, "policy: {accounts: {sci: {qos: normal}}}", "taking the QOS low from alice"),
        ({}, "policy: {accounts: {sci: {max_time: 1h}}}", "the limit maxwall=60 of the account sci"),
        ({}, "policy: {accounts: {sci: {max_time: 1h}, chem: {max_time: 3h}}}", ""),
        ({}, "policy: {accounts: {sci: {max_time: 1h}}, qos: {normal: {max_time: 3h}}}", ""),
        (
            {"tres": {"cpu": 4}},
            "policy: {accounts: {sci: {total: {cpus: 2}}, chem: {total: {cpus: 8}}}}",
            "sci",
        ),
        ({"tres": {"cpu": 4}}, "policy: {qos: {normal: {per_user: {cpus: 2}}}}", "of the QOS normal"),
        ({}, "policy: {accounts: {chem: {users: bob}}}", "the lack of an account for alice"),
    ],
)
def test_job_that_fits_now_is_barred_by_just_these_edits(tmp_path, asks, change, expected):
    job = replace(PLAIN, **asks)
    assert reason(tmp_path, SITE, job) == ""
    found = reason(tmp_path, tiny_with(change, SITE), job)
    assert (expected in found, bool(found)) == (True, bool(expected)), found


@pytest.mark.parametrize(
    ("asks", "nodes"),
    [
        ({}, "node[1-3]"),
        ({"excluded": "node2"}, "node[1,3]"),
        ({"required": "node2"}, "node2"),
        ({"required": "node2", "least_nodes": 2}, "node[1-3]"),
        ({"constraint": "fat"}, "node3"),
        ({"gres_per_node": {("gpu", ""): 1}}, "node3"),
    ],
)
def test_nodes_that_a_job_could_get(tmp_path, asks, nodes):
    offer = wanted_offer(SITE_TABLES["kept"](load(tmp_path, SITE)))
    job, names = replace(PLAIN, **asks), [*Hostlist.parse("node[1-3]")]
    found = [name for name in names if could_get(job, name, offer, lambda text: {*Hostlist.parse(text)})]
    assert found == [*Hostlist.parse(nodes)]


@pytest.mark.parametrize(
    ("folder", "output", "is_stranded"),
    [
        ("/scratch", "/dev/null", True),
        ("/scratch/a\nb", "out", True),
        ("/home/a", "/scratch/a/out", True),
        ("/", "scratch/out", True),
        ("/home/a", "scratch/out", False),
        ("/scratch2", "out", False),
        ("/scratch/inner/a", "out", False),
    ],
)
def test_job_needs_the_share_that_has_its_folder_or_output(folder, output, is_stranded):
    rows = (("6", "/home/a", "/dev/null", "", ""), ("7", folder, "/dev/null", output, ""))
    listing = "".join(queue.SEPARATOR.join((*row, "\n")) for row in rows)
    found = users_of(listing, ["/scratch"], ["/", "/home", "/scratch/inner"])
    assert found == ({"/scratch": ["7"]} if is_stranded else {})


@pytest.mark.parametrize(
    ("text", "gres"),
    [
        ("gpu:a100:2(S:0-1),shard:8", {("gpu", "a100"): 2, ("shard", ""): 8}),
        ("gres/gpu:t:1", {("gpu", "t"): 1}),
        ("gres:gpu", {("gpu", ""): 1}),
        ("cpu=2,gres/gpu=1", {("gpu", ""): 1}),
        ("gpu:a100_3g.40gb", {("gpu", "a100_3g.40gb"): 1}),
        ("bandwidth:lustre:no_consume:4K", {("bandwidth", "lustre"): 4096}),
    ],
)
def test_gres_is_read_as_each_release_spells_it(text, gres):
    assert queue.read_gres(text) == gres


def test_what_a_job_asks_for_each_gpu_counts_for_its_node():
    cells = dict.fromkeys(queue.COLUMNS, "N/A") | {
        "UserID": "0",
        "Sockets": "*",
        "Cores": "2",
        "MinCpus": "1",
    }
    cells |= {"MinMemory": "900M", "cpus-per-tres": "gres/gpu:3", "tres-per-node": "gres/gpu:2"}
    outputs = {
        "squeue": queue.SEPARATOR.join(["6", "6", *cells.values()]),
        "scontrol": "JobId=6 JobName=wrap NumNodes=1-1 NumCPUs=6 MinCPUsNode=1 MinMemoryTRES=900M",
    }

    def output(program, *_):
        return outputs[program]

    (job,) = queue.read_jobs(SimpleNamespace(run=output, listing=output))
    assert (job.cpus_per_node, job.memory_per_node, job.most_nodes, job.layout) == (6, 1800, 1, (0, 2, 0))


def test_random_edits_have_values_for_each_key_that_they_draw():
    keys = drawn_keys()
    assert {"partitions.*.max_time", "overrides.*.cpu.cores", "policy.qos.*.per_user.gpus"} < keys.keys()
    assert [key for key, values in keys.items() if not values] == []


def test_job_that_needs_nodes_of_two_fabrics_is_barred(tmp_path):
    fabrics = """
    networks:
      lan: {subnet: 10.1.0.0/16}
      opa: {kind: omnipath, subnet: 10.2.0.0/16}
      ib: {kind: infiniband, subnet: 10.3.0.0/16}
    groups:
      head: {interfaces: {lan: {base: 10.1.0.0}}}
      nodes: {interfaces: {lan: {base: 10.1.1.0}, opa: {base: 10.2.1.0}}}
      more:
        {hosts: more1, roles: compute, hardware: box, interfaces: {lan: {ip: 10.1.2.1}, ib: {ip: 10.3.0.1}}}
    partitions: {main: {groups: [nodes, more]}}
    """
    apart = tiny_with(fabrics, SITE)
    joined = tiny_with("slurm: {TopologyPlugin: topology/default}", apart)
    three, four = (replace(PLAIN, least_nodes=count, most_nodes=count) for count in (3, 4))
    assert [reason(tmp_path, *each) for each in ((apart, three), (joined, four))] == ["", ""]
    assert reason(tmp_path, apart, four) == "the separate fabrics of the partition main"
