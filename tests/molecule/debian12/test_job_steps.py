"""Recording a job's usage changes none of its limits. This lab has no PrologFlags=Contain."""

from functools import partial

from in_lab import as_alice, on
from known_load import final, steps_after_a_file_in_memory, within_5_percent


def test_file_that_a_step_leaves_in_memory_does_not_count_against_later_ones():
    job = as_alice(steps_after_a_file_in_memory("-w cpu1", 2))
    used = final(partial(on, "head1"), job)
    assert (used["cpu_seconds"], used["memory_mib"]) == (within_5_percent(4), within_5_percent(150))
    assert on("cpu1", f"find /sys/fs/cgroup -name job_{job}") == ""
