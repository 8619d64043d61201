"""What `restore` makes of a queue that knows nothing of the time since its backup."""

import pytest

from ansible_collections.motley.hpc.roles.backup.files.settle import (
    Job,
    dependency_without,
    first_free_id,
    folded,
    judge,
    tasks_of,
)
from motley.slurm.node_jobs import read_node_jobs

PROCESSES = """\
    1     0     0 /sbin/init
   20     1     0 slurmstepd: [1.extern]
   21    20     0 sleep 100000000
   22     1     0 slurmstepd: [1.batch]
   30     1     0 slurmstepd: [2.batch]
   31    30  2001 /bin/sh /var/spool/slurmd/job00002/slurm_script
   40     1     0 slurmstepd: [3.extern]
   41    40     0 sleep 100000000
   42     9  2001 -bash
   50     9  2001 slurmstepd: [4.batch]
/proc/20/cgroup:/job_1/
/proc/21/cgroup:/job_1/
/proc/22/cgroup:/job_1/
/proc/42/cgroup:/job_3/
"""


def test_job_is_at_work_while_it_has_a_process_or_an_adopted_login():
    assert read_node_jobs(PROCESSES) == ({"1", "2", "3"}, {"2", "3"})


@pytest.mark.parametrize(
    ("queued", "recorded", "is_alive", "is_whole", "fate"),
    [
        ("RUNNING", ("RUNNING", "100"), True, True, "left"),
        ("RUNNING", None, True, False, "left"),
        ("RUNNING", ("RUNNING", "100"), False, True, "held"),
        ("RUNNING", ("FAILED", "100"), False, True, "ended"),
        ("PENDING", ("COMPLETED", "100"), False, False, "ended"),
        ("PENDING", ("PENDING", "100"), False, True, "left"),
        ("PENDING", ("PENDING", "100"), False, False, "held"),
        ("PENDING", ("RUNNING", "100"), True, True, "held"),
        ("PENDING", ("PREEMPTED", "100"), False, True, "held"),
        ("PENDING", ("COMPLETED", "200"), False, True, "held"),
        ("PENDING", None, False, True, "held"),
    ],
)
def test_job_runs_only_if_it_is_known_not_to_have_run(queued, recorded, is_alive, is_whole, fate):
    records = {"7": Job("7", "7", *recorded)} if recorded else {}
    ended, held = judge([Job("7", "7", queued, "100")], records, {"7"} if is_alive else set(), is_whole)
    assert ["ended"] * len(ended) + ["held"] * len(held) == [fate] * (fate != "left")


def test_tasks_of_an_array_unfold_and_fold():
    assert tasks_of("12_[1,4-10:3%2]") == ["12_1", "12_4", "12_7", "12_10"]
    assert folded(["12_10", "9", "12_2", "12_1", "12_3"]) == ["9", "12_[1-3,10]"]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("afterok:1(unfulfilled)", ""),
        ("afternotok:2(unfulfilled),afterok:9(unfulfilled)", "afterok:9"),
        ("afterok:1(unfulfilled)?afterok:9(unfulfilled)", ""),
        ("afterok:3_1(unfulfilled)", ""),
        ("afterok:2(unfulfilled)", None),
        ("afternotok:1(unfulfilled)", None),
        ("afterok:3_*(unfulfilled)", None),
    ],
)
def test_dependency_goes_by_how_the_job_really_ended(text, left):
    outcomes = {"1": {"1": "COMPLETED"}, "2": {"2": "FAILED"}, "3": {"3_1": "COMPLETED", "3_2": ""}}
    assert dependency_without(text, outcomes) == left


@pytest.mark.parametrize(
    ("last", "age", "settings", "first"),
    [(50, 3600, {}, 136_050), (50, -5, {}, 100_050), (50, 3600, {"maxjobid": "4001"}, 1050)],
)
def test_ids_skip_further_after_an_older_backup(last, age, settings, first):
    assert first_free_id(last, age, settings) == first
