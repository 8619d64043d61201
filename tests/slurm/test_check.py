"""Whatever `check` passes, slurmctld loads, and a job that states no memory can have a whole node."""

import os
import random
import re

import pytest
import yaml

from motley.applying.lint import linted
from motley.model import slurm_keys, slurm_values
from motley.model.errors import InvalidSite
from motley.model.units import parse_slurm_version
from real_slurm import run_in, view
from samples import OLD_CLUSTER, SAMPLES
from sites import load
from slurm_sets import NODE_VALUES, PARTITION_VALUES, RELEASES, rendered, stated_in

SEED = int(os.environ.get("MOTLEY_SEED", "1"))
STATED = stated_in([*sorted(SAMPLES.glob("slurm*/**/*.conf")), OLD_CLUSTER])
# Values that depend on others, beyond those of the real files.
MORE = {
    "MaxMemPerCPU": ["2000"],
    "MaxMemPerNode": ["30000"],
    "DefMemPerCPU": ["1000", "3000", "9000"],
    "DefMemPerGPU": ["1000"],
    "MaxNodeCount": ["2", "64"],
    "SelectType": ["select/linear", "cons_tres", "select/cons_res"],
    "SelectTypeParameters": ["CR_Memory", "CR_LLN", "CR_CPU_Memory", "CR_Socket_Memory"],
    "PreemptMode": ["GANG", "SUSPEND", "SUSPEND,GANG", "REQUEUE"],
    "PreemptType": ["preempt/partition_prio"],
    "PrologFlags": ["NoHold", "X11", "Alloc"],
    "JobContainerType": ["job_container/tmpfs"],
    "TopologyPlugin": ["topology/tree", "topology/block", "topology/none"],
    "JobCompType": ["jobcomp/script", "jobcomp/lua"],
    "JobSubmitPlugins": ["lua", "defaults,require_timelimits"],
    "PriorityFlags": ["DEPTH_OBLIVIOUS"],
    "PriorityDecayHalfLife": ["0"],
    "PriorityWeightTRES": ["CPU=1,GRES/gpu=5"],
    "SlurmctldParameters": ["enable_stepmgr"],
    "GresTypes": ["shard"],
    "PropagateResourceLimits": ["NONE"],
}
# With these a site says itself that jobs may not have a node.
BARS_JOBS = re.compile(
    r"(?i)state|reason|allowgroups|allocnodes|disablerootjobs|m..nodes|maxcpuspernode|defaulttime|maxtime"
)


def site_for(release, **keys):
    scheduler = {"version": release, "install": False} if release == "26.05" else {}
    return {
        "plugin": "motley.hpc.cluster",
        "name": "dice",
        "os": "debian12" if release == "22.05" else "debian13",
        "scheduler": scheduler,
        "groups": {
            "head": {"hosts": "boss", "roles": ["controller", "login"]},
            "cpu": {
                "hosts": "n[1-2]",
                "roles": ["compute"],
                "arch": "x86_64",
                "cpu": {"cores": 8},
                "memory": "64G",
            },
        },
    } | keys


def checked(folder, data):
    try:
        site = linted(load(folder, yaml.safe_dump(data)))
    except InvalidSite:
        return None
    # The site's own build may have such a plugin, and the judge has not.
    return None if any("comes with no plugin" in each.problem for each in site.warnings) else site


