"""The report as one page, which needs no other file."""

import base64
import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from motley.bench import comparing, tables
from motley.bench.figures import percent, ratio
from motley.bench.results import Result, Run
from motley.checks.latest import Kept, Latest
from motley.derive.summary import HOST_HEADINGS, host_rows, summary
from motley.drawing.diagram import diagram_svg
from motley.grouping import grouped
from motley.model.hostlist import Hostlist, brief, in_order
from motley.model.site import Site
from motley.model.units import counted, format_figure
from motley.reporting import charts
from motley.reporting.history import History, history_of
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
    verified: Latest | None,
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
        verified=_verified(site, verified) if verified else None,
        benchmarks=_benchmarks(site, runs) if runs else None,
        usage=_usage(site, months) if months else None,
        gaps=gaps,
    )


def _verified(site: Site, latest: Latest) -> dict[str, Any]:
    def subject(alike: list[Kept]) -> str:
        names, first = {name for each in alike for name in each.names}, alike[0]
        if not names or (first.subject in ("cluster", first.topic) and names == site.hosts.keys()):
            return first.subject
        return f"{first.topic}: {brief(names)}" if first.topic else brief(names)

    groups = grouped(
        latest.checks, lambda each: (each.status, each.name, each.topic, each.message, each.ended)
    )
    rows = [
        (status, name, subject(alike), why, ended) for (status, name, _, why, ended), alike in groups.items()
    ]
    unchecked = grouped(latest.unchecked, lambda each: each.name)
    return {
        # A check of many hosts counts once, however many runs its result comes from.
        "tally": Counter(
            key[0] for key in {(each.status, each.name, each.subject) for each in latest.checks}
        ),
        "times": sorted({each.ended for each in latest.checks}),
        "others": sorted(row for row in rows if row[0] != "passed"),
        "passed": sorted((name, on, ended) for status, name, on, _, ended in rows if status == "passed"),
        "unchecked_count": counted(len(latest.unchecked), "check"),
        "unchecked": [
            (
                name,
                brief(each.subject for each in alike if each.is_of_host)
                or ", ".join(each.subject for each in alike),
            )
            for name, alike in unchecked.items()
        ],
    }


def _benchmarks(site: Site, runs: list[Run]) -> dict[str, Any]:
    history = history_of(runs)
    newest, hosts = history.newest.values(), site.hosts.keys()
    results = [each for each in newest if not each.is_pinned or hosts >= {*Hostlist.parse(each.hosts)}]
    slow = list(comparing.stragglers(results))
    # Those of HPL are found anew, as a node may have been measured again since.
    findings, notes = [sentence for _, sentence in slow], dict[str, str]()
    standing = grouped(results, lambda each: history.run_of(each).name)
    for run in (run for run in runs if run.name in standing):
        findings += _still_true(run.findings, run, standing[run.name]) if run.command != "hpl" else []
        # Earlier releases kept a tuning's medians, from which the gain in its note does not follow.
        if run.command != "tune" or all(each.size for each in run.results):
            notes |= dict.fromkeys(_still_true(run.notes, run, standing[run.name]), f"{run.started:%Y-%m-%d}")
    shown = [each for each in results if each.benchmark != "hpl-sweep" and each.problem != "trial"]
    return {
        "headings": (*tables.HEADINGS[:-1], "Before", "Speed", "", "Date"),
        "rows": [_row(alike, shown, history) for alike in tables.alike_sets(shown)],
        "caveat": tables.SMALL if any(each.size == "small" and each.value for each in results) else "",
        "faults": [*comparing.by_message(each for each in results if each.status == "failed"), *findings],
        "notes": [f"{note} ({date})" for note, date in notes.items()],
        "charts": _benchmark_charts(results, history, [each for each, _ in slow]),
    }


def _still_true(sentences: list[str], run: Run, standing: list[Result]) -> list[str]:
    """Without those on a benchmark that has been run again since."""
    replaced = {each.benchmark for each in run.results} - {each.benchmark for each in standing}
    return [each for each in sentences if re.split("[,: ]", each)[0] not in replaced]


def _row(alike: list[Result], table: list[Result], history: History) -> tuple[str, ...]:
    *cells, remarks = tables.row(alike, table)
    before = speed = "-"
    if change := history.change(alike):
        before = format_figure(change.before)
        speed = "-" if change.gain is None else f"{change.gain:+.1%}"
        if change.count < len(alike):
            before += f" for {change.count} of them, which now give {format_figure(change.now)}"
    dates = sorted({f"{history.run_of(each).started:%Y-%m-%d}" for each in alike})
    return *cells, before, speed, remarks, f"{dates[0]} to {dates[-1]}" if dates[1:] else dates[0]


def _benchmark_charts(results: list[Result], history: History, slow: list[Result]) -> list[charts.Chart]:
    """Figures of different sizes never share a plot."""
    timed, drawn = [each for each in results if each.speed], []
    pinned = (each for each in timed if each.is_pinned)
    for alike in grouped(pinned, lambda each: (each.benchmark, each.kind, each.size, each.problem)).values():
        by_name = {each.hosts: each for each in alike}
        drawn.append(charts.by_host([by_name[name] for name in in_order(by_name)], history, slow))
    unpinned = (each for each in timed if not each.is_pinned)
    for (name, _), alike in grouped(unpinned, lambda each: (each.benchmark, each.size)).items():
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
            ratio(used, month.hours) / cpus[name] if month.hours else 0
            for used, month in zip(hours, months, strict=True)
        ]
        for name, hours in partitions.items()
        if cpus.get(name)
    }
    ranked = list(_hours([month.applications for month in months]).items())
    applications = dict(ranked[:MOST_SERIES])
    if rest := [hours for _, hours in ranked[MOST_SERIES:]]:
        applications[f"({len(rest)} others)"] = [*map(sum, zip(*rest, strict=True))]
    drawn = [charts.by_month("By application", "CPU hours", names, applications, True)]
    if busiest := {name: [100 * each for each in own] for name, own in list(shares.items())[:MOST_SERIES]}:
        drawn.insert(0, charts.by_month("By partition", "% of its CPUs", names, busiest, False))

    def cells(hours: list[float], parts: list[float]) -> list[str]:
        said = [f" ({percent(part, 1)})" for part in parts] or [""] * len(hours)
        return [
            f"{format_figure(used) if used else 0}{share}" for used, share in zip(hours, said, strict=True)
        ]

    rows = [
        (name, cpus.get(name, "-"), *cells(hours, shares.get(name, []))) for name, hours in partitions.items()
    ]
    return {
        "months": names,
        "charts": drawn,
        "partitions": [*rows, ("hours counted", "", *cells([month.hours for month in months], []))],
        "applications": [(name, *cells(hours, [])) for name, hours in applications.items()],
    }
