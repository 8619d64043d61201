"""Results as rows, for the terminal and the report."""

import statistics
from collections.abc import Iterable

from motley.bench.results import Result
from motley.bench.tuning import in_words
from motley.grouping import grouped
from motley.model.units import format_figure

HEADINGS = ("Benchmark", "Hardware", "Nodes", "Problem", "Result", "")


def alike_sets(results: Iterable[Result]) -> list[list[Result]]:
    """Those that passed. All nodes, or pairs, of one type make one row."""
    passed = (each for each in results if each.status == "passed")
    sets = grouped(
        passed, lambda e: (e.benchmark, e.kind, e.nodes, e.problem, in_words(e.settings), e.is_emulated)
    )
    names = list(dict.fromkeys(key[0] for key in sets))
    return [sets[key] for key in sorted(sets, key=lambda key: (names.index(key[0]), key[1], key[2]))]


def middle(alike: list[Result]) -> float:
    return statistics.median(each.value or 0 for each in alike)


def row(alike: list[Result]) -> tuple[str, ...]:
    first = alike[0]
    problem = first.problem
    if first.benchmark.startswith("tune "):
        problem += f": {in_words(first.settings) or 'default'}"
    figure = f"{format_figure(middle(alike))} {first.unit}"
    return first.benchmark, first.kind, str(first.nodes), problem, figure, "; ".join(_remarks(alike))


def _remarks(alike: list[Result]) -> list[str]:
    details, remarks = alike[0].details, []
    if alike[0].is_emulated:
        return ["meaningless: emulated"]
    if peak := details.get("peak"):
        remarks.append(f"{middle(alike) / peak:.0%} of {format_figure(peak)} peak")
    if "efficiency" in details:
        remarks.append(f"{details['efficiency']:.0%} parallel efficiency")
    if "gain" in details:
        remarks.append(f"{details['gain']:+.1%}, noise {details['noise']:.1%}")
    if alike[1:]:
        slowest = min(alike, key=lambda each: each.speed or 0)
        remarks.append(f"median of {len(alike)}, slowest {slowest.hosts} with {format_figure(slowest.value)}")
    return remarks
