"""What is read from HPL, hpcc, LAMMPS and NAMD. No figure comes from a run that went wrong."""

import json

import pytest

from made_up_runs import hpcc_log, hpl_row, lammps_log, namd_log
from motley.bench.logs import read_log
from motley.model.errors import Unreadable
from samples import sample


@pytest.mark.parametrize(
    ("name", "key", "values"),
    [
        ("hpl/netlib-2.3.out", "gflops", [832.95]),
        ("hpl/intel-mkl.out", "gflops", [2510.37]),
        ("hpcc/perfkit.txt", "gflops", [33.18]),
        ("hpcc/perfkit.txt", "memory_bandwidth", [4 * 5.92076]),
        ("hpcc/perfkit.txt", "latency", [0.34659]),
        ("lammps/2018-three-runs.log", "speed", [1073.042, 1052.667, 1083.738]),
        ("lammps/2024-five-runs.log", "speed", [858.515, 864.573, 878.932, 1329.679]),
        ("lammps/2024-five-runs.log", "energy", [-5.6053, -5.03902, -5.0435, -5.0435]),
        ("namd/namd3.0.1-not-apoa1.log", "speed", [(1 / 0.171264 + 1 / 0.162879) / 2]),
        ("namd/namd3.0.1-not-apoa1.log", "atoms", [44200]),
    ],
)
def test_real_log(motley, name, key, values):
    figures = json.loads(motley("bench.read", "--log", sample(name), "--json")[1])["figures"]
    assert [each[key] for each in figures if key in each] == pytest.approx(values, rel=1e-5)


def test_real_log_without_a_result_is_refused(motley):
    status, _, said = motley("bench.read", "--log", sample("hpl/no-result.out"))
    assert (status, "HPL printed no result" in said) == (2, True)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("HPLinpack\n1 tests completed and passed residual checks\n", "no result"),
        ("HPLinpack\n" + hpl_row(check="3.1e+05 ...... FAILED"), "residual check failed"),
        ("HPLinpack\n" + hpl_row(check="20.5 ...... PASSED"), "residual check failed"),
        ("HPLinpack\n" + hpl_row(check="-nan ...... PASSED"), "residual check failed"),
        ("HPLinpack\n" + hpl_row(check="") + hpl_row(), "did not check"),
        ("HPLinpack\n" + hpl_row(gflops=0), "Gflop/s is"),
        (hpcc_log(hpl_row(), 2, success=0), "own checks failed"),
        (hpcc_log(hpl_row(), 2, triad=-1), "StarSTREAM_Triad"),
        (hpcc_log(hpl_row(), 2).partition("End of")[0], "did not get to its summary"),
        (lammps_log(9, 2) + "ERROR: Lost atoms", "Lost atoms"),
        (lammps_log(5e-07, 2, steps=0), "no run with steps"),
        (lammps_log(9, 2, energy="-nan"), "total energy"),
        (lammps_log(9, 2).partition("Total")[0], "stops before"),
        (namd_log(()), "no benchmark time"),
        (namd_log() + "FATAL ERROR: CUDA error", "CUDA error"),
        (namd_log().partition("Wall")[0], "stops before"),
        ("", "not the whole output"),
    ],
)
def test_unsound_run_gives_no_figure(text, why):
    with pytest.raises(Unreadable, match=why):
        read_log(text)


def test_namd_gives_nanoseconds_a_day_from_either_unit():
    assert [read_log(namd_log([each]))[1][0].speed for each in ("0.25 days/ns", "4 ns/day")] == [4, 4]


def test_lammps_gives_the_last_energy_and_a_lone_rank_no_latency():
    run = read_log(lammps_log(50, 4))[1][0]
    assert (run.speed, run.energy) == (100, -4.62)
    assert read_log(hpcc_log(hpl_row(), 1))[1][1].latency is None


def test_log_saved_on_windows_reads_the_same(motley, tmp_path):
    (tmp_path / "log").write_text(hpcc_log(hpl_row(), 2), encoding="utf-8-sig", newline="\r\n")
    assert "gflops 100," in motley("bench.read", "--log", tmp_path / "log")[1]
