"""The better request that a job's page offers."""

from dataclasses import replace

import pytest

from motley_portal.slurm.jobs import Job
from motley_portal.slurm.suggestions import suggest
from motley_portal.slurm.usage import Gpu, Summary

JOB = Job(*[""] * 21)._replace(
    label="7", state="COMPLETED", elapsed="01:00:00", limit="1-00:00:00", tres="cpu=16,mem=64G,node=1"
)
USED = Summary(1, 0, 0, True, False, False, 0, 3600, 700, 1, 14000, 8000, 4.0, 8000, 8000, [])


def changes(job=JOB, **used):
    return suggest(job, replace(USED, **used)).changes


def gpu(percent, memory_mib):
    return Gpu("n1", 0, percent, memory_mib, 40960, 100, None)


def test_request_is_what_was_used_and_a_margin():
    assert changes() == {"time": "95m", "tasks": "1", "cores": "5", "memory": "10G"}


@pytest.mark.parametrize(
    ("job", "used"),
    [
        *(({"state": state}, {}) for state in ("FAILED", "CANCELLED", "NODE_FAIL", "RUNNING")),
        *(({"label": label}, {}) for label in ("7_1", "7+0")),
        ({"elapsed": "00:59"}, {}),
        *(({}, used) for used in ({"readings": 2}, {"missing_nodes": 1}, {"is_final": False})),
        *(({}, used) for used in ({"is_late": True}, {"is_rerun": True})),
    ],
)
def test_run_that_tells_too_little_gets_none(job, used):
    assert not suggest(JOB._replace(**job), replace(USED, **used)).reasons


def test_job_that_ran_out_gets_more_even_without_a_summary():
    assert suggest(JOB._replace(state="OUT_OF_MEMORY"), None).changes == {"memory": "128G"}
    assert suggest(JOB._replace(state="TIMEOUT"), None).changes == {"time": "48h"}


def test_job_that_nearly_ran_out_gets_more():
    close = changes(JOB._replace(limit="01:05:00"), node_memory_mib=62000, node_memory_bound_mib=62000)
    assert (close["time"], close["memory"]) == ("95m", "76G")


def test_memory_that_came_with_the_cores_stays():
    assert changes(node_memory_mib=50000, node_memory_bound_mib=50000)["memory"] == "65536M"


def test_tasks_and_a_job_on_several_nodes_are_not_cut():
    assert changes(tasks=16).keys() == changes(tasks=0).keys() == {"time", "memory"}
    assert changes(JOB._replace(tres="cpu=16,mem=64G,node=2"), nodes=2).keys() == {"time"}


def test_only_gpus_that_were_never_opened_go_and_never_the_last():
    job = JOB._replace(tres=f"{JOB.tres},gres/gpu=3")
    assert changes(job, gpus=[gpu(80, 9000), gpu(0, 500), gpu(0, 4)])["gpus"] == "2"
    assert changes(job, gpus=[gpu(0, 4)] * 3)["gpus"] == "1"
    assert "gpus" not in changes(job, gpus=[gpu(0, 4)])
