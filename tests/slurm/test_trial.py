"""The trial of new settings, as a controller makes it with its own Slurm."""

import shutil
from pathlib import Path

import pytest

from real_slurm import run_in
from slurm_sets import RELEASES

UTILS = Path(__file__).parents[2] / "plugins/module_utils"
WORKING = """\
ClusterName=c
SlurmctldHost=boss
SlurmUser=slurm
StateSaveLocation=/var/spool/ctld
SelectType=select/cons_tres
NodeName=n[1-50]
PartitionName=p Nodes=n1
"""
TRY = """
install -d -o munge /run/munge; install -d -o slurm /var/spool/ctld; chmod 1777 /tmp
setpriv --reuid munge --regid munge --clear-groups munged -f 2>/dev/null
printf '#!/bin/sh\\ntouch /tmp/ran\\n' >/bin/fence; chmod +x /bin/fence
cd /etc/slurm && python3 - <<'END'
import time
from utils.host import HostError
from utils.slurm.trial import SECONDS, try_settings

started = time.monotonic()
trial = {{"prefix": "/usr", "conf_dir": "/etc/slurm", "mpi": {mpi!r}, "is_controller": True}}
try:
    try_settings(trial, {coming!r})
    print("accepted" if time.monotonic() - started < SECONDS else "undecided")
except HostError as error:
    print(error)
END
echo "left:" $(ls -A /tmp /var/spool/ctld /var/log/site.* 2>/dev/null | grep -v :)
grep -ls slurmctld /proc/*/comm
"""


def tried(folder, release, lines, mpi="pmi2", present=WORKING, **files):
    shutil.copytree(UTILS, folder / "utils")
    (folder / "slurm.conf").write_text(present)
    coming = {
        f"/etc/slurm/{name}.conf": text.encode()
        for name, text in (files | {"slurm": WORKING + lines}).items()
    }
    answer, _, left = run_in(release, folder, TRY.format(mpi=mpi, coming=coming)).rpartition("left:")
    assert not left.split()
    return answer.strip()


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("JobSubmitPlugins=mine", "job_submit/mine"),
        ("AuthAltTypes=auth/jwt\nAuthAltParameters=jwt_key=/etc/none.key", "/etc/none.key"),
        ("TopologyPlugin=topology/tree", "/etc/slurm/topology.conf"),
        ("MCSPlugin=mcs/group", "MCSParameters"),
    ],
)
def test_what_slurmctld_dies_of_is_refused_in_its_words(lines, cause, release, tmp_path):
    answer = tried(tmp_path, release, lines)
    assert answer.startswith("slurmctld does not start with the new settings")
    assert cause in answer


@pytest.mark.parametrize("release", RELEASES)
def test_a_trial_needs_no_database_and_touches_nothing(release, tmp_path):
    lines = """
        SlurmctldHost=second
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageTRES=gres/gpu
        PriorityFlags=NO_FAIR_TREE
        PartitionName=q Nodes=n1 QOS=short TRESBillingWeights=GRES/gpu=2
        AuthAltTypes=auth/jwt
        AuthAltParameters=jwt_key=/etc/motley/slurmctld-jwt.key
        JobSubmitPlugins=lua
        SlurmctldPrimaryOnProg=/bin/fence
        SlurmctldPrimaryOffProg=/bin/fence
        SlurmctldLogFile=/var/log/site.log
        JobCompType=jobcomp/filetxt
        JobCompLoc=/var/log/site.jobs
        TopologyPlugin=topology/tree
    """
    switch = "SwitchName=s Nodes=n1\n"
    assert tried(tmp_path / "good", release, lines, topology=switch) == "accepted"
    assert "job_submit/mine" in tried(
        tmp_path / "bad", release, f"{lines}JobSubmitPlugins=mine", topology=switch
    )


def test_a_new_side_file_is_judged_too(tmp_path):
    answer = tried(tmp_path, "24.11", "TopologyPlugin=topology/tree", topology="SwitchName=s Switches=gone\n")
    assert "gone" in answer


def test_a_controller_whose_present_files_fail_too_is_not_kept_from_a_change(tmp_path):
    assert (
        tried(tmp_path, "24.11", "MCSPlugin=mcs/group", present=WORKING + "MCSPlugin=mcs/group") == "accepted"
    )


@pytest.mark.parametrize("release", RELEASES)
def test_the_installed_slurm_is_asked_for_its_mpi_plugins(release, tmp_path):
    answer = tried(tmp_path, release, "", mpi="pmix_v2")
    assert "has no MPI plugin pmix_v2, so every srun would fail" in answer
    assert "pmi2" in answer.partition(" one of ")[2]
