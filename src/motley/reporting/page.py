"""The report as one page, which needs no other file."""

import base64
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from motley.bench import comparing, tables
from motley.bench.results import Result, Run
from motley.derive.summary import HOST_HEADINGS, host_rows, summary
from motley.drawing.diagram import diagram_svg
from motley.grouping import grouped
from motley.model.hostlist import Hostlist, brief, in_order
from motley.model.site import Site
from motley.model.units import format_figure
from motley.reporting import charts
from motley.reporting.history import History, history_of, subject
from motley.reporting.usage import Month, capacities

MOST_SERIES = 9
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["picture"] = lambda svg: (
    f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
)


def report_page(
    site: Site,
    verified: dict[str, Any] | None,
    runs: list[Run],
    months: list[Month],
    gaps: dict[str, list[str]],
) -> str:
    """`gaps` has, for each part of the page, sentences on what is missing there."""
    described = summary(site, list(site.hosts.values()))
    return TEMPLATES.get_template("page.html.j2").render(
        site=described,
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        host_headings=HOST_HEADINGS,
        host_rows=host_rows(described["hosts"]),
        diagram=diagram_svg(site),
        verified=verified and _verified(verified),
        benchmarks=_benchmarks(site, runs) if runs else None,
        usage=_usage(site, months) if months else None,
        gaps=gaps,
    )


def _verified(report: dict[str, Any]) -> dict[str, Any]:
    checks = report["checks"]
    groups = grouped(checks, lambda each: (each["status"], each["name"], each["message"]))
    rows = [
        (status, name, brief(each["subject"] for each in alike), message)
        for (status, name, message), alike in groups.items()
    ]
    return report | {
        "tally": Counter(each["status"] for each in checks),
        "others": sorted(row for row in rows if row[0] != "passed"),
        "passed": [row[1:3] for row in rows if row[0] == "passed"],
    }


def _benchmarks(site: Site, runs: list[Run]) -> dict[str, Any]:
    history = history_of(runs)
    newest, hosts = history.newest.values(), site.hosts.keys()
    results = [each for each in newest if not each.is_pinned or hosts >= {*Hostlist.parse(each.hosts)}]
    slow = list(comparing.stragglers(results))
    last = {run.command: run for run in runs if run.command != "hpl"}
    # Those of HPL are found anew, as a node may have been measured again since.
    findings = [sentence for _, sentence in slow] + [each for run in last.values() for each in run.findings]
    shown = [each for each in results if each.benchmark != "hpl-sweep" and each.problem != "trial"]
    dates = {history.dates[subject(each)] for each in results}
    return {
        "headings": (*tables.HEADINGS[:5], "Before", "Speed", "", "Date"),
        "rows": [_row(alike, history) for alike in tables.alike_sets(shown)],
        "faults": [*comparing.by_message(each for each in results if each.status == "failed"), *findings],
        "notes": [*dict.fromkeys(note for run in runs if run.started in dates for note in run.notes)],
        "charts": _benchmark_charts(results, history, [each for each, _ in slow]),
    }


def _row(alike: list[Result], history: History) -> tuple[str, ...]:
    *cells, remarks = tables.row(alike)
    before, gain = history.change(alike) or (None, None)
    date = max(history.dates[subject(each)] for each in alike)
    return *cells, format_figure(before), "-" if gain is None else f"{gain:+.1%}", remarks, f"{date:%Y-%m-%d}"


def _benchmark_charts(results: list[Result], history: History, slow: list[Result]) -> list[charts.Chart]:
    timed, drawn = [each for each in results if each.speed], []
    pinned = (each for each in timed if each.is_pinned)
    for alike in grouped(pinned, lambda each: (each.benchmark, each.kind)).values():
        by_name = {each.hosts: each for each in alike}
        drawn.append(charts.by_host([by_name[name] for name in in_order(by_name)], history, slow))
    for name, alike in grouped((each for each in timed if not each.is_pinned), lambda e: e.benchmark).items():
        if name == "hpl-sweep":
            drawn += map(charts.by_size, grouped(alike, lambda each: (each.kind, each.nodes)).values())
        elif name != "hpl" and not name.startswith("tune "):
            drawn.append(charts.by_nodes(alike, history))
    return drawn


def _hours(months: list[Counter[str]]) -> dict[str, list[float]]:
    """The largest first."""
    names = [name for name, _ in sum(months, Counter[str]()).most_common()]
    return {name: [month[name] / 3600 for month in months] for name in names}


def _usage(site: Site, months: list[Month]) -> dict[str, Any]:
    names, cpus = [month.name for month in months], capacities(site)
    partitions = _hours([month.partitions for month in months])
    shares = {
        name: [
            100 * used / cpus[name] / (month.hours or 1) for used, month in zip(hours, months, strict=True)
        ]
        for name, hours in partitions.items()
        if cpus.get(name)
    }
    ranked = list(_hours([month.applications for month in months]).items())
    applications = dict(ranked[:MOST_SERIES])
    if rest := [hours for _, hours in ranked[MOST_SERIES:]]:
        applications[f"({len(rest)} others)"] = [*map(sum, zip(*rest, strict=True))]
    drawn = [charts.by_month("By application", "CPU hours", names, applications, True)]
    if busiest := dict(list(shares.items())[:MOST_SERIES]):
        drawn.insert(0, charts.by_month("By partition", "% of its CPUs", names, busiest, False))

    def cells(hours: list[float], percents: list[float]) -> list[str]:
        said = [f" ({percent:.1f}%)" for percent in percents] or [""] * len(hours)
        return [f"{used:,.{2 if used < 10 else 0}f}{share}" for used, share in zip(hours, said, strict=True)]

    return {
        "months": names,
        "charts": drawn,
        "partitions": [(name, *cells(hours, shares.get(name, []))) for name, hours in partitions.items()],
        "applications": [(name, *cells(hours, [])) for name, hours in applications.items()],
    }
