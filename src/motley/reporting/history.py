"""Each benchmark's newest result, and the one before it."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from motley.bench import stream
from motley.bench.figures import speed_ratio
from motley.bench.results import Result, Run
from motley.bench.tables import middle
from motley.grouping import grouped


@dataclass(frozen=True)
class Change:
    """The medians of those results that have one before them."""

    count: int
    before: float
    now: float
    # In speed. None for an emulated node.
    gain: float | None


@dataclass
class History:
    newest: dict[Hashable, Result] = field(default_factory=dict)
    runs: dict[Hashable, Run] = field(default_factory=dict)
    # The last that passed with the same problem.
    before: dict[Hashable, Result] = field(default_factory=dict)

    def earlier(self, result: Result) -> Result | None:
        return self.before.get(_key(result))

    def run_of(self, result: Result) -> Run:
        return self.runs[_key(result)]

    def change(self, alike: list[Result]) -> Change | None:
        pairs = [(each, old) for each in alike if (old := self.earlier(each))]
        if not pairs:
            return None
        now, then = (middle([pair[side] for pair in pairs]) for side in (0, 1))
        is_timed = all(each.speed for pair in pairs for each in pair)
        gain = speed_ratio(now, then, alike[0].is_lower_better) - 1 if is_timed else None
        return Change(len(pairs), then, now, gain)


def _subject(result: Result) -> Hashable:
    is_series = result.benchmark.startswith(("hpl-sweep", "tune "))
    which = (result.problem, *result.settings.items()) if is_series else result.hosts * result.is_pinned
    return _whole(result), result.nodes, which


def _key(result: Result) -> Hashable:
    return _subject(result), result.size or "full"


def _whole(result: Result) -> Hashable:
    """What a run replaces at once: a node's result, or a node type's series."""
    name = stream.MEMORY if result.benchmark == stream.CACHE else result.benchmark
    return name, result.kind, result.is_pinned and (result.nodes, result.hosts)


def _problem(result: Result) -> Hashable:
    """A tuning's problem does not tell its size."""
    return _subject(result), result.problem, result.benchmark.startswith("tune ") and result.size


def history_of(runs: list[Run]) -> History:
    """A run of some hosts or benchmarks leaves the others' results standing. A sweep or a tuning is whole.

    A run of the full size replaces one of any size, and any other only one of its own.
    """
    history, passed = History(), dict[Hashable, Result]()
    for run in runs:
        sizes = {
            whole: {each.size or "full" for each in alike}
            for whole, alike in grouped(run.results, _whole).items()
        }
        for key, old in list(history.newest.items()):
            if sizes.get(_whole(old), set()) & {"full", old.size}:
                del history.newest[key]
        for result in run.results:
            key = _key(result)
            history.newest[key], history.runs[key] = result, run
            history.before.pop(key, None)
            if _problem(result) in passed:
                history.before[key] = passed[_problem(result)]
            if result.status == "passed":
                passed[_problem(result)] = result
    return history
