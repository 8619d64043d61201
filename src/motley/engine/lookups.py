"""Limits a rehearsal's lookups where Motley evaluates variables itself, outside the fence."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import lookup_loader

from motley.engine.fence import is_rehearsal
from motley.model.site import Site

# These only compute, or read a file. Any other may run a program, write or connect.
HARMLESS = re.compile(
    r"motley\.hpc\.\w+|(ansible\.builtin\.)?(config|csvfile|dict|env|file|fileglob|first_found|indexed_items"
    r"|ini|inventory_hostnames|items|list|nested|sequence|subelements|template|together|varnames|vars)"
)
_is_rehearsing = ContextVar("is_rehearsing", default=False)


class RehearsalLoader(DataLoader):
    """Ansible hands the loader to each lookup, also to one inside a template, so it serves as a mark."""


def loader_for(site: Site) -> DataLoader:
    if not (_is_rehearsing.get() or is_rehearsal(site.folder)):
        return DataLoader()
    _guard_lookups()
    return RehearsalLoader()  # type: ignore[no-untyped-call]


@contextmanager
def rehearsing() -> Iterator[None]:
    """For the check of a real site, before it has a miniature."""
    token = _is_rehearsing.set(True)
    try:
        yield
    finally:
        _is_rehearsing.reset(token)


@functools.cache
def _guard_lookups() -> None:
    """Ansible has no public hook for it: look here when its pinned version changes."""
    load = lookup_loader.get

    def load_harmless(name: str, *more: Any, **options: Any) -> Any:
        if isinstance(options.get("loader"), RehearsalLoader) and not HARMLESS.fullmatch(name):
            raise AnsibleError(f"a rehearsal runs no lookup {name} for Motley's roles; give a plain value")
        return load(name, *more, **options)  # type: ignore[no-untyped-call]

    lookup_loader.get = load_harmless  # type: ignore[method-assign]
