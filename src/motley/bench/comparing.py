"""Holds results against one another. Those of emulated nodes count only with their answers."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from motley.bench.figures import ratio, speed_ratio
from motley.bench.results import Result
from motley.grouping import grouped
from motley.model.hostlist import brief
from motley.model.keys.benchmarks import Benchmark
from motley.model.units import counted, format_figure

# Each switch on the way adds a tenth or so to a latency.
SHORTFALLS = defaultdict(lambda: 0.1, {"mpi-latency": 0.5})


def stragglers(results: Iterable[Result]) -> Iterator[tuple[Result, str]]:
    """Those well below the median of the others of their type, each with a sentence."""
    timed = (each for each in results if each.speed and each.is_pinned)
    for alike in grouped(
        timed, lambda each: (each.benchmark, each.kind, each.nodes, each.size, each.problem)
    ).values():
        ranked = sorted(alike, key=lambda each: each.speed or 0)
        # The upper median of those that are left without a slow one.
        usual = ranked[min((len(ranked) + 1) // 2, len(ranked) - 1)]
        for each in alike:
            short = 1 - (each.speed or 0) / (usual.speed or 1)
            if short > SHORTFALLS[each.benchmark]:
                yield each, _shortfall(each, usual)


def _shortfall(result: Result, usual: Result) -> str:
    share = abs(ratio(result.value, usual.value) - 1)
    how = f"takes {share:.0%} longer" if result.is_lower_better else f"is {share:.0%} slower"
    where = f"{result.benchmark} (size small)" if result.size == "small" else result.benchmark
    return f"{result.hosts} {how} than its peers in {where}: {_both(result, usual)}"


def _both(one: Result, other: Result) -> str:
    return f"{format_figure(one.value)} against {format_figure(other.value)} {one.unit}"


def add_efficiency(results: Iterable[Result]) -> None:
    """Against the fewest nodes that ran."""
    for series in grouped(filter(lambda each: each.speed, results), lambda e: (e.benchmark, e.kind)).values():
        base = min(series, key=lambda each: each.nodes)
        for each in series if series[1:] else ():
            each.details["efficiency"] = (each.speed or 0) / (base.speed or 1) * base.nodes / each.nodes


def ratios(results: list[Result], declared: Mapping[str, Benchmark]) -> Iterator[str]:
    """ARM against x86, and each benchmark against the one that it names."""
    for one, other in itertools.permutations([each for each in results if each.status == "passed"], 2):
        is_rival = declared[one.benchmark].against == other.benchmark and one.unit == other.unit
        is_arm = (one.benchmark, one.arch, other.arch) == (other.benchmark, "aarch64", "x86_64")
        if one.nodes == other.nodes and (is_rival or is_arm):
            theirs = f"{other.benchmark} on {other.kind}" if is_rival else other.kind
            subject = f"{one.benchmark}, {counted(one.nodes, 'node')}: {one.kind}"
            if one.speed and other.speed:
                times = speed_ratio(one.value, other.value, one.is_lower_better)
                factor = f"{times:.2f}" if times >= 0.1 else f"{times:.2g}"
                sizes = " and ".join(dict.fromkeys((one.size, other.size)))
                yield f"{subject} is {factor} times as fast as {theirs}: {_both(one, other)}, at size {sizes}"
            else:
                yield f"{subject} against {theirs} is meaningless, as a node is emulated"


def disagreements(results: Iterable[Result], declared: Mapping[str, Benchmark]) -> Iterator[tuple[bool, str]]:
    """For each benchmark with several answers: whether they differ, and a sentence."""
    answered = (each for each in results if "answer" in each.details)
    for name, alike in grouped(answered, lambda each: each.benchmark).items():
        low, high = (pick(alike, key=lambda each: each.details["answer"]) for pick in (min, max))
        answers, tolerance = [each.details["answer"] for each in (low, high)], declared[name].tolerance
        if not agree(answers, tolerance):
            sides = (f"{each.details['answer']:.10g} on {each.hosts} ({each.arch})" for each in (low, high))
            yield True, f"{name}: the answers differ by more than {tolerance:g}: {' and '.join(sides)}"
        elif alike[1:]:
            where = " and ".join(sorted({each.arch for each in alike}))
            usual = statistics.median(each.details["answer"] for each in alike)
            agreement = f"agree within {tolerance:g}, at {usual:.10g}"
            yield False, f"{name}: {len(alike)} answers on {where} {agreement}"


def agree(answers: list[float], tolerance: float) -> bool:
    return math.isclose(min(answers), max(answers), rel_tol=tolerance)


def by_message(results: Iterable[Result]) -> Iterator[str]:
    """A line for each cause of failing or skipping, with all that share it."""
    others = (each for each in results if each.status != "passed")
    for (status, message), alike in grouped(others, lambda each: (each.status, each.message)).items():
        names = ", ".join(dict.fromkeys(each.benchmark for each in alike))
        if all(each.is_pinned for each in alike):
            where = brief(each.hosts for each in alike)
        else:
            where = ", ".join(dict.fromkeys(f"{each.nodes} of {each.kind}" for each in alike))
        yield f"{status}: {names} on {where}: {message}"