def random_site(seed, release):
    chance = random.Random(seed)

    def some(pools, own, most):
        pool = [(key, values) for each in pools for key, values in each.items() if key.lower() not in own]
        chosen = {
            key.lower(): (key, str(chance.choice(values)))
            for key, values in chance.sample(pool, chance.randint(0, most))
        }
        return dict(chosen.values())

    data = site_for(release, slurm=some([STATED["cluster"], MORE, MORE], slurm_keys.CLUSTER.own, 7))
    del data["groups"]["cpu"]
    of_nodes = {*slurm_keys.NODE.own, *map(str.lower, slurm_keys.PER_NODE_KEYS), "state", "reason"}
    for name in ("a", "b", "c")[: chance.randint(1, 3)]:
        cpu = {
            "sockets": chance.choice([1, 2, 4]),
            "cores": chance.choice([1, 6, 24, 192]),
            "threads": chance.choice([1, 2]),
        }
        data["groups"][f"{name}s"] = {
            "hosts": f"{name}[1-2]",
            "roles": ["compute"],
            "arch": chance.choice(["x86_64", "x86_64", "aarch64"]),
            "cpu": cpu,
            "memory": chance.choice(["8G", "64G", "192G", "1T"]),
            "slurm": some([STATED["nodename"], NODE_VALUES], of_nodes, 2) if chance.random() < 0.4 else {},
            **chance.choice(
                [
                    {},
                    {"gpus": [{"type": "a100", "count": 2}]},
                    {"cpus": cpu["sockets"] * cpu["cores"]},
                    {"reserved_cores": 1},
                ]
            ),
        }
    groups = [name for name in data["groups"] if name != "head"]
    pools = [
        STATED["partitionname"],
        {key: each for key, each in PARTITION_VALUES.items() if not BARS_JOBS.fullmatch(key)},
    ]
    data["partitions"] = {
        name: {
            "groups": chance.sample(groups, chance.randint(1, len(groups))),
            "slurm": some(pools, slurm_keys.PARTITION.own, 3),
        }
        for name in ("p", "q")[: chance.randint(1, 2)]
    }
    if chance.random() < 0.3:
        data["networks"] = {
            "ib": {"kind": "infiniband", "subnet": "10.9.0.0/24", "switches": {"leaf": {"hosts": "a1"}}}
        }
    if chance.random() < 0.3:
        data["groups"]["head"]["roles"].append("database")
    return data


def judge(data, release, folder):
    """Whether `check` has passed it."""
    if not (site := checked(folder, data)):
        return False
    conf = rendered(site, folder / "etc")
    seen = view(conf, release, "boss")
    assert seen.has_loaded, seen.log[-1500:]
    if any("cannot have all CPUs" in each.problem for each in site.warnings):
        return True
    wanted = {}
    for name, members in site.partitions.items():
        if not any(
            map(
                BARS_JOBS.fullmatch,
                site.description.partitions[name].slurm if site.description.partitions else (),
            )
        ):
            sizes = {node: seen.nodes[node]["CPUEfctv"] for node in members[::2]}
            wanted |= {f"-p {name} -w {node} -N1 -n{cpus}": node for node, cpus in sizes.items()}
    for job, answer in view(conf, release, "boss", [*wanted]).answers.items():
        cpus = seen.nodes[wanted[job]]
        assert re.search(
            f"using ({cpus['CPUEfctv']}|{cpus['CPUTot']}) processors on nodes {wanted[job]} ", answer
        ), job
    return True


def judge_random(seeds, release, tmp_path):
    passed = 0
    for seed in seeds:
        data = random_site(seed, release)
        try:
            passed += judge(data, release, tmp_path / str(seed))
        except Exception as error:
            error.add_note(f"seed {seed}:\n{yaml.safe_dump(data, default_flow_style=None, width=200)}")
            raise
    assert passed >= len(seeds) / 5


