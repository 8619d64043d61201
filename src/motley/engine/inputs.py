"""Which variables a role can read. Hosts that agree on those share one evaluation."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from motley.derive.tables import SITE_TABLES

ABSENT = object()
# What Motley's lookups read.
ALWAYS = {"motley_site", "motley_secrets"}
# Stands for the table of that name, which is the same on most hosts.
USERS = "table users"
READS_USERS = "'motley.hpc.table', 'users'"
# Any other lookup, and an included file, may read what it likes.
OPEN_ENDED = re.compile(
    r"\b(lookup|query|q)\s*\((?!'env'|'motley\.hpc\.secret'"
    rf"|'motley\.hpc\.table', '(users|{'|'.join(SITE_TABLES)})')|\{{%-?\s*(include|import|from|extends)\b"
)


def inputs(role: Path, tasks: list[dict[str, Any]], variables: Mapping[str, Any]) -> dict[str, Any]:
    """Every word in its expressions counts, and every word in theirs: too many is only slower."""
    conditions = (f"{{{{ {each} }}}}" for task in tasks for each in conditions_of(task))
    found: dict[str, Any] = {}
    waiting = {*ALWAYS, *_template_words(role), *_words([tasks, *conditions])}
    while waiting:
        name = waiting.pop()
        name = "inventory_hostname" if name in ("vars", "hostvars") else name
        found[name] = variables.get(name, ABSENT)
        if name not in ("groups", USERS):
            waiting |= {*_words(found[name])} - found.keys()
    return found


def conditions_of(task: Mapping[str, Any]) -> list[Any]:
    when = task.get("when")
    return when if isinstance(when, list) else [] if when is None else [when]


def agree(known: Mapping[str, Any], variables: Mapping[str, Any]) -> bool:
    return all((now := variables.get(name, ABSENT)) is value or now == value for name, value in known.items())


@functools.cache
def words_in(text: str) -> tuple[frozenset[str], bool]:
    """Those that may name a variable, and whether it may read others."""
    return frozenset(re.findall(r"(?<![\w.])\w+", text)), bool(OPEN_ENDED.search(text) or READS_USERS in text)


@functools.cache
def _template_words(role: Path) -> frozenset[str]:
    return frozenset(_words([file.read_text() for file in role.glob("templates/*")]))


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from re.findall(r"\w+", value) if "{{" in value or "{%" in value else ()
        yield from [USERS] if READS_USERS in value else ()
        yield from ["inventory_hostname"] if OPEN_ENDED.search(value) else ()
    elif isinstance(value, Mapping):
        # A template of the site's own is not read here.
        yield from ["inventory_hostname"] if "/" in str(value.get("template", "")) else ()
        yield from _words([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _words(each)
