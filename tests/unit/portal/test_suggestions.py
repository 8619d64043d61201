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
    assert changes() == {"time": "145m", "tasks": "1", "cores": "5", "memory": "10G"}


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
    full = {"node_cores": 16, "node_memory_mib": 62000, "node_memory_bound_mib": 62000}
    close = changes(JOB._replace(limit="01:05:00"), **full)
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


@pytest.mark.parametrize(
    ("limit", "expected"), [("1-00:00:00", "170m"), ("01:30:00", "170m"), ("03:00:00", None)]
)
def test_time_allows_for_the_cores_that_go(limit, expected):
    """A tenth of the hour is on 64 cores, so the job takes 102 minutes on 8."""
    job = JOB._replace(limit=limit, tres="cpu=64,mem=64G,node=1")
    found = changes(job, node_cores=7.3, cpu_seconds=7.3 * 3600)
    assert (found["cores"], found.get("time")) == ("8", expected)


def test_cores_that_came_with_the_gpus_stay():
    job, gpus = JOB._replace(tres=f"{JOB.tres},gres/gpu=2"), [gpu(80, 9000), gpu(0, 4)]
    found = changes(job, gpus=gpus, node_cores=16, tasks=2)
    assert found == {"gpus": "1", "tasks": "2", "cores": "8", "memory": "10G", "time": "95m"}
    assert all("gpus" not in changes(job, gpus=gpus, node_cores=16, tasks=tasks) for tasks in (0, 3))


@pytest.mark.parametrize("nodes", [1, 2])
def test_rounded_request_is_lower_by_a_quarter_or_is_not_made(nodes):
    job = JOB._replace(elapsed="01:00", limit="09:00", tres=f"cpu={nodes},mem={100 * nodes}M,node={nodes}")
    used = replace(USED, nodes=nodes, node_cores=1, node_memory_mib=4, node_memory_bound_mib=4)
    assert not suggest(job, used).reasons


def test_one_gpu_of_eight_is_not_worth_a_change():
    job = JOB._replace(tres=f"{JOB.tres},gres/gpu=8")
    found = [changes(job, gpus=[gpu(80, 9000)] * n + [gpu(0, 4)] * (8 - n)).get("gpus") for n in (7, 6)]
    assert found == [None, "6"]


@pytest.mark.parametrize("state", ["FAILED", "COMPLETED"])
def test_job_whose_step_ran_out_of_memory_gets_more(state):
    assert changes(JOB._replace(state=state, steps_exit_code="0:125")) == {"memory": "128G"}
