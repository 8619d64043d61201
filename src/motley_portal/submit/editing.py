"""Changes the directives in a script's own text."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from motley_portal.submit.directives import FOREIGN
from motley_portal.submit.options import (
    Option,
    component_ends,
    heading_length,
    options_in,
    quoted,
    words_of,
)
from motley_portal.submit.script import foreign_length

# sbatch's names for the flags that can be changed.
NAMES = {
    "#PBS": {"-o": "output", "-e": "error", "-J": "array", "-t": "array"},
    "#BSUB": {"-o": "output", "-e": "error", "-cwd": "chdir", "-c": "chdir"},
}


def with_added(source: str, options: Sequence[Option], component: int = 0) -> str:
    """They go after that component's own, so that they count. It is made if the script lacks it."""
    lines = source.split("\n")
    ends = component_ends(lines)[: component + 1]
    end = max((at + 1 for at in range(ends[-1]) if lines[at].startswith(("#!", "#SBATCH"))), default=0)
    dividers = ["#SBATCH hetjob"] * (component + 1 - len(ends))
    return "\n".join([*lines[:end], *dividers, *(each.directive for each in options), *lines[end:]])


def without(source: str, name: str) -> str:
    return with_changed(source, lambda option: None if option.name == name else option)


def with_changed(source: str, change: Callable[[Option], Option | None]) -> str:
    """Passes each option that sbatch reads through `change`, which gives None to take it out."""
    lines, changed = source.split("\n"), []
    heading, reach = heading_length(lines), foreign_length(lines)
    for at, line in enumerate(lines):
        if at < heading and line.startswith("#SBATCH"):
            new = [*filter(None, map(change, old := options_in(line)))]
            changed += [line] if new == old else [each.directive for each in new]
        elif at < reach and line.startswith(FOREIGN):
            changed += _foreign(line, change)
        else:
            changed.append(line)
    return "\n".join(changed)


def _foreign(line: str, change: Callable[[Option], Option | None]) -> list[str]:
    prefix = next(filter(line.startswith, FOREIGN))
    words, kept, is_changed = iter(words_of(line)), list[str](), False
    for word in words:
        if name := NAMES[prefix].get(flag := "-cwd" if word == "-cwd" else word[:2]):
            new = change(old := Option(name, word[len(flag) :] or next(words, "")))
            kept += [flag, new.value or ""] if new else []
            is_changed |= new != old
        else:
            kept.append(word)
    return [" ".join([prefix, *map(quoted, kept)])] * bool(kept) if is_changed else [line]
