"""The software tree. A reader sees each file whole, old or new."""

from __future__ import annotations

import json
import os
import platform
import pwd
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .running import OWNER, BuildError

# A withdrawn one holds only for some jobs.
DEFAULT = re.compile(r'(?:if .* then )?module_version\("(.*)", "default"\)(?: end)?\n')


class Tree:
    def __init__(self, path: str) -> None:
        self.path = Path(path)
        try:
            self._owner = pwd.getpwnam(OWNER)
        except KeyError:
            raise BuildError(f"{platform.node()} has no user {OWNER}; run `apply` first") from None
        with self.owned():
            if not self.path.is_dir() or not os.access(self.path, os.W_OK, effective_ids=True):
                raise BuildError(f"{OWNER} cannot write to {path} on {platform.node()}; run `apply` first")

    @contextmanager
    def owned(self) -> Iterator[None]:
        """A file server squashes root."""
        os.setegid(self._owner.pw_gid)
        os.seteuid(self._owner.pw_uid)
        try:
            yield
        finally:
            os.seteuid(0)
            os.setegid(0)

    def record_files(self) -> list[tuple[Path, dict[str, Any]]]:
        return [(file, json.loads(file.read_text())) for file in sorted(self.path.glob("records/*/*/*.json"))]

    def contents(self) -> dict[str, Any]:
        """The records of what is published and still there, Motley's modulefiles, and the defaults."""
        with self.owned():
            records = [
                record | {"gpu_checked_at": _gpu_check(file.with_suffix(".gpu"), record["path"])}
                for file, record in self.record_files()
                if (self.path / record["path"]).exists()
            ]
            site = json.loads(file.read_text()) if (file := self.path / "records/site.json").exists() else {}
            folder = self.path / "modules"
            files = (
                file for file in sorted(folder.rglob("*.lua")) if os.access(file, os.R_OK, effective_ids=True)
            )
            texts = {str(file.relative_to(folder))[:-4]: file.read_text(errors="replace") for file in files}
        modulerc = texts.pop(".modulerc", "")
        defaults = (DEFAULT.fullmatch(text) for name, text in texts.items() if name.endswith("/.modulerc"))
        return {
            "site": site,
            "modulerc": modulerc,
            "records": records,
            "modules": {name: text for name, text in texts.items() if _is_motleys(name, text)},
            "defaults": {match[1].partition("/")[0]: match[1] for match in defaults if match},
        }

    def record(self, request: dict[str, Any], path: Path, size: int) -> dict[str, Any]:
        record = {key: request[key] for key in ("module", "arch", "inputs", "check")} | {
            "path": str(path.relative_to(self.path)),
            "size": size,
            "builder": platform.node(),
            "is_emulated": platform.machine() != request["arch"],
            "checked_at": _in_utc(time.time()),
        }
        self.write({f"records/{request['module']}/{request['arch']}.json": json.dumps(record)})
        return record

    def write(self, files: dict[str, str], unless_present: dict[str, str] | None = None) -> list[str]:
        """Gives the paths that changed."""
        with self.owned():
            absent = {
                name: text for name, text in (unless_present or {}).items() if not (self.path / name).exists()
            }
            changed = [name for name, text in (files | absent).items() if self._write(self.path / name, text)]
            for folder in {(self.path / name).parent for name in files if name.startswith("commands/")}:
                for dropped in {*folder.iterdir()} - {self.path / name for name in files}:
                    dropped.unlink()
        return changed

    def _write(self, file: Path, text: str) -> bool:
        if file.is_file() and file.read_text(errors="replace") == text:
            return False
        with replacing(file) as draft:
            draft.write_text(text)
            draft.chmod(0o755 if text.startswith("#!") else 0o644)
        return True


def _in_utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _gpu_check(mark: Path, build: str) -> str | None:
    """`verify` writes the path of a build there, when that has computed on a GPU."""
    return _in_utc(mark.stat().st_mtime) if mark.exists() and mark.read_text().strip() == build else None


def _is_motleys(name: str, text: str) -> bool:
    """Not an admin's copy of one, which leads to the commands of another version."""
    commands = re.search(r'^prepend_path\("PATH", ".*/commands/(.*)"\)$', text, re.MULTILINE)
    is_copy = commands and commands[1] != name
    return "-- Written by Motley.\n" in text and not is_copy and not name.endswith("/.modulerc")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".new-{platform.node()}-{os.getpid()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
