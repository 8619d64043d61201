"""A real slurmctld reads the old files, then those rendered from their import, and must tell the same."""

import re
import shutil

import pytest

from in_lab import motley, on, run
from motley.lab.places import container
from motley.model.hostlist import Hostlist, fold
from motley.model.load import load_site
from samples import OLD_CLUSTER, slurm_samples

# In place of what says where and as whom it runs, or needs a database or a script.
HERE = """
ClusterName=judge
SlurmctldHost=head1(127.0.0.1)
SlurmctldPort=6817
SlurmUser=root
StateSaveLocation=/run/judge/state
SlurmctldPidFile=/run/judge/pid
SlurmctldLogFile=/run/judge/log
"""
ELSEWHERE = re.compile(
    r"(?im)^(SlurmctldHost|Control|Accounting|SlurmSchedLog|Suspend|JobSubmit|PrologSlurmctld|MailProg|Preempt|Priority).*"
)
# What today's Slurm refuses. Only the old files are spared it.
TOO_OLD = re.compile(
    r"(?im)^(FastSchedule|MemLimitEnforce|TaskPluginParam=Sched|.*=select/cons_res|.*=jobcomp/slurmdbd).*"
)
# With loopback alone, so that no name or address of these files is ever reached.
ASK = """
cd /run/judge && mkdir state && export SLURM_CONF=$PWD/slurm.conf
ip link set lo up && ip address add 127.0.0.2/8 dev lo
{ echo 127.0.0.1 localhost head1; scontrol show hostnames "$0" | sed 's/^/127.0.0.2 /'; } >hosts
mount --bind hosts /etc/hosts
slurmctld -D >out 2>&1 &
until ss -Hltn | grep -q :6817; do kill -0 $! || { cat out >&2; exit 1; }; sleep 0.1; done
scontrol --all --oneliner show nodes; scontrol --all --oneliner show partitions; scontrol show topology
"""
NODE_KEYS = "CPUTot CPUEfctv Sockets Boards CoresPerSocket ThreadsPerCore RealMemory TmpDisk Weight Gres"


def verdict(conf, text, folder, names):
    shutil.copytree(conf.parent, folder, copy_function=shutil.copyfile)
    text = re.sub(r"(?i)(?<=include )(<DIR>|/etc/slurm)", "/run/judge", ELSEWHERE.sub("", text))
    (folder / "slurm.conf").write_text(text.replace("%c", "grown") + HERE)
    on("head1", "rm -rf /run/judge")
    run("podman", "cp", folder, f"{container('head1')}:/run/judge").check_returncode()
    apart = ("timeout", "60", "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child")
    asked = run("podman", "exec", container("head1"), *apart, "bash", "-c", ASK, names)
    assert asked.stdout, asked.stderr
    records = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in asked.stdout.splitlines()]
    return {
        kind: {each[kind]: each for each in records if next(iter(each), "") == kind}
        for kind in ("NodeName", "PartitionName", "SwitchName")
    }


def comparable(record, keys=None):
    sets = ("Gres", "Nodes", "Switches")
    kept = {key: value for key, value in record.items() if key in (keys or record) and key != "NodeSets"}
    return {key: sorted(expand(value)) if key in sets else value for key, value in kept.items()}


def expand(value):
    return value.split(",") if ":" in value or "(" in value else Hostlist.parse(value)


def test_slurmctld_tells_the_same_of_the_imported_site(tmp_path):
    require_same(OLD_CLUSTER, tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("conf", slurm_samples(), ids=lambda conf: conf.parent.name)
def test_slurmctld_tells_the_same_of_other_sites(conf, tmp_path):
    require_same(conf, tmp_path)


def require_same(conf, tmp_path):
    site, out = tmp_path / "site", tmp_path / "out"
    motley("import-slurm", "--conf", conf, "--site", site).check_returncode()
    loaded = load_site(site / "cluster.yml")
    head, names = loaded.controllers[0].name, fold(loaded.hosts)
    motley("render", "--site", site, "--out", out, "--hosts", head).check_returncode()
    # One sample is a fragment that leaves GresTypes to the file around it.
    old = verdict(conf, "GresTypes=gpu\n" + TOO_OLD.sub("", conf.read_text()), tmp_path / "old", names)
    rendered = out / head / "etc/slurm/slurm.conf"
    new = verdict(rendered, rendered.read_text(), tmp_path / "new", names)
    assert old["NodeName"].keys() == new["NodeName"].keys() != set()
    for name, before in old["NodeName"].items():
        after, settings = new["NodeName"][name], loaded.hosts[name].profile.settings
        assert comparable(after, NODE_KEYS.split()) == comparable(before, NODE_KEYS.split())
        derived = {settings.arch, *(gpu.type for gpu in settings.gpus or ())}
        features = {*before["AvailableFeatures"].split(","), *derived} - {"", "(null)"}
        assert {*after["AvailableFeatures"].split(",")} == features
    for kind in ("PartitionName", "SwitchName"):
        assert old[kind].keys() == new[kind].keys() - {"main"}
        for name, before in old[kind].items():
            assert comparable(new[kind][name]) == comparable(before) | (
                {"LinkSpeed": "1"} if "LinkSpeed" in before else {}
            )
