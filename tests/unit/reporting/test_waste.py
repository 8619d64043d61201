"""The sums of `motley usage`."""

import pytest

from motley.commands.usage import _print_csv
from motley.reporting.waste import summed_up
from motley.slurm.job_runs import read_runs

HOUR = 3600
TRES = "billing=4,cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=8192M,node=1"


def run(start=0, end=2 * HOUR, state="COMPLETED", account="physics", tres=TRES, seconds=2 * HOUR):
    (found,) = read_runs(f"7|7|alice|{state}|{start}|{end}|{seconds}|{tres}|{account}")
    return found


def used(**changes):
    usual = {"nodes": 1, "unused_nodes": 0, "is_final": True, "began": 0, "ended": 2 * HOUR}
    return usual | {"cpu_seconds": 2 * HOUR, "memory_mib": 2048, "gpus": [{"percent": 75}]} | changes


def total(*runs, start=0, end=9 * HOUR, now=9 * HOUR):
    return summed_up(runs, start, end, now)["total"]


def test_waste_is_what_was_allocated_and_seen_unused():
    assert total((run(), used())) == {
        "jobs": 1,
        "jobs_without_summary": 0,
        "cpu_hours": 8,
        "cpu_hours_used": 2,
        "cpu_hours_wasted": 6,
        # The other GPU has no reading.
        "gpu_hours": 4,
        "gpu_hours_used": 1.5,
        "gpu_hours_wasted": 0.5,
        "memory_gib_hours": 16,
        "memory_gib_hours_used": 4,
        "memory_gib_hours_wasted": 12,
    }


@pytest.mark.parametrize(
    "pair", [(run(), None), (run(), used(is_final=False)), (run(tres="cpu=4,mem=8G,node=2"), used())]
)
def test_job_without_a_whole_summary_has_hours_and_no_waste(pair):
    found = total(pair)
    assert (found["jobs_without_summary"], found["cpu_hours"], found["cpu_hours_wasted"]) == (1, 8, 0)


def test_periods_share_a_job_between_them():
    halves = total((run(), used()), end=HOUR / 2), total((run(), used()), start=HOUR / 2)
    assert [(each["cpu_hours"], each["cpu_hours_used"]) for each in halves] == [(2, 0.5), (6, 1.5)]


def test_running_job_goes_on_at_its_rate_and_a_resized_one_counts_once():
    running = (run(end="Unknown", state="RUNNING"), used(is_final=False, ended=HOUR, cpu_seconds=HOUR))
    assert total(running, end=2 * HOUR, now=2 * HOUR)["cpu_hours_used"] == 2
    pieces = run(end=HOUR, state="RESIZING", seconds=HOUR), run(start=HOUR, seconds=HOUR)
    found = total(*((each, used()) for each in pieces))
    assert (found["jobs"], found["cpu_hours_used"]) == (1, 2)


def test_job_that_never_started_is_no_run():
    assert [*read_runs("8|8|alice|CANCELLED by 0|None|99|0||physics")] == []


def test_no_cell_is_a_formula(capsys):
    _print_csv(summed_up([(run(account="=a|b,c"), None)], 0, HOUR, 9 * HOUR) | {"notes": []})
    assert capsys.readouterr().out.splitlines()[1].startswith('"\'=a|b,c",alice,1,1,4.000000,')
