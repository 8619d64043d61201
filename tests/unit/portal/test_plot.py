"""The program that finds the numbers to plot, and the layout of the charts."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

from motley_portal.errors import Refused
from motley_portal.gate import plot
from motley_portal.plot.charts import Axis, charts
from motley_portal.plot.scanning import checked_pattern

RECORDED = Path(__file__).parents[2] / "support/recorded"


def scanned(pattern, *files, state=None, ending="growing"):
    command = [sys.executable, "-I", "-S", plot.__file__, pattern, ending, *files]
    while True:
        done = subprocess.run(
            command, input=json.dumps(state or {}), text=True, capture_output=True, check=True
        )
        if not (state := json.loads(done.stdout)).get("has_more"):
            return state


def values(state):
    return {name: [(low[2], low[0]) for low, _ in each["buckets"]] for name, each in state["series"].items()}


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("residual", "residual = 1.5e-3, after 7 rounds", [1.5e-3]),
        ("residual", "residual: -.5", [-0.5]),
        ("residual", "the residual is not known at step 7", []),
        ("residual", " residual   1.0D-3", [1e-3]),
        ("residual", "residual 0.25-100", [0.25e-100]),
        ("residual", "residual ********", []),
        ("residual", "residual information", []),
        ("residual", "residual -Infinity", [-math.inf]),
        ("L2", "L2 0.5", [0.5]),
        ("L2=", "L2=0.5", [0.5]),
        ("loss [0-9.]+", "loss 2.5e-4, 7 left", [2.5e-4]),
        (r"loss \d", "loss 25", [25]),
        ("E=([0-9.]+)", "E=1.0D+03", [1000]),
        (r"E=(\S+)", "E=3, E=4", [3, 4]),
        (r"(\d+)-\d+", "10-200", [10]),
        (r"(\w*)", "words", []),
    ],
)
def test_numbers_are_read(pattern, line, expected):
    assert [y for _, _, y in plot.reader_of(pattern)(line, {})] == expected


def test_groups_name_the_series_and_the_axis(tmp_path):
    (file := tmp_path / "out").write_text("step 10\na=1 b=2\rstep 20\r\n\x1b[1ma=\x1b[0m3 b=-nan\n")
    state = scanned(r"step (?P<x>\d+)|a=(?P<a>\S+) b=(\S+)", file)
    assert values(state) == {"a": [(10, 1), (20, 3)], "Group 3": [(10, 2)]}
    line = charts(state["series"], "", "")[1].lines[0]
    assert (line.invalid, line.first_invalid, math.isnan(line.last)) == (1, 20, True)


def test_lammps_in_each_thermo_style():
    found = values(scanned("lammps", RECORDED / "lammps.out"))
    assert [step for step, _ in found["Temp"]] == [0, 50, 100, 150, 200, 200, 250, 300, 300, 350, 350, 400]
    assert found["Temp"][::5] == [(0, 3), (200, 1.6219589), (350, 1.57119770096013)]
    assert found["KinEng"][2:4] == [(300, 2.6168944), (300, 2.6169)]
    assert list(found)[:6] == ["Temp", "E_pair", "E_mol", "TotEng", "Press", "KinEng"]
    assert len(found) == 14


def test_openfoam_gives_each_fields_first_residual_of_a_step():
    state = scanned("OpenFOAM", RECORDED / "openfoam.out")
    assert values(state)["p"][:3] == [(0.005, 1), (0.01, 0.428925), (0.015, 0.131584)]
    (chart,) = charts(state["series"], "OpenFOAM", "")
    assert chart.y.is_log
    assert [(line.name, line.values) for line in chart.lines] == [("Ux", 10), ("Uy", 10), ("p", 10)]

    regions = charts(scanned("openfoam", RECORDED / "openfoam-regions.out")["series"], "openfoam", "")
    last = {chart.title: line.last for chart in regions for line in chart.lines if line.name == "h"}
    assert (len(last), last["Initial residual in topAir"]) == (5, 0.89070425)


@pytest.mark.parametrize("name", ["lammps", "openfoam"])
def test_output_that_arrives_in_pieces_gives_the_same(name, tmp_path):
    whole, file, state = (RECORDED / f"{name}.out").read_bytes(), tmp_path / "out", None
    for end in range(0, len(whole) + 1100, 1100):
        file.write_bytes(whole[:end])
        state = scanned(name, file, state=state)
    assert state["series"] == scanned(name, file)["series"]


def test_unfinished_line_waits_and_a_rewritten_file_starts_afresh(tmp_path):
    (file := tmp_path / "out").write_text("r 1\nr 2.5e-1")
    assert values(state := scanned("r", file, tmp_path / "missing", "/dev/null")) == {"Value": [(1, 1)]}
    assert values(scanned("r", file, state=state, ending="whole")) == {"Value": [(1, 1), (2, 0.25)]}
    file.write_text("r 7\nr 8\nr 9\n")
    assert values(scanned("r", file, state=state)) == {"Value": [(1, 7), (2, 8), (3, 9)]}


def test_long_run_keeps_its_ends_and_its_spikes_in_few_points(tmp_path):
    ys = {0: 3, 123_457: 900, 200_001: -7, 299_999: 4}
    (file := tmp_path / "out").write_text("".join(f"r {ys.get(n, n % 5)}\n" for n in range(300_000)))
    state = scanned("r", file)
    (chart,) = charts(state["series"], "r", "")
    assert chart.lines[0][2:6] == (300_000, 4, -7, 900)
    assert (chart.x.low, chart.x.high) == (1, 300_000)
    assert len(json.dumps(state)) < 30_000


def test_series_are_bounded(tmp_path):
    (file := tmp_path / "out").write_text("".join(f"Step c{n}\n1 2\n" for n in range(1000)))
    state = scanned("lammps", file)
    assert (len(state["series"]), state["is_cut"]) == (plot.MOST_SERIES, True)


@pytest.mark.parametrize("pattern", ["(a+)+b", "(?:(){4000000000}){4000000000}"])
def test_catastrophic_pattern_is_given_up(pattern, tmp_path):
    (file := tmp_path / "out").write_text("a" * 100 + "\n")
    assert "too slow" in scanned(pattern, file)["error"]


@pytest.mark.parametrize("pattern", ["(", "a{99999999999999999999}", "a\nb", "a" * 201, "(?au)x"])
def test_bad_pattern_is_refused(pattern):
    with pytest.raises(Refused):
        checked_pattern(pattern)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0, 0),
        (5, 5),
        (-2.2990, -2.2909),
        (-1.7e308, 1.7e308),
        (5e-324, 1e-323),
        (1e9, 1e9 + 0.01),
        (0.1, 0.3),
    ],
)
def test_axis_holds_its_values_and_tells_its_ticks_apart(low, high):
    for axis in [Axis.linear(low, high), *([Axis.logarithmic(low, high)] if low > 0 else [])]:
        assert 0 <= axis.place(low) <= axis.place(high) <= 100
        assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8
