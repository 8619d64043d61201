"""The report's page, its comparisons, and utilisation."""

import base64
import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from motley.bench.results import Result, Run, keep, kept_runs
from motley.checks.latest import Kept, Latest
from motley.reporting import usage
from motley.reporting.history import Change, history_of
from motley.reporting.page import report_page
from motley.reporting.usage import Month, add_jobs, application_names, months_to
from sites import load, tiny_with


def result(value, hosts="node1", **more):
    facts = {
        "benchmark": "hpl",
        "kind": "box",
        "arch": "x86_64",
        "nodes": 1,
        "is_pinned": True,
        "unit": "Gflop/s",
    }
    return Result(
        **facts | {"hosts": hosts, "value": value, "status": "passed" if value else "failed"} | more
    )


def run(day, *results):
    return Run(
        command="hpl", name=f"run{day}", started=datetime(2026, 1, day, tzinfo=UTC), results=list(results)
    )


def cells(page):
    return re.findall(r"<td[^>]*>([^<]*)", page)


def test_run_before_is_the_last_that_passed_with_the_same_problem():
    runs = [
        run(1, result(100), result(90, "node2")),
        run(2, result(None)),
        run(3, result(5, problem="small")),
    ]
    history = history_of([*runs, run(4, newest := result(110))])
    assert [each.value for each in history.newest.values()] == [90, 110]
    assert history.change([newest]) == Change(1, 100, 110, pytest.approx(0.1))


def test_shorter_time_is_a_gain_and_an_emulated_one_is_none():
    for more, gain in (({"is_lower_better": True}, 1), ({"is_emulated": True}, None)):
        history = history_of([run(1, result(10, **more)), run(2, newest := result(5, **more))])
        assert history.change([newest]) == Change(1, 10, 5, gain)


def test_small_run_stands_beside_the_full_one_until_the_next_full_one(tmp_path):
    def stream(value, name, size):
        return result(value, benchmark=name, size=size, problem=size, unit="GB/s")

    runs = [run(1, stream(90, "memory-bandwidth", "full")), run(2, stream(800, "cache-bandwidth", "small"))]
    shown = cells(report_page(load(tmp_path), None, runs, [], {}))
    assert {"full", "90.00 GB/s", "small", "800.0 GB/s", "too small to measure the memory"} <= {*shown}
    assert not any("%" in cell for cell in shown)
    history = history_of([*runs, run(3, newest := stream(99, "memory-bandwidth", "full"))])
    assert (list(history.newest.values()), history.change([newest]).before) == ([newest], 90)


def test_tunings_of_different_sizes_are_not_compared():
    def tuned(value, size):
        return result(value, benchmark="tune mpi", is_pinned=False, problem="final", size=size)

    assert history_of([run(1, tuned(9, "full")), run(2, small := tuned(1, "small"))]).change([small]) is None


def test_change_of_some_nodes_comes_with_their_own_median(tmp_path):
    runs = [run(1, result(100)), run(2, result(95), result(101, "node2"), result(102, "node3"))]
    shown = cells(report_page(load(tmp_path), None, runs, [], {}))
    assert {"101.0 Gflop/s", "100.0 for 1 of them, which now give 95.00", "-5.0%"} <= {*shown}


def test_small_run_of_the_last_release_is_not_the_memorys_bandwidth(tmp_path):
    site = load(tmp_path)
    for day, n in ((1, 80000), (2, 1536)):
        keep(site, run(day, result(day, benchmark="memory-bandwidth", problem=f"N={n}")))
    for file in tmp_path.glob("results/*/results.json"):
        file.write_text(file.read_text().replace('"size": "",', ""))
    newest = history_of(kept_runs(site)[0]).newest.values()
    assert [(each.benchmark, each.size) for each in newest] == [
        ("memory-bandwidth", ""),
        ("cache-bandwidth", "small"),
    ]


