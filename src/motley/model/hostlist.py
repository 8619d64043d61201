"""Slurm's hostlists: `cas[001-200],kp001`."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ClusterShell.RangeSet import RangeSet

from motley.model.errors import BadValue, quoted

MAX_HOSTS = 100_000
TERM = re.compile(r"(?:[^\s,\[]+|\[[^\]]*\]?)+")
BRACKETS = re.compile(r"\[([^\[\]]*)\]")
PLAIN = re.compile(r"[A-Za-z0-9._-]*")
RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
DIGITS = "0123456789"


class TooManyHosts(BadValue):
    def __init__(self) -> None:
        super().__init__(f"more than {MAX_HOSTS:,} hosts", "check the ranges, or split the cluster")


@dataclass(frozen=True)
class Hostlist:
    """A hostlist is counted before it is expanded, and expands in the order written."""

    terms: tuple[str, ...] = ()
    size: int = 0

    @classmethod
    def parse(cls, text: str) -> "Hostlist":
        terms = tuple("".join(term.split()) for term in TERM.findall(text))
        size = sum(map(_count, terms))
        if size > MAX_HOSTS:
            raise TooManyHosts
        return cls(terms, size)

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[str]:
        for term in self.terms:
            pieces = BRACKETS.split(term)
            choices = [_numbers(piece) if index % 2 else [piece] for index, piece in enumerate(pieces)]
            yield from map("".join, itertools.product(*choices))


def _numbers(ranges: str) -> list[str]:
    return [number for span in ranges.split(",") for number in RangeSet(span).striter()]


def _count(term: str) -> int:
    pieces = BRACKETS.split(term)
    if not all(map(PLAIN.fullmatch, pieces[::2])):
        raise BadValue(f"{quoted(term)} is not a hostlist", "write names like node[01-16],gpu1")
    return math.prod(sum(_span(term, span) for span in ranges.split(",")) for ranges in pieces[1::2])


def _span(term: str, span: str) -> int:
    if not (match := RANGE.fullmatch(span)):
        raise BadValue(f"{quoted(span)} in {quoted(term)} is not a range", "write ranges like [1-4,7]")
    first, last = match[1], match[2] or match[1]
    if int(last) < int(first):
        raise BadValue(f"the range {span} in {quoted(term)} runs backwards", f"write {last}-{first}")
    if len(first) != len(last) and any(len(end) > 1 and end[0] == "0" for end in (first, last)):
        width = max(len(first), len(last))
        hint = f"write {first.zfill(width)}-{last.zfill(width)}"
        raise BadValue(f"the ends of {span} in {quoted(term)} are padded differently", hint)
    return int(last) - int(first) + 1


def split_number(name: str) -> tuple[str, str]:
    """`kp017` as ("kp", "017")."""
    stem = name.rstrip(DIGITS)
    return stem, name[len(stem) :]


def _term(stem: str, numbers: list[str]) -> str:
    if len(numbers) == 1:
        return stem + numbers[0]
    ranges = RangeSet()
    ranges.update(numbers)
    return f"{stem}[{ranges}]"


def in_order(names: Iterable[str]) -> list[str]:
    """Names in the order in which `fold` lists them."""
    return sorted(set(names), key=lambda name: (split_number(name)[0], len(name), name))


def fold_in_order(names: Iterable[str]) -> str:
    """A hostlist that expands to exactly this sequence. Only a final number is folded, as all Slurms read."""
    runs: list[tuple[str, list[str]]] = []
    for stem, number in map(split_number, names):
        last = runs[-1][1][-1] if runs and runs[-1][0] == stem else ""
        if last and (len(last), last) < (len(number), number) and len(number) <= 18:
            runs[-1][1].append(number)
        else:
            runs.append((stem, [number]))
    return ",".join(_term(stem, numbers) for stem, numbers in runs)


def fold(names: Iterable[str]) -> str:
    return fold_in_order(in_order(names))


def brief(names: Iterable[str]) -> str:
    """A folded hostlist, cut to fit in a message."""
    text = fold(names)
    return text if len(text) <= 120 else text[:117] + "..."