def test_random_sites(tmp_path):
    judge_random(range(SEED * 1000, SEED * 1000 + 25), "24.11", tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("release", ["22.05", "24.11", "26.05"])
@pytest.mark.parametrize("part", range(1, 11))
def test_many_random_sites(release, part, tmp_path):
    judge_random(range(SEED * 1000 + part * 25, SEED * 1000 + part * 25 + 25), release, tmp_path)


@pytest.mark.parametrize(
    "keys",
    [
        {"slurm": {"MaxMemPerCPU": 2000}},
        {"slurm": {"MaxMemPerNode": 30000}},
        {"slurm": {"SelectType": "linear"}},
        {"slurm": {"TopologyPlugin": "topology/tree"}},
        {"slurm": {"JobSubmitPlugins": "lua", "JobContainerType": "job_container/tmpfs"}},
        {"partitions": {"p": {"slurm": {"MaxMemPerCPU": 100, "AllocNodes": "ALL"}}}},
        {"overrides": {"n1": {"cpu": {"sockets": 2, "cores": 192, "threads": 2}}}},
        {"overrides": {"n1": {"slurm": {"ThreadsPerCore": 2, "SocketsPerBoard": 2}}}},
    ],
    ids=str,
)
def test_what_motley_derives_gives_way(keys, tmp_path):
    assert judge(site_for("24.11", **keys), "24.11", tmp_path)


@pytest.mark.long
@pytest.mark.parametrize(
    ("parameters", "passes"),
    [(None, True), ("CR_Memory", True), ("CR_Core_Memory", False), ("CR_Core_Memory,other_cons_tres", True)],
)
def test_crays_selection_is_linear_unless_it_names_another(parameters, passes, tmp_path):
    slurm = {"SelectType": "select/cray_aries", "SelectTypeParameters": parameters}
    data = site_for("22.05", slurm={key: value for key, value in slurm.items() if value})
    assert judge(data, "22.05", tmp_path) == passes


@pytest.mark.long
@pytest.mark.parametrize("release", ["22.05", "24.11", "26.05"])
def test_each_real_value_and_each_plugin_alone(release, tmp_path):
    plugins = {key: [*each.names] for key, each in slurm_values.PLUGINS.items()}
    # They need a key, a library or a device that only the host can have.
    of_the_host = re.compile(
        "jwt|slurm$|s2n|slingshot|knl_|datawarp|influxdb|mysql|certmgr|kafka|xcc|ibmaem|pm_counters"
    )
    failed = []
    for key, values in [*STATED["cluster"].items(), *MORE.items(), *plugins.items()]:
        for value in values[:4] if key not in plugins else values:
            if not of_the_host.search(f"{key}={value}") and (
                site := checked(tmp_path, site_for(release, slurm={key: value}))
            ):
                seen = view(rendered(site, tmp_path / f"etc{len(failed)}"), release, "boss")
                failed += [] if seen.has_loaded else [f"{key}={value}: {seen.errors[-200:]}"]
    assert not failed, "\n".join(failed)


@pytest.mark.parametrize("release", RELEASES)
def test_keys_and_words_are_those_that_the_parser_takes(release, tmp_path):
    version, examples = parse_slurm_version(release), {"flag": "yes", "path": "/x", "": "none"}
    examples |= {"accountingstorejobcomment": "yes"}
    lines = {}
    for start, known, words in (
        ("", slurm_keys.CLUSTER_KEYS, slurm_values.CLUSTER_WORDS),
        ("NodeName=n1 ", slurm_keys.NODE_KEYS, slurm_values.NODE_WORDS),
        ("PartitionName=p ", slurm_keys.PARTITION_KEYS, slurm_values.PARTITION_WORDS),
    ):
        for name, term in known.items():
            lines[
                f"{start}{term.name}={examples.get(name, examples.get(term.kind, 2))}",
                "unrecognized key|been removed",
            ] = term
            for word in (
                words.get(name, {}).values()
                if term.is_in(version) and start + name != "PartitionName=p preemptmode"
                else ()
            ):
                lines[
                    f"{start}{term.name}={word.name}", "Invalid (Debug|Prolog|param)|Bad |=\\S* invalid"
                ] = word
    script = "".join(
        f"printf 'ClusterName=c\\nSlurmctldHost=h\\n{line}\\n' >/etc/slurm/slurm.conf\n"
        f"scontrol show hostnames x 2>&1 </dev/null | grep -Eq '{refusal}' && echo '{line}'\n"
        for line, refusal in lines
    )
    refused = {*run_in(release, tmp_path, script).splitlines()}
    # Only the daemons refuse this one.
    assert refused | {"FastSchedule=none"} == {
        line for (line, _), term in lines.items() if not term.is_in(version)
    }
