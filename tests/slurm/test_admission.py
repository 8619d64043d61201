"""Whom Motley takes to be admitted to a partition or a reservation, against whose job slurmctld starts."""

from types import SimpleNamespace

import pytest

from motley.model.units import parse_slurm_version
from motley.slurm.admission import Admission, Refusal, Submitter
from motley.transport.connection import Result
from real_slurm import START, run_in
from slurm_sets import RELEASES

# The user, the partition's keys, and the reservation's. Each case has a node, a partition and a job.
CASES = [
    ("daemon", "", ""),
    *((user, "AllowGroups=bin,sys", "") for user in ("daemon", "bin")),
    *(("daemon", keys, "") for keys in ("State=DOWN", "State=DRAIN", "RootOnly=YES", "MinNodes=2")),
    *(("daemon", keys, "") for keys in ("MaxTime=1", "MaxTime=2", "AllocNodes=n0")),
    ("daemon", "ReqResv=YES", ""),
    ("daemon", "ReqResv=YES", "users=daemon"),
    *((user, "", keys) for user in ("daemon", "bin") for keys in ("users=bin", "users=-bin", "groups=bin")),
]
NODES = [f"n{index}" for index in range(len(CASES))]
SETTINGS = f"""\
ClusterName=c
SlurmctldHost=boss
SlurmUser=slurm
StateSaveLocation=/var/spool/ctld
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
NodeName={",".join(NODES)}
"""
PREPARE = f"""
echo boss >/proc/sys/kernel/hostname; printf '127.0.0.2 %s\\n' boss localhost {" ".join(NODES)} >/etc/hosts
ln -s /usr/lib/*-linux-gnu/slurm-wlm /usr/lib/slurm; install -d -o slurm /var/spool/ctld; cd /
"""


class Replay:
    """Gives Admission what the commands printed beside the controller."""

    def __init__(self, release, printed):
        self.site = SimpleNamespace(name="c", slurm_version=parse_slurm_version(release))
        self._printed = printed

    def run(self, *words):
        return self._printed[words[-1]]

    def attempt(self, *words):
        found = self._printed.get(words[-1])
        return Result(found is None, (found or "").replace("\1", "\0").encode(), "")


@pytest.mark.parametrize("release", RELEASES)
def test_job_starts_exactly_where_a_way_is_found(tmp_path, release):
    lines = [
        f"PartitionName=p{node} Nodes={node} {keys}" for node, (_, keys, _) in zip(NODES, CASES, strict=True)
    ]
    (tmp_path / "slurm.conf").write_text(SETTINGS + "\n".join(lines) + "\n")
    asked = {
        "+%s.%N": "date +%s.%N",
        **{
            each: f"env SLURM_TIME_FORMAT=%s scontrol -a -o show {each}"
            for each in ("partition", "reservation")
        },
        **{user: f"sh -c 'id -Gnz {user} | tr \\\\0 \\\\1'" for user in ("daemon", "bin")},
    }
    script, options = [PREPARE, START], {}
    for node, (user, _, held) in zip(NODES, CASES, strict=True):
        options[node] = [f"--reservation=r{node}"] * bool(held)
        reserve = (
            f"scontrol create reservation reservationname=r{node} nodes={node} starttime=now duration=60"
        )
        script += [f"{reserve} {held} </dev/null"] * bool(held)
        job = f"sbatch -p p{node} -t 2 -o /dev/null --wrap true {' '.join(options[node])}"
        script.append(f"setpriv --reuid {user} --regid {user} --init-groups {job} </dev/null 2>&1")
    script += [*(f"ask {command}" for command in asked.values()), "sleep 4", "ask squeue -ah -t R,CF -o %N"]
    log, *parts, started = run_in(release, tmp_path, "\n".join(script)).split("\0")
    admission, found = Admission(Replay(release, dict(zip(asked, parts, strict=True))), "boss"), {}
    for node, (user, *_) in zip(NODES, CASES, strict=True):
        (way,) = admission.ways(
            Submitter(user, reservation=admission.reservation_of(node)), f"p{node}", 1, 120
        )
        if not isinstance(way, Refusal):
            found[node] = way.options
    assert found == {node: options[node] for node in started.split()}, log
    assert len(found) == 7
