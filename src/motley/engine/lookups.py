"""Limits a rehearsal's lookups where Motley evaluates variables itself, outside the fence."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import EncryptedString
from ansible.template import trust_as_template

from motley.engine.fence import is_rehearsal
from motley.model.site import Site

# These only compute, or read a file. Any other may run a program, write or connect.
HARMLESS = (
    r"motley\.hpc\.\w+|(ansible\.builtin\.)?(config|csvfile|dict|env|file|fileglob|first_found|indexed_items"
    r"|ini|inventory_hostnames|items|list|nested|sequence|subelements|template|together|varnames|vars)"
)
# An included template is not read through the loader, so nobody has seen its lookups.
MAY_ACT = re.compile(
    rf"""(?<![\w.])(lookup|query|q)\s*(\((?!\s*['"]({HARMLESS})['"]\s*[,)])|-?%\}})"""
    r"|\{%[-+]?\s*(include|import|from|extends)\b"
)
# It fails only where the variable is read. The site's own roles have the real one, inside the fence.
REFUSAL = "{{ undef() | mandatory('a rehearsal runs no lookup that acts; give the role a plain value') }}"
_is_rehearsing = ContextVar("is_rehearsing", default=False)


class RehearsalLoader(DataLoader):
    """Variables' files, and the templates that they look up, are all read through a loader."""

    _is_parsing = False

    def load_from_file(self, *arguments: Any, **options: Any) -> Any:
        """Value by value, so that one lookup does not spoil the file."""
        self._is_parsing = True
        try:
            return _defused(super().load_from_file(*arguments, **options))
        finally:
            self._is_parsing = False

    def get_text_file_contents(self, file_name: str, encoding: str | None = None) -> str:
        text = super().get_text_file_contents(file_name, encoding)
        return text if self._is_parsing else str(_defused(text))


def loader_for(site: Site) -> DataLoader:
    loader: Callable[[], DataLoader] = (
        RehearsalLoader if _is_rehearsing.get() or is_rehearsal(site.folder) else DataLoader
    )
    return loader()


@contextmanager
def rehearsing() -> Iterator[None]:
    """For the check of a real site, before it has a miniature."""
    token = _is_rehearsing.set(True)
    try:
        yield
    finally:
        _is_rehearsing.reset(token)


def _defused(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _defused(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_defused, value))
    if isinstance(value, EncryptedString):
        return "encrypted"
    is_template = isinstance(value, str) and ("{{" in value or "{%" in value)
    return trust_as_template(REFUSAL) if is_template and MAY_ACT.search(value) else value
