"""Parses the tables, lists, times and sizes that Slurm prints."""

import re
import secrets
from collections.abc import Iterator

UNSET = frozenset({"(null)", "N/A", "None", "None assigned", "Unknown", "none"})
MIB = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2, "P": 1024**3, "": 1 / 1024**2}


def new_divider() -> str:
    """A random field separator, as a job's name can contain any fixed one, and line breaks."""
    return f"|{secrets.token_hex(4)}|"


def rows(text: str, divider: str, width: int) -> Iterator[list[str]]:
    """Each field is followed by the divider."""
    for record in text.split(f"{divider}\n"):
        if len(fields := record.split(divider)) == width:
            yield fields


def known(value: str) -> str:
    return "" if value in UNSET else value


def words(value: str) -> list[str]:
    return [word for word in known(value).split(",") if word]


def pairs(text: str) -> list[dict[str, str]]:
    """The KEY=VALUE pairs of each line that scontrol prints."""
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in text.splitlines() if "=" in line]


def resources(tres: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in words(tres) if "=" in word)


def ranges(tasks: str) -> list[range]:
    """Reads a list such as [1,5-99:2%4], where %4 says how many may run at once."""
    found = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", tasks.partition("%")[0])
    return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in found]


def seconds(duration: str) -> float:
    days, _, clock = duration.rpartition("-")
    parts = reversed(clock.split(":"))
    return int(days or 0) * 86400 + sum(float(part) * 60**place for place, part in enumerate(parts))


def mebibytes(size: str) -> float:
    number = size.rstrip("KMGTP")
    return float(number or 0) * MIB[size[len(number) :]]
