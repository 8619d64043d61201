"""Removing the role job_usage leaves no cgroup behind. The cgroups are plain folders here."""

from types import SimpleNamespace

from ansible_collections.motley.hpc.plugins.module_utils.slurm import usage_pins
from motley.node.usage import cgroups


def test_pins_go_and_so_do_the_cgroups_of_jobs_without_a_step(tmp_path, monkeypatch):
    assert (usage_pins.JOB_FOLDERS, usage_pins.PIN) == (cgroups.JOB_FOLDERS, cgroups.PIN)
    monkeypatch.setattr(usage_pins, "MOUNT", tmp_path)
    roots = [tmp_path / name for name in ("system.slice/slurmstepd.scope", "memory/slurm/uid_5")]
    for root in roots:
        for name in ("job_1/motley-usage", "job_2/motley-usage", "job_2/step_0"):
            (root / name).mkdir(parents=True)
    usage_pins.remove_pins(SimpleNamespace(change=lambda _: False))
    assert len([*tmp_path.rglob("motley-usage")]) == 4
    usage_pins.remove_pins(SimpleNamespace(change=lambda _: True))
    assert [sorted(each.name for each in root.rglob("*")) for root in roots] == [["job_2", "step_0"]] * 2
