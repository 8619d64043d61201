"""What is wrong with a site: where, what, and what to do."""

import difflib
import graphlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
Severity = Literal["error", "warning"]


class BadInput(Exception):
    """The user asked for something that cannot be done as asked. Exit status 2."""


class Failure(Exception):
    """The work itself failed. Exit status 1."""


class Unreadable(ValueError):
    """A program's output or a saved file cannot be parsed. The message says why."""


class BadValue(ValueError):
    """One value cannot be read."""

    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(f"{problem}; {hint}")
        self.problem = problem
        self.hint = hint


class Place(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    key: str
    problem: str
    hint: str
    severity: Severity = "error"

    def as_json(self) -> dict[str, object]:
        return {"cure" if name == "hint" else name: value for name, value in vars(self).items()}

    def __str__(self) -> str:
        label = "warning: " if self.severity == "warning" else ""
        key = f"{self.key}: " if self.key else ""
        return f"{self.file}:{self.line}: {label}{key}{self.problem}; {self.hint}"


class InvalidSite(BadInput):
    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(
            "\n".join(str(diagnostic) for diagnostic in diagnostics if diagnostic.severity == "error")
        )
        self.diagnostics = tuple(diagnostics)


def parse_flag(name: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except BadValue as error:
        raise BadInput(f"--{name}: {error}") from None


def quoted(value: object, limit: int = 60) -> str:
    """The user's text on one line, with invisible characters shown."""
    text = str(value)
    text = text if len(text) <= limit else text[:limit] + "..."
    return json.dumps(text, ensure_ascii=not text.isprintable())


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower = {name.lower(): name for name in sorted(known)}
    matches = difflib.get_close_matches(word.lower()[:80], by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    names = list(known)
    if match := nearest(word, names):
        return f'did you mean "{match}"?'
    return f"use one of {', '.join(names[:30])}" if names else otherwise


def find_cycle(graph: Mapping[str, Iterable[str]]) -> list[str]:
    """A cycle, along the graph's edges and with its first name again at the end. Empty if there is none."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


class Errors:
    """Collects a file's errors. A bad value is set aside, and rules skip it, so that it is reported once."""

    def __init__(self, place_of: Callable[[KeyPath], Place], earlier: Iterable[Diagnostic] = ()) -> None:
        self.place_of = place_of
        self._diagnostics = list(earlier)
        self._lost: set[KeyPath] = set()
        self._holding_lost: set[KeyPath] = set()

    def add(
        self, path: KeyPath, problem: str, hint: str, severity: Severity = "error", place: Place | None = None
    ) -> None:
        key = ".".join(part if part.isprintable() else quoted(part) for part in map(str, path))
        self._diagnostics.append(Diagnostic(*(place or self.place_of(path)), key, problem, hint, severity))

    def mention(self, other: KeyPath, at: KeyPath) -> str:
        """Where another key is, for a message about the one `at`."""
        place = self.place_of(other)
        return f"line {place.line}" if place.file == self.place_of(at).file else f"{place.file}:{place.line}"

    def warn(self, path: KeyPath, problem: str, hint: str) -> None:
        self.add(path, problem, hint, "warning")

    @contextmanager
    def catching(self, path: KeyPath, severity: Severity = "error") -> Iterator[None]:
        """Reports a BadValue at this key, and goes on after the block."""
        try:
            yield
        except BadValue as error:
            self.add(path, error.problem, error.hint, severity)

    def set_aside(self, path: KeyPath) -> None:
        self._lost.add(path)
        self._holding_lost.update(path[:end] for end in range(len(path)))

    def is_lost(self, *path: str | int) -> bool:
        """Whether this value, or one that contains it, was set aside."""
        return any(path[:end] in self._lost for end in range(len(path) + 1))

    def is_damaged(self, *path: str | int) -> bool:
        """Whether this value is lost, or anything in it was set aside."""
        return path in self._holding_lost or self.is_lost(*path)

    def lost_in(self, *path: str | int) -> bool:
        """Whether a whole entry of this mapping was set aside."""
        return self.is_lost(*path) or any(lost[:-1] == path for lost in self._lost)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        first, found = self.place_of(()).file, dict.fromkeys(self._diagnostics)
        return tuple(sorted(found, key=lambda each: (each.file != first, each.file, each.line)))

    @property
    def has_errors(self) -> bool:
        return any(diagnostic.severity == "error" for diagnostic in self._diagnostics)
