"""Lays out the series that were found: axes, ticks and lines. Places are percentages of a chart."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from motley_portal.gate.plot import State

# Values that are all positive and differ by more than this factor get a logarithmic axis.
WIDE = 1000
# A difference of larger numbers would overflow.
HUGE = 1e300


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    is_log: bool
    ticks: dict[float, str]

    @classmethod
    def linear(cls, low: float, high: float, is_rounded: bool = True) -> Axis:
        low, high = _clipped(low), _clipped(high)
        if high - low <= max(abs(low) * 1e-12, 1 / HUGE):
            margin = abs(low) / 10 if abs(low) > 1e12 / HUGE else 1
            low, high = low - margin, high + margin
        power = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(each * power for each in (1, 2, 5, 10, 20) if (high - low) / (each * power) < 5)
        if is_rounded:
            low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        digits = max(6, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
        counts = range(math.ceil(low / step - 1e-3), math.floor(high / step + 1e-3) + 1)
        return cls(low, high, False, {count * step: f"{count * step:.{digits}g}" for count in counts})

    @classmethod
    def logarithmic(cls, low: float, high: float) -> Axis:
        first = math.floor(math.log10(low))
        last = max(first + 1, math.ceil(math.log10(high)))
        powers = range(last, first - 1, -math.ceil((last - first) / 7))
        return cls(first, last, True, {power: f"1e{power}" if power else "1" for power in powers})

    @property
    def marks(self) -> list[tuple[float, str]]:
        return [(self._share(value), label) for value, label in self.ticks.items()]

    def place(self, value: float) -> float:
        return self._share(math.log10(value) if self.is_log else _clipped(value))

    def _share(self, value: float) -> float:
        return round((value - self.low) / (self.high - self.low) * 100, 2)


class Line(NamedTuple):
    name: str
    path: str
    values: int
    last: float
    least: float | None
    greatest: float | None
    # How many values are nan or inf, and the x of the first.
    invalid: int
    first_invalid: float | None


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: list[Line]


def charts(found: dict[str, State], pattern: str, scale: str) -> list[Chart]:
    """OpenFOAM's residuals share a chart for each region. Other series have scales of their own."""
    is_residual = pattern.lower() == "openfoam"
    grouped: dict[str, dict[str, State]] = defaultdict(dict)
    for name, series in found.items():
        region, _, field = name.rpartition(" ")
        if is_residual:
            grouped["Initial residual" + f" in {region}" * bool(region)][field] = series
        else:
            grouped[name][name] = series
    return [_chart(title, each, scale or "log" * is_residual) for title, each in grouped.items()]


def x_title(pattern: str) -> str:
    return {"lammps": "Step", "openfoam": "Time"}.get(
        pattern.lower(), "x" if "(?P<x>" in pattern else "Match"
    )


def _chart(title: str, found: dict[str, State], scale: str) -> Chart:
    points = {name: _points(series) for name, series in found.items()}
    xs = [x for each in points.values() for x, _ in each] + [each["last"][2] for each in found.values()]
    xs += [each["first_invalid"] for each in found.values() if each["invalid"]]
    ys = [y for each in points.values() for _, y in each] or [0]
    positive = [y for y in ys if y > 0]
    is_log = positive and (scale == "log" or (not scale and max(ys) / WIDE > min(ys) > 0))
    across = Axis.linear(min(xs), max(xs), is_rounded=False)
    up = Axis.logarithmic(min(positive), max(positive)) if is_log else Axis.linear(min(ys), max(ys))
    lines = [
        Line(
            name,
            _path(points[name], across, up),
            series["count"] + series["invalid"],
            series["last"][0],
            min((y for _, y in points[name]), default=None),
            max((y for _, y in points[name]), default=None),
            series["invalid"],
            series.get("first_invalid"),
        )
        for name, series in found.items()
    ]
    return Chart(title, across, up, lines)


def _points(series: State) -> list[tuple[float, float]]:
    kept = [point for bucket in series["buckets"] for point in bucket]
    kept += [series["first"], series["last"]] if kept else []
    by_place = {place: (x, y) for y, place, x in kept if math.isfinite(y)}
    return [by_place[place] for place in sorted(by_place)]


def _path(points: list[tuple[float, float]], across: Axis, up: Axis) -> str:
    """The line breaks where x goes back, as for a second run, and at a value that is off the axis."""
    steps, before = [], math.inf
    for x, y in points:
        if up.is_log and y <= 0:
            before = math.inf
            continue
        place = f"{across.place(x):g} {100 - up.place(y):.4g}"
        # With h0, a lone point shows as a dot.
        steps.append(f"L{place}" if x >= before else f"M{place}h0")
        before = x
    return "".join(steps)


def _clipped(value: float) -> float:
    return max(-HUGE, min(HUGE, value))
