"""A role's defaults/ can be overridden. Its vars/ outrank the inventory, so setting one is an error."""

import functools
import re
from pathlib import Path
from typing import Any

import yaml

HOW_TO_WRITE = {
    "list": "write a list, like [a, b]",
    "dict": "write a mapping, like {key: value}",
    "int": "write a whole number",
    "bool": "write true or false, without quotes",
}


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


def type_error(role: Path, name: str, value: yaml.Node) -> tuple[str, str] | None:
    """Ansible only checks that a value could be converted, so a role would read `ntp1` as four servers."""
    wanted = read(role, "meta/argument_specs.yml")["argument_specs"]["main"]["options"][name].get("type")
    found = value.tag.rpartition(":")[2]
    if wanted not in HOW_TO_WRITE or found not in ("str", "seq", "map"):
        return None
    if found == "str":
        # Any other text is true as well.
        harmless = {"int": r"-?\d+", "bool": "yes|true|on|1"}.get(wanted, "")
        is_template = "{{" in value.value or "{%" in value.value
        is_right = is_template or bool(re.fullmatch(f"(?i)|{harmless}", value.value))
    else:
        is_right = (wanted, found) in (("list", "seq"), ("dict", "map"))
    return None if is_right else (f"the role {role.name} takes the type {wanted} here", HOW_TO_WRITE[wanted])
