"""slurmctld loads a set of files, then those rendered from its import, and must tell the same of both."""

import os
import re
import shutil
from pathlib import Path

import pytest

from motley.importing.import_slurm import Options, import_slurm
from motley.model.load import load_site
from motley.model.units import parse_slurm_version
from real_slurm import view
from samples import OLD_CLUSTER
from slurm_sets import RELEASES, random_set, real_sets, rendered

CASES = Path(__file__).with_name("cases")
SEED = int(os.environ.get("MOTLEY_SEED", "1"))
# What an admin must do to an old file before today's Slurm reads it.
UPDATES = {
    r"FastSchedule\s*=\s*2": "SlurmdParameters=config_overrides",
    r"AccountingStoreJobComment=YES": "AccountingStoreFlags=job_comment",
    r"(FastSchedule|MemLimitEnforce|CacheGroups|JobCheckpointDir|SchedulerPort|TaskAffinity)\b.*": "",
    r"TaskPluginParam=Sched|JobCompType=jobcomp/slurmdbd|CgroupReleaseAgentDir.*": "",
}
UPDATES_AFTER_22_05 = {
    r"SelectType=select/cons_res": "SelectType=select/cons_tres",
    r"ConstrainKmemSpace.*": "",
}
# The moment; autodetect, which 22.05 shows only if stated; and Motley's own scripts, which call the site's.
UNLIKE_SETTINGS = re.compile(r"boot_time|cgroupplugin|hash_val|(prolog|epilog|taskprolog)(\[\d+\])?")
DERIVED = {"x86_64", "aarch64", "a100"}
# Slurm counts a node twice that a set has both by name and by feature.
UNLIKE_IN_PARTITIONS = ("NodeSets", "TotalCPUs", "TotalNodes", "TRES")
UNLIKE_IN_NODES = ("LastBusyTime", "AvailableFeatures", "ActiveFeatures", "Gres", "GresUsed", "Reason")


def as_today(conf, folder, release):
    shutil.copytree(conf.parent, folder, copy_function=shutil.copyfile)
    (folder / conf.name).rename(folder / "slurm.conf")
    for file in folder.rglob("*.conf"):
        text = file.read_text().replace("<DIR>", "/etc/slurm")
        for old, new in (UPDATES | (UPDATES_AFTER_22_05 if release != "22.05" else {})).items():
            text = re.sub(f"(?im)^(?:{old})", new, text)
        file.write_text(text)
    if not (script := folder / "job_submit.lua").exists():
        script.write_text("function slurm_job_submit() return 0 end function slurm_job_modify() return 0 end")
    return folder


def jobs_for(seen):
    sizes = sorted({int(node["CPUTot"]) for node in seen.nodes.values()})
    features = sorted(
        {each for node in seen.nodes.values() for each in listed(node["AvailableFeatures"])} - DERIVED
    )
    gres = sorted({each for node in seen.nodes.values() for each in listed(node["Gres"])})
    asks = ["", "-N2", "--exclusive", "--mem=900", "--mem-per-cpu=4G", "--time=1-0", "-N2 --switches=1"]
    asks += [f"-N1 -n{count}" for size in sizes[:3] for count in (size, size + 1)]
    asks += [*(f"-C {each}" for each in features[:3]), *(f"--gres={each}" for each in gres[:3])]
    return [
        f"{where} {ask}" for where in ("", *(f"-p {name}" for name in [*seen.partitions][:3])) for ask in asks
    ]


def listed(value):
    return {*re.sub(r"\(.*?\)", "", value).split(",")} - {""}


