"""What a host remembers between runs: whose files are whose, and what each daemon last read."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

HOME = Path("/var/lib/motley")


def replace_file(path: Path, content: bytes, prepare: Callable[[Path], None] | None = None) -> None:
    """All or nothing. `prepare` gets the new file before it goes live, and may refuse it by raising."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".motley-")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
        if prepare:
            prepare(Path(name))
        os.replace(name, path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        # The file is a mount point, as /etc/hosts often is in a container.
        path.write_bytes(content)
    finally:
        Path(name).unlink(missing_ok=True)


class Ledger:
    def __init__(self, read_only: bool, home: Path = HOME) -> None:
        self.home = home
        self._read_only = read_only
        if not read_only:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(lock := os.open(home, os.O_RDONLY), fcntl.LOCK_EX)
            # Several modules may run in one process.
            weakref.finalize(self, os.close, lock)
        file = home / "ledger.json"
        self._saved = file.read_text() if file.exists() else ""
        stored = json.loads(self._saved or "{}")
        self.is_inherited: bool = stored.get("format") == 1
        # The role that owns each path.
        self.files: dict[str, str] = stored.get("files", {})
        self.secrets: set[str] = set(stored.get("secrets", ()))
        # By unit: `read`, the digest of each file when it last answered.
        self.services: dict[str, dict[str, Any]] = stored.get("services", {})

    def original(self, path: str) -> Path:
        return self.home / "originals" / path.lstrip("/")

    def expect_change(self, path: str) -> None:
        """Saved before a file is touched: a daemon may have been made to read a hand-edited copy."""
        for service in self.services.values():
            if path in service["read"]:
                service["read"][path] = "changing"
                service.pop("waiting_since", None)
        self.save()

    def last_working(self, path: str) -> Path:
        return self.home / "working" / path.lstrip("/")

    def is_unsaved(self) -> bool:
        return self._text() != self._saved

    def save(self) -> None:
        if not self._read_only and (text := self._text()) != self._saved:
            replace_file(self.home / "ledger.json", text.encode())
            self._saved = text

    def _text(self) -> str:
        stored = {
            "format": 1,
            "files": self.files,
            "secrets": sorted(self.secrets),
            "services": self.services,
        }
        return json.dumps(stored, indent=1, sort_keys=True)
