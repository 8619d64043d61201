"""Results as rows, for the terminal and the report. A percentage follows from the figures in its row."""

import statistics
from collections.abc import Iterable

from motley.bench import stream
from motley.bench.figures import percent, ratio, speed_ratio
from motley.bench.results import Result
from motley.bench.tuning import in_words
from motley.grouping import grouped
from motley.model.units import counted, format_figure

HEADINGS = ("Benchmark", "Hardware", "Nodes", "Size", "Problem", "Result", "")
SMALL = "A small run shows only that a benchmark works. For the cluster's speed, use --size full."


def alike_sets(results: Iterable[Result]) -> list[list[Result]]:
    """Those that passed. All nodes, or pairs, of one type make one row."""
    passed = (each for each in results if each.status == "passed")
    sets = grouped(
        passed,
        lambda e: (e.benchmark, e.kind, e.nodes, e.size, e.problem, in_words(e.settings), e.is_emulated),
    )
    names = list(dict.fromkeys(key[0] for key in sets))
    return [sets[key] for key in sorted(sets, key=lambda key: (names.index(key[0]), key[1], key[3], key[2]))]


def middle(alike: list[Result]) -> float:
    return statistics.median(each.value or 0 for each in alike)


def row(alike: list[Result], table: Iterable[Result]) -> tuple[str, ...]:
    """`table` has the results of all rows, as one may be held against another."""
    first = alike[0]
    problem = first.problem
    if first.benchmark.startswith("tune "):
        problem += f": {in_words(first.settings) or 'default'}"
    figure, remarks = f"{format_figure(middle(alike))} {first.unit}", "; ".join(_remarks(alike, table))
    return first.benchmark, first.kind, str(first.nodes), first.size or "not kept", problem, figure, remarks


def _remarks(alike: list[Result], table: Iterable[Result]) -> list[str]:
    first, remarks = alike[0], []
    if first.is_emulated:
        return ["meaningless: emulated"]
    details = first.details
    series = (each for each in table if each.speed and _series(each) == _series(first))
    if peak := details.get("peak"):
        remarks.append(f"{percent(ratio(middle(alike), peak))} of {format_figure(peak)} peak")
    if "efficiency" in details:
        remarks.append(_efficiency(first, min(series, key=lambda each: each.nodes)))
    elif "gain" in details and (default := next((each for each in series if not each.settings), None)):
        gain = speed_ratio(first.value, default.value, first.is_lower_better) - 1
        remarks.append(
            f"speed {gain:+.1%} against {format_figure(default.value)}, noise {details['noise']:.1%}"
        )
    if "array_bytes" in details:
        sizes = {"arrays": details["array_bytes"], "caches": details.get("cache_bytes")}
        remarks.append(", ".join(f"{what} {size / 2**20:,.0f} MiB" for what, size in sizes.items() if size))
    if first.benchmark == stream.CACHE:
        remarks.append("too small to measure the memory")
    if alike[1:]:
        slowest = min(alike, key=lambda each: each.speed or 0)
        remarks.append(f"median of {len(alike)}, slowest {slowest.hosts} with {format_figure(slowest.value)}")
    return remarks


def _series(result: Result) -> tuple[str, ...]:
    return result.benchmark, result.kind, result.size, result.problem


def _efficiency(result: Result, base: Result) -> str:
    if result.nodes == base.nodes:
        return "the base for parallel efficiency"
    share = speed_ratio(result.value, base.value, result.is_lower_better) * base.nodes / result.nodes
    against = f"{format_figure(base.value)} on {counted(base.nodes, 'node')}"
    return f"{percent(share)} parallel efficiency against {against}"
