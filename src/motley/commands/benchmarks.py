"""Benchmarks, tuning, and the report."""

import textwrap
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motley.commands.common import command, finish, names_in, open_site, say, waiting_seconds, whole_number
from motley.commands.views import plain_table, print_trimmed
from motley.model.errors import BadInput, Unreadable, quoted, suggest
from motley.model.saved import read_saved
from motley.model.site import Site

if TYPE_CHECKING:
    from motley.bench.results import Run
    from motley.bench.session import Options

RUNNING = {
    "user": "Who runs the jobs. Default: `benchmarks.user`, or a local user who may use the nodes.",
    "size": "full, or small: problems of seconds. Default: `benchmarks.size`.",
    "wait": "Give up when none of the jobs has run for this long. Default: 4h.",
}


def _options(site: Site, hosts: str | None, user: str | None, size: str | None, wait: str) -> "Options":
    from motley.bench.session import Options

    if (chosen := (size or site.description.benchmarks.size).lower()) not in ("full", "small"):
        raise BadInput(f"--size: {quoted(size)} is not known; {suggest(chosen, ('full', 'small'))}")
    return Options(site.select(hosts), user, chosen == "small", waiting_seconds(wait), say)


def _finish(site: Site, run: "Run", as_json: bool) -> None:
    from motley.bench.results import results_folder

    folder = results_folder(site) / run.name
    report = {**run.model_dump(mode="json"), "folder": str(folder)}
    finish(report, as_json, lambda _: _print_run(run, folder))


@command(
    sweep="Try sizes and block sizes, on one node of each type and across its nodes.",
    memory="The percentage of the nodes' memory that the matrix takes. Default: 80.",
    order="N, for one node; across nodes it grows with their memory. Default: from --memory.",
    block="NB. Default: from N and the grid.",
    **RUNNING,
)
def hpl(
    site: str = ".",
    hosts: str | None = None,
    sweep: bool = False,
    memory: str = "80",
    order: str | None = None,
    block: str | None = None,
    user: str | None = None,
    size: str | None = None,
    wait: str = "4h",
    json: bool = False,
) -> None:
    """Run HPL on each node and across nodes, with memory and MPI bandwidth."""
    from motley.bench.hpl_problem import Wishes
    from motley.bench.run_hpl import bench_hpl

    share = whole_number("memory", memory.removesuffix("%"), 1, 95) / 100
    n = whole_number("order", order, 100, 10**8) if order else None
    nb = whole_number("block", block, 8, 4096) if block else None
    loaded = open_site(site)
    options = _options(loaded, hosts, user, size, wait)
    _finish(loaded, bench_hpl(loaded, options, Wishes(share, options.is_small, n, nb), sweep), json)


@command(
    only="Benchmarks, with commas between. Default: all that have their files; `bench.list` shows them.",
    nodes="Node counts for those that scale, like 1,2,4. Default: each benchmark's own.",
    **RUNNING,
)
def app(
    site: str = ".",
    hosts: str | None = None,
    only: str | None = None,
    nodes: str | None = None,
    user: str | None = None,
    size: str | None = None,
    wait: str = "4h",
    json: bool = False,
) -> None:
    """Run application benchmarks on each node type."""
    from motley.bench.run_apps import bench_app

    counts = [whole_number("nodes", word.strip(), 1, 100_000) for word in nodes.split(",")] if nodes else []
    loaded = open_site(site)
    options = _options(loaded, hosts, user, size, wait)
    _finish(loaded, bench_app(loaded, options, names_in(only), counts), json)


@command("list")
def list_benchmarks(site: str = ".", json: bool = False) -> None:
    """Show the declared benchmarks, and what each still needs."""
    from motley.bench.files import load_benchmarks
    from motley.bench.run_apps import unmet_need

    loaded = open_site(site)
    rows = {
        name: each.model_dump(include={"summary", "modules", "nodes", "tunes"})
        | {"lacks": unmet_need(loaded, each)}
        for name, each in load_benchmarks(loaded.folder).items()
    }
    finish({"ok": True, "benchmarks": rows}, json, _print_declared)


