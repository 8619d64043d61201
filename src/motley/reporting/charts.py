"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from motley.bench.results import Result
from motley.grouping import grouped
from motley.reporting.history import History

STYLE: dict[Any, Any] = {
    # The site's text stays text, and the browser's fonts draw it.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "motley",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
}
BEFORE, SLOW = "#9aa5b1", "#c62828"
MOST_LABELS, MOST_LETTERS = 12, 28


@dataclass
class Chart:
    title: str
    svg: str = ""


@contextmanager
def _drawing(chart: Chart, unit: str, across: str = "") -> Iterator[Axes]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.6, 3.2), layout="constrained")
        axes = figure.add_subplot(title=chart.title, ylabel=unit, xlabel=across)
        yield axes
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        figure.legend(loc="outside lower center", ncols=3)
        no_metadata = dict.fromkeys(("Date", "Creator", "Type", "Format"))
        figure.savefig(text := io.StringIO(), format="svg", metadata=no_metadata)
        chart.svg = text.getvalue()


def _label(text: str) -> str:
    """Matplotlib hides a label that starts with an underscore, and XML has no control characters."""
    plain = "".join(filter(str.isprintable, text))
    return f" {plain}" if len(plain) <= MOST_LETTERS else f" {plain[: MOST_LETTERS - 1]}…"


def _sized(title: str, result: Result) -> str:
    return f"{title}, size {result.size}" if result.size else title


def _name_some(axes: Axes, names: Sequence[str]) -> None:
    places = range(0, len(names), -(-len(names) // MOST_LABELS))
    axes.set_xticks(places, [names[place] for place in places], rotation=30 if names[4:] else 0)
    axes.set_xlim(-0.7, len(names) - 0.3)


def by_host(results: list[Result], history: History, slow: Sequence[Result]) -> Chart:
    first, marked = results[0], {each.hosts for each in slow if each in results}
    title = _sized(f"{first.benchmark} on {first.kind}", first)
    with _drawing(chart := Chart(title), first.unit, first.problem) as axes:
        size = 6 if len(results) < 60 else 2

        def dots(chosen: Mapping[int, Result], **style: Any) -> None:
            if chosen:
                axes.plot(list(chosen), [each.value or 0 for each in chosen.values()], "o", ms=size, **style)

        places = dict(enumerate(results))
        earlier = {place: old for place, each in places.items() if (old := history.earlier(each))}
        dots(earlier, color=BEFORE, mfc="none", label="the run before")
        dots(places, label="newest")
        dots({at: each for at, each in places.items() if each.hosts in marked}, color=SLOW, label="slow")
        if peak := first.details.get("peak"):
            axes.axhline(peak, color="black", linestyle=":", label="theoretical peak")
        _name_some(axes, [each.hosts for each in results])
    return chart


def by_nodes(results: list[Result], history: History) -> Chart:
    with _drawing(chart := Chart(_sized(results[0].benchmark, results[0])), results[0].unit, "nodes") as axes:
        ordered = sorted(results, key=lambda each: each.nodes)
        for name, series in grouped(ordered, lambda each: each.kind).items():
            counts, values = [each.nodes for each in series], [each.value or 0 for each in series]
            color = axes.plot(counts, values, "o-", label=_label(name))[0].get_color()
            if old := {each.nodes: before.value or 0 for each in series if (before := history.earlier(each))}:
                label = _label(f"{name} before")
                axes.plot([*old], [*old.values()], "o--", color=color, mfc="none", label=label)
        counts = sorted({each.nodes for each in results})
        axes.set_xscale("log", base=2)
        axes.set_xticks(counts, [*map(str, counts)])
        axes.xaxis.set_minor_locator(NullLocator())
    return chart


def by_size(results: list[Result]) -> Chart:
    first = results[0]
    title = _sized(f"hpl-sweep on {first.nodes} of {first.kind}", first)
    with _drawing(chart := Chart(title), first.unit, "N") as axes:
        for block, series in sorted(grouped(results, lambda each: each.details["nb"]).items()):
            sizes = [each.details["n"] for each in series]
            axes.plot(sizes, [each.value or 0 for each in series], "o-", label=f"NB {block:.0f}")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return chart


def by_month(
    title: str, unit: str, months: list[str], series: Mapping[str, list[float]], is_stacked: bool
) -> Chart:
    with _drawing(chart := Chart(title), unit) as axes:
        floor, width = [0.0] * len(months), 0.7 / (1 if is_stacked else len(series))
        for index, (name, values) in enumerate(series.items()):
            shift = 0 if is_stacked else (index - (len(series) - 1) / 2) * width
            places = [place + shift for place in range(len(months))]
            axes.bar(places, values, width, bottom=floor, label=_label(name))
            floor = [below + value * is_stacked for below, value in zip(floor, values, strict=True)]
        _name_some(axes, months)
    return chart
