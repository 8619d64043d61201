"""Reads a program's output that someone saved to a file."""

import math
from pathlib import Path

from motley.model.errors import Unreadable, quoted


def read_saved(file: Path, largest_mib: int) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(largest_mib * 2**20 + 1)
    except FileNotFoundError:
        raise Unreadable("there is no such file") from None
    if len(text) > largest_mib * 2**20:
        raise Unreadable(f"it is larger than {largest_mib} MiB")
    if "\0" in text:
        raise Unreadable("it is not UTF-8 text; unpack it, or save it as UTF-8")
    return text


def number_in(text: str, what: str, is_positive: bool = False) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (is_positive and number <= 0):
        raise Unreadable(f"{what} is {quoted(text) if text else 'missing'}")
    return number
