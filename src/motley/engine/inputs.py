"""Which variables a role can read. Hosts that agree on those share one evaluation."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from motley.derive.tables import SITE_TABLES
from motley.engine.evaluate import Role
from motley.engine.keywords import conditions_of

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


def inputs(role: Role, variables: Mapping[str, Any]) -> dict[str, Any]:
    conditions = (f"{{{{ {each} }}}}" for task in role.tasks for each in conditions_of(task))
    return reached_from({*_template_words(role.path), *_words([role.tasks, *conditions])}, variables)


def reached_from(names: set[str], variables: Mapping[str, Any]) -> dict[str, Any]:
    """Every word in their expressions counts, and every word in theirs: too many is only slower."""
    found: dict[str, Any] = {}
    waiting = {*ALWAYS, *names}
    while waiting:
        name = waiting.pop()
        name = "inventory_hostname" if name in ("vars", "hostvars") else name
        found[name] = variables.get(name, ABSENT)
        if name not in ("groups", USERS):
            waiting |= {*_words(found[name])} - found.keys()
    return found


def agree(known: Mapping[str, Any], variables: Mapping[str, Any]) -> bool:
    return all((now := variables.get(name, ABSENT)) is value or now == value for name, value in known.items())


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
