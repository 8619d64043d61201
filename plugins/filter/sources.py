"""Files of the site that roles copy to hosts."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from motley.model import permissions


def is_private(source: str) -> bool:
    return permissions.is_private(Path(source))


def script_files(scripts: list[dict[str, str]], folder: str) -> list[dict[str, str]]:
    """Entries for a role's `files`."""
    return [
        {
            "path": f"{folder}/{script['name']}",
            "text": script["source"],
            "mode": permissions.no_wider_than(Path(script["source"]), "0755"),
        }
        for script in scripts
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"is_private": is_private, "script_files": script_files}
