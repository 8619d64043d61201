"""Entries for a role's `files`, from files on the admin's machine."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from motley.model import permissions


def is_private(source: str) -> bool:
    return permissions.is_private(Path(source))


def package_files(package: str, folder: str, without: str = "") -> list[dict[str, str]]:
    """Copies one of Motley's Python packages into this folder. `without` names a subfolder to leave out."""
    root = Path(str(files(package)))
    names = (file.relative_to(root) for file in sorted(root.rglob("*.*")) if file.suffix != ".pyc")
    return [
        {"path": f"{folder}/{name}", "source": str(root / name)}
        for name in names
        if without not in name.parts
    ]


def script_files(scripts: list[Mapping[str, str]], folder: str) -> list[dict[str, str]]:
    return [
        {
            "path": f"{folder}/{script['name']}",
            "text": script["source"],
            "mode": permissions.no_wider_than(Path(script["source"]), "0755"),
        }
        for script in scripts
    ]


def key_files(sources: list[Mapping[str, Any]], folder: str) -> list[dict[str, str]]:
    """The signing keys of package sources. An armoured key is text, and a binary one is copied as it is."""
    return [
        {"path": f"{folder}/motley-{source['name']}.{suffix}", origin: source["key"]}
        for suffix, origin in (("asc", "text"), ("gpg", "source"))
        for source in sources
        if source["key"].endswith(suffix)
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {each.__name__: each for each in (is_private, package_files, script_files, key_files)}