@command(log="The output of HPL, hpcc, LAMMPS or NAMD. Required.")
def read(log: str | None = None, json: bool = False) -> None:
    """Print the figures of a saved log, if its run was sound."""
    from motley.bench.logs import read_log

    if log is None:
        raise BadInput("--log is missing; name the file to read")
    try:
        program, found = read_log(read_saved(Path(log), 256))
    except Unreadable as why:
        raise BadInput(f"{log}: {why}") from None
    finish({"ok": True, "program": program, "figures": [*map(asdict, found)]}, json, _print_log)


@command(
    environment="The module to tune, like openmp, mpi, data or mkl. Required.",
    kind="A node type, by the name of its hardware. Default: each.",
    repeats="Runs of each setting, and twice as many for the best. Default: 5.",
    **RUNNING,
)
def tune(
    site: str = ".",
    environment: str | None = None,
    kind: str | None = None,
    hosts: str | None = None,
    repeats: str = "5",
    user: str | None = None,
    size: str | None = None,
    wait: str = "4h",
    json: bool = False,
) -> None:
    """Find faster settings for an environment, and have its module use them."""
    from motley.bench import tune as operation

    if environment is None:
        raise BadInput("--environment is missing; `bench.list` shows what can be tuned")
    rounds, loaded = whole_number("repeats", repeats, 3, 50), open_site(site)
    options = _options(loaded, hosts, user, size, wait)
    _finish(loaded, operation.tune(loaded, options, environment, kind, rounds), json)


@command(
    out="The file to write. Default: report.html.",
    months="Months of utilisation, this one included. Default: 12.",
    verify="Run `verify` first. Default: show each check's latest result.",
    offline="Connect to no host, and leave utilisation out.",
)
def report(
    site: str = ".",
    out: str = "report.html",
    months: str = "12",
    verify: bool = False,
    offline: bool = False,
    json: bool = False,
) -> None:
    """Write one HTML page: the cluster, its checks, benchmarks and utilisation."""
    from motley.reporting.report import write_report

    if verify and offline:
        raise BadInput("--verify needs the hosts; leave out --offline")
    count = 0 if offline else whole_number("months", months, 1, 60)
    written = write_report(open_site(site), Path(out), count, verify, say)
    finish(written, json, lambda _: print(*written["left_out"], f"Wrote {written['out']}", sep="\n"))


def _print_run(run: "Run", folder: Path) -> None:
    from motley.bench import comparing, tables

    table = plain_table(*tables.HEADINGS)
    for alike in tables.alike_sets(run.results):
        table.add_row(*tables.row(alike, run.results))
    if table.rows:
        print_trimmed(table, "")
    findings = (f"look at: {each}" for each in run.findings)
    caveat = [tables.SMALL] if any(each.size == "small" and each.value for each in run.results) else []
    for line in (*caveat, *run.notes, *comparing.by_message(run.results), *findings):
        print(textwrap.indent(line, "    ").lstrip())
    tally = Counter(each.status for each in run.results)
    print(f"{tally['passed']} passed, {tally['failed']} failed, {tally['skipped']} skipped; kept in {folder}")


def _print_declared(report: dict[str, Any]) -> None:
    table = plain_table("Benchmark", "Nodes", "Modules", "Summary", "")
    for name, each in report["benchmarks"].items():
        note = each["lacks"] or (f"for `tune --environment {each['tunes']}`" if each["tunes"] else "")
        nodes, modules = ",".join(map(str, each["nodes"])), " ".join(each["modules"])
        table.add_row(name, nodes, modules, each["summary"], note)
    print_trimmed(table)


def _print_log(report: dict[str, Any]) -> None:
    for figures in report["figures"]:
        known = {key: f"{value:.8g}" if isinstance(value, float) else value for key, value in figures.items()}
        words = (f"{key.replace('_', ' ')} {value}" for key, value in known.items() if value is not None)
        print(f"{report['program']}: {', '.join(words)}")
