"""Arithmetic on figures as they are printed, so that a reader who redoes it gets the same."""

from motley.model.units import format_figure


def as_printed(value: float | None) -> float:
    return float(format_figure(value or 0).replace(",", ""))


def ratio(value: float | None, other: float | None) -> float:
    return as_printed(value) / as_printed(other)


def speed_ratio(value: float | None, other: float | None, is_lower_better: bool) -> float:
    """How many times as fast the first is."""
    return ratio(other, value) if is_lower_better else ratio(value, other)


def percent(share: float, places: int = 0) -> str:
    """With more places where these would show something as nothing."""
    return f"{share:.{places}%}" if not share or abs(share) >= 0.01 else f"{share * 100:.2g}%"