def compare(conf, tmp_path, release, then=""):
    """Gives the import's report, or None if Slurm does not take the old files."""
    old = as_today(conf, tmp_path / "old", release)
    controller = re.search(r"(?im)^(?:SlurmctldHost|ControlMachine)=([\w-]+)", conf.read_text())[1]
    if not (before := view(old, release, controller)).has_loaded:
        print(before.errors)
        return None
    before = view(old, release, controller, jobs := jobs_for(before), then)
    system, version = ("debian12", None) if release == "22.05" else ("debian13", None)
    version = parse_slurm_version(release) if release == "26.05" else None
    report = import_slurm(conf, tmp_path / "site", Options(None, system, "x86_64", version))
    site = load_site(tmp_path / "site/cluster.yml")
    after = view(rendered(site, tmp_path / "new"), release, site.controllers[0].name, jobs, then)
    assert after.has_loaded, after.errors

    unlike = {
        key
        for key in {*before.settings, *after.settings}
        if before.settings.get(key) != after.settings.get(key)
    }
    asked = {"statesavelocation": "The controller's state goes in", "slurmctldhost[0]": "give its host name"}
    unlike -= {key for key, question in asked.items() if question in str(report.questions)}
    unlike = {
        key for key in unlike if listed(before.settings.get(key, "")) != listed(after.settings.get(key, ""))
    }
    assert {
        key: (before.settings.get(key), after.settings.get(key))
        for key in unlike
        if not UNLIKE_SETTINGS.fullmatch(key)
    } == {}
    assert before.nodes.keys() == after.nodes.keys()
    for name, node in before.nodes.items():
        new = after.nodes[name]
        assert without(new, UNLIKE_IN_NODES) == without(node, UNLIKE_IN_NODES)
        assert listed(new["Gres"]) == listed(node["Gres"])
        settings = site.hosts[name].profile.settings if name in site.hosts else None
        derived = (
            {settings.arch, *(gpu.type for gpu in settings.gpus or () if gpu.type)} if settings else set()
        )
        assert listed(new["AvailableFeatures"]) == listed(node["AvailableFeatures"]) | derived
    assert before.partitions.keys() == after.partitions.keys()
    for name, partition in before.partitions.items():
        assert without(after.partitions[name], UNLIKE_IN_PARTITIONS) == without(
            partition, UNLIKE_IN_PARTITIONS
        )
        sets = [
            {*each.get("NodeSets", ())} - {"ALL", *before.nodes}
            for each in (partition, after.partitions[name])
        ]
        assert sets[0] == sets[1]
    assert after.topology == before.topology
    assert after.answers == before.answers
    return report


def without(record, keys):
    return {key: value for key, value in record.items() if key not in keys}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("conf", real_sets(), ids=lambda conf: conf.parent.name)
def test_real_sets(conf, release, tmp_path):
    if conf.name != "slurm.conf":
        # A fragment, which the file around it gives these.
        whole = shutil.copytree(conf.parent, tmp_path / "whole", copy_function=shutil.copyfile) / conf.name
        whole.write_text("ClusterName=c\nGresTypes=gpu\nSelectType=select/cons_tres\n" + conf.read_text())
        conf = whole
    if (conf.parent.name, release) == ("schedmd-gres", "22.05"):
        pytest.skip("22.05 does not load these files, which have no partition")
    assert compare(conf, tmp_path, release)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("case", sorted({each.name for each in CASES.iterdir()} - {"topology-yaml"}))
def test_small_sets(case, release, tmp_path):
    assert compare(CASES / case / "slurm.conf", tmp_path, release)


@pytest.mark.long
def test_topology_yaml(tmp_path):
    assert compare(CASES / "topology-yaml/slurm.conf", tmp_path, "26.05")


def test_every_spelling(tmp_path):
    assert compare(OLD_CLUSTER, tmp_path, "24.11")


def test_a_node_that_joins_later_gets_the_same_partitions(tmp_path):
    joins = "scontrol create NodeName=late CPUs=4 Features=burst State=FUTURE"
    assert compare(CASES / "dynamic-nodes/slurm.conf", tmp_path, "24.11", joins)
    seen = view(tmp_path / "new", "24.11", "boss", then=joins)
    assert listed(seen.nodes["late"]["Partitions"]) == {"burst", "everything"}


def compare_random(seeds, release, tmp_path):
    taken = 0
    for seed in seeds:
        conf = random_set(seed, tmp_path / str(seed) / "etc", release)
        try:
            taken += bool(compare(conf, tmp_path / str(seed), release))
        except Exception as error:
            error.add_note(f"seed {seed}:\n{conf.read_text()}")
            raise
    assert taken > len(seeds) / 2


def test_random_sets(tmp_path):
    compare_random(range(SEED * 1000, SEED * 1000 + 8), "24.11", tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("release", ["22.05", "24.11", "26.05"])
@pytest.mark.parametrize("part", range(1, 11))
def test_many_random_sets(release, part, tmp_path):
    compare_random(range(SEED * 1000 + part * 10, SEED * 1000 + part * 10 + 10), release, tmp_path)
