"""The benchmarks that are too slow for CI: on the emulated ARM node, Picard, a sweep, and real tuning."""

import pytest

from in_lab import as_alice, run


def test_energies_agree_between_x86_and_arm(draft):
    run = draft.report("bench.app", "cpu1,arm1", flags=["--only", "lammps-lj,lammps-eam", "--nodes", "1"])
    assert sum("2 answers on aarch64 and x86_64 agree" in note for note in run["notes"]) == 2
    assert [each["is_emulated"] for each in run["results"]] == [False, True] * 2


def test_picard_finds_the_planted_duplicates(draft):
    (result,) = draft.report("bench.app", "cpu1", flags=["--only", "picard-markduplicates"])["results"]
    assert result["details"]["answer"] == 10_000


def test_throttled_node_is_named(draft):
    assert not run("podman", "update", "--cpu-period=10000", "--cpu-quota=3000", "motley-cpu2").returncode
    try:
        findings = draft.report("bench.hpl", "cpu", 1)["findings"]
    finally:
        run("podman", "update", "--cpu-period=100000", "--cpu-quota=-1", "motley-cpu2")
    assert any(str(each).startswith("cpu2") and "slower" in str(each) for each in findings), findings


def test_sweep_solves_every_size_with_every_block(draft):
    results = draft.report("bench.hpl", "cpu1", flags=["--sweep"])["results"]
    assert len({each["problem"] for each in results if each["value"]}) == 16


@pytest.mark.parametrize("module", ["openmp", "mpi", "data", "pytorch", "tensorflow", "mkl", "intel-mpi"])
def test_environment_is_measured_and_still_loads(draft, module):
    try:
        results = draft.report("tune", "cpu1", flags=["--environment", module, "--repeats", "3"])["results"]
        assert any("gain" in each["details"] for each in results if each["problem"] == "final")
        as_alice(f"srun --nodelist=cpu1 bash -lc 'module load {module} && module unload {module}'")
    finally:
        (draft.folder / "tuned.yml").unlink(missing_ok=True)
        draft.report("software.build", flags=["--only", "bwa"])