@pytest.mark.parametrize(
    ("registered", "first_job", "hours"), [(1, 0.5, 1), (1, 3, 3), (9000, 1, 342), (None, 1, 342)]
)
def test_use_is_counted_from_when_accounting_began(tmp_path, monkeypatch, registered, first_job, hours):
    now = datetime(2028, 3, 15, 6, tzinfo=UTC)
    monkeypatch.setattr(usage, "months_to", lambda _, count: months_to(now, count))
    monkeypatch.setattr(usage, "first_registered", lambda _: registered and now - timedelta(hours=registered))
    monkeypatch.setattr(usage, "first_job_start", lambda *_: now - timedelta(hours=first_job))
    slurm = SimpleNamespace(usage=lambda start, end: [["1", "main", "36", "x"]] * (end == now))
    (month,) = usage.read_usage(site := load(tmp_path), slurm, 12)
    assert month.hours == hours
    assert f"0.01000 ({100 * 0.01 / 96 / hours:.2g}%)" in cells(report_page(site, None, [], [month], {}))


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        ("pi.x86 pi.x86_64 pi.aarch64 python3.11 hdf5 namd2 namd3", None),
        ("run1 run2 run30 run", "run* run"),
        ("sweep_1_2 sweep-0.5.sh 17", "sweep (unnamed)"),
    ],
)
def test_only_the_number_of_a_series_is_taken_off_a_name(names, shown):
    add_jobs(month := Month("2026-01", 1), [["1", "a", "1", name] for name in names.split()], {})
    assert month.applications.keys() == {*(shown or names).split()}


def test_months_cross_a_year_and_the_last_ends_now():
    now = datetime(2028, 3, 2, tzinfo=UTC)
    found = [(f"{start:%Y-%m}", (end - start).days) for start, end in months_to(now, 4)]
    assert found == [("2027-12", 31), ("2028-01", 31), ("2028-02", 29), ("2028-03", 1)]


def test_application_is_known_by_its_steps_or_else_by_the_jobs_name(tmp_path):
    site = load(
        tmp_path,
        tiny_with("software: {path: /apps, applications: [lammps, bwa], environments: [data, pytorch]}"),
    )
    jobs = "1 a 100 melt,1.batch  100 batch,1.0  5 hostname,1.1  2 lmp,2 a 20 my_BWA_run.sh,3 b 3 sweep-12.sh"
    jobs += ",4 b 4 wrap,4.0  4 python,5 b 5 wrap,6 a|b 0 waiting,7 b 6 sweep-13.sh"
    add_jobs(
        month := Month("2026-01", 1), [row.split(" ") for row in jobs.split(",")], application_names(site)
    )
    assert month.partitions == {"a": 120, "b": 18}
    assert month.applications == {"lammps": 100, "bwa": 20, "sweep": 9, "python": 4, "(unnamed)": 5}


def test_page_needs_no_other_file_and_text_stays_text(tmp_path):
    text = "<script>$x^{$ \x1b 名"
    verified = Latest([Kept(name="job runs", subject="node1", status="failed", message=text)], [])
    runs = [
        run(1, result(100), result(100, "node2")),
        run(2, result(100), result(80, "node2"), result(None, "node3")),
    ]
    month = Month("2026-01", 10, Counter(main=96 * 3600, gone=3600), Counter({text: 3600}))
    page = report_page(load(tmp_path), verified, runs, [month], {})
    assert "<script" not in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#].*?)"', page)} == {"data:"}
    pictures = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall(r'base64,(.*?)"', page)]
    assert (len(pictures), "<script>$x^{$" in "".join(pictures[-1].itertext())) == (4, True)
    assert {"96.00 (10.0%)", "96", "10.00", "1.000", "90.00 Gflop/s", "100.0", "-10.0%"} <= {*cells(page)}
    assert "node2 is 20% slower than its peers" in page
    assert "failed: hpl on node3" in page


def test_report_is_written_offline_and_tells_a_damaged_result(motley, tmp_path):
    keep(load(tmp_path), run(1, result(123)))
    (tmp_path / "results/cut").mkdir()
    (tmp_path / "results/cut/results.json").write_text('{"format": 1, "resul')
    status, out, _ = motley(
        "report", "--site", tmp_path, "--out", tmp_path / "page.html", "--offline", "--json"
    )
    assert (status, "cut/results.json is left out" in "".join(json.loads(out)["left_out"])) == (1, True)
    assert "123.0 Gflop/s" in cells((tmp_path / "page.html").read_text())
