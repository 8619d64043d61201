"""Lists the builds in the tree, and removes those that the admin's machine names."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

from .running import as_owner
from .tree import Tree


def builds(tree: Tree) -> list[dict[str, Any]]:
    with tree.owned():
        found = [_image(tree, file) for file in tree.path.glob("images/*/*/builds/*-[0-9]*.sif")]
        folders = [folder for folder in tree.path.glob("oneapi/*-*") if folder.is_dir()]
        last_jobs = {note.parent: int(note.read_text()) for note in tree.path.glob("oneapi/*-*/last-job")}
    return found + [
        {
            "path": str(folder.relative_to(tree.path)),
            "module": f"oneapi/{folder.name.rpartition('-')[0]}",
            "arch": "x86_64",
            "size": int(as_owner("du", "--summarize", "--bytes", folder).split()[0]),
            "last_job": last_jobs.get(folder, 0),
        }
        for folder in folders
    ]


def _image(tree: Tree, file: Path) -> dict[str, Any]:
    folder, arch = file.parents[1], file.stem.rpartition("-")[0]
    current = (folder / f"{arch}.sif").resolve()
    return {
        "path": str(file.relative_to(tree.path)),
        "module": str(folder.relative_to(tree.path / "images")),
        "arch": arch,
        "size": file.stat().st_size,
        # The names end in the time. A newer one is about to be published.
        "is_replaced": current.parent.name == "builds" and file.name < current.name,
    }


def remove(tree: Tree, files: list[str], paths: list[str]) -> None:
    with tree.owned():
        for name in files:
            _unlink(tree, tree.path / name)
        for path in paths:
            if (build := tree.path / path).is_dir():
                # First, or one that is half removed would pass for whole.
                (build / "installed").unlink(missing_ok=True)
                _forget(tree, path)
                shutil.rmtree(build)
                continue
            _forget(tree, path)
            folder = build.parents[1]
            for link in (link for link in folder.glob("*.sif") if link.resolve() == build.resolve()):
                link.unlink()
            _unlink(tree, build)
            if not folder.exists():
                for command in tree.path.glob(f"commands/{folder.parent.name}/{folder.name}/*"):
                    _unlink(tree, command)


def _forget(tree: Tree, path: str) -> None:
    for file, record in tree.record_files():
        if record["path"] == path:
            file.with_suffix(".gpu").unlink(missing_ok=True)
            _unlink(tree, file)


def _unlink(tree: Tree, file: Path) -> None:
    """And the folders that this leaves empty, below the tree's own."""
    file.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in file.parents:
            if tree.path in (folder, folder.parent):
                return
            os.rmdir(folder)
