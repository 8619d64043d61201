"""Sizes, times, architectures and versions, as people type them."""

import math
import re
from typing import Literal, NamedTuple

from motley.model.errors import BadValue, quoted

Arch = Literal["x86_64", "aarch64"]

ARCH_NAMES: dict[str, Arch] = {
    "x86_64": "x86_64",
    "x86-64": "x86_64",
    "amd64": "x86_64",
    "x64": "x86_64",
    "aarch64": "aarch64",
    "arm64": "aarch64",
}
SIZE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,2})?)\s*([MGT])(?:i?B|i)?", re.IGNORECASE)
MEBIBYTES = {"M": 1, "G": 2**10, "T": 2**20}
CLOCK = re.compile(r"(?:(\d{1,5})-)?(\d{1,6})(?::([0-5]\d))?(?::([0-5]\d))?", re.ASCII)
SPAN = re.compile(r"(\d{1,9}(?:\.\d{1,2})?)\s*([a-z]+)\s*", re.ASCII)
SECONDS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}


class SlurmVersion(NamedTuple):
    year: int
    month: int

    def __str__(self) -> str:
        return f"{self.year}.{self.month:02}"


OLDEST_SLURM = SlurmVersion(22, 5)
# From this release on, Slurm has sackd, notifies systemd, and adds nodes on a reconfigure.
LIVE_RECONFIGURE = SlurmVersion(23, 11)
DEBIAN_ARCHES: dict[Arch, str] = {"x86_64": "amd64", "aarch64": "arm64"}


def parse_arch(text: str) -> Arch:
    if text.lower() not in ARCH_NAMES:
        raise BadValue(f"unknown architecture {quoted(text)}", "use x86_64 or aarch64")
    return ARCH_NAMES[text.lower()]


def parse_size(text: str) -> int:
    """MiB. G, GB and GiB all mean 1024 MiB, as on a memory module."""
    if not (match := SIZE.fullmatch(text)):
        problem = f"{quoted(text)} has no unit" if text.isdigit() else f"{quoted(text)} is not a size"
        raise BadValue(problem, "write it like 192G, 1.5T or 4096M")
    size = int(float(match[1]) * MEBIBYTES[match[2].upper()])
    if size < 1:
        raise BadValue(f"{quoted(text)} is no memory at all", "give a size of 1M or more")
    return size


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def format_figure(value: float | None) -> str:
    """A measurement, to four significant digits."""
    return "-" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"


def format_size(mebibytes: int) -> str:
    unit = next(unit for unit in "TGM" if mebibytes % MEBIBYTES[unit] == 0)
    return f"{mebibytes // MEBIBYTES[unit]}{unit}"


def parse_duration(text: str) -> float:
    """Seconds; infinite for `unlimited`."""
    seconds = _seconds(text.lower())
    if seconds < 1:
        raise BadValue(f"{quoted(text)} is no time at all", "for no limit, write unlimited")
    return seconds


def _seconds(text: str) -> float:
    if text in ("unlimited", "infinite"):
        return math.inf
    if match := CLOCK.fullmatch(text):
        days, first, second, third = match.groups()
        if days is None and second is None:
            return int(first) * 60
        if days is None and third is None:
            hint = f"write {text}:00 for hours or 00:{text} for minutes"
            raise BadValue(f"{text} could be hours or minutes", hint)
        return int(days or 0) * 86400 + int(first) * 3600 + int(second or 0) * 60 + int(third or 0)
    spans = SPAN.findall(text)
    if not spans or SPAN.sub("", text) or any(unit not in SECONDS for _, unit in spans):
        raise BadValue(f"{quoted(text)} is not a time", "write it like 7d, 4h, 30m, 12:00:00 or 7-00:00:00")
    return round(sum(float(amount) * SECONDS[unit] for amount, unit in spans))


def format_duration(seconds: float) -> str:
    """Formats it as Slurm does."""
    if math.isinf(seconds):
        return "UNLIMITED"
    days, rest = divmod(int(seconds), 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock}" if days else clock


def parse_slurm_version(text: str) -> SlurmVersion:
    if not (match := re.fullmatch(r"(\d\d)\.(\d\d)(?:\.\d+)?(?:-\d+)?", text, re.ASCII)):
        raise BadValue(f"{quoted(text)} is not a Slurm version", "write it like 24.11 or 24.05.4")
    version = SlurmVersion(int(match[1]), int(match[2]))
    if version < OLDEST_SLURM:
        raise BadValue(f"Slurm {version} is too old", f"use {OLDEST_SLURM} or newer")
    return version
