"""A role's defaults/ can be overridden. Its vars/ outrank the inventory, so setting one is an error."""

import functools
import re
from pathlib import Path
from typing import Any

import yaml


@functools.cache
def read(role: Path, name: str) -> Any:
    file = role / name
    return yaml.load(file.read_bytes(), yaml.CSafeLoader) if file.exists() else {}


def public_variables(role: Path) -> dict[str, Any]:
    return dict(read(role, "defaults/main.yml"))


def internal_variables(role: Path) -> dict[str, Any]:
    return dict(read(role, "vars/main.yml"))


def internal_error(role: Path, name: str) -> tuple[str, str]:
    """The problem and the hint for someone who has set one of the role's internal variables."""
    internal, public = internal_variables(role), public_variables(role)
    reached: set[str] = set()
    waiting = {name}
    while waiting:
        reached |= waiting
        waiting = set(re.findall(r"\w+", str([internal.get(each) for each in waiting]))) - reached
    if sources := [each for each in public if each in reached]:
        hint = f"set what it is computed from instead: {', '.join(sources)}"
    else:
        hint = f"remove it, or set one of the role's variables instead: {', '.join(public)}"
    return f"is internal to the role {role.name}, and cannot be set", hint
