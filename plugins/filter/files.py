"""Entries for a role's `files`, from files on the admin's machine."""

import re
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


def module_files(module: str, folder: str) -> list[dict[str, str]]:
    """Copies a module of module_utils, like policy/plan, and all that it imports, into this folder."""
    root = Path(__file__).resolve().parents[1] / "module_utils"
    found, waiting = set[Path](), [root / f"{module}.py"]
    while waiting:
        if (file := waiting.pop()) not in found and file.is_file():
            found.add(file)
            for dots, name, words in re.findall(r"(?m)^from (\.+)([\w.]*) import (.*)", file.read_text()):
                place = file.parents[len(dots) - 1] / name.replace(".", "/")
                waiting += [place.with_suffix(".py"), *(place / f"{word}.py" for word in words.split(", "))]
    return [{"path": f"{folder}/{file.relative_to(root)}", "source": str(file)} for file in sorted(found)]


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
        return {
            each.__name__: each for each in (is_private, package_files, module_files, script_files, key_files)
        }
