"""A user's files, reached as that user."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from motley_portal.errors import BY_STATUS, Refused, Unavailable
from motley_portal.gate_client import User
from motley_portal.settings import settings

ANYWHERE = ("/",)


class Files:
    def __init__(self, user: User, roots: Sequence[str] = ()) -> None:
        self._user = user
        self.roots = roots or [user.home, *(each.replace("{user}", user.name) for each in settings().folders)]

    def listing(self, path: str, first: int = 0, count: int = 5000, hidden: bool = True) -> dict[str, Any]:
        return self._done("list", path, str(first), str(count), "hidden" * hidden)

    def search(self, path: str, text: str, hidden: bool) -> dict[str, Any]:
        return self._done("search", path, text, "hidden" * hidden)

    def describe(self, path: str, counts: bool = False) -> dict[str, Any]:
        return self._done("describe", path, "count" * counts)

    def make_folder(self, path: str) -> None:
        self._done("make folder", path)

    def remove_folder(self, path: str) -> None:
        self.delete(path, "folder")

    def delete(self, path: str, kind: str = "") -> None:
        """With a `kind`, which is file, link or folder, it deletes nothing of another kind."""
        self._done("delete", path, *filter(None, [kind]))

    def rename(self, path: str, name: str, replaces: bool = False) -> None:
        self._done("rename", path, name, *["replace"] * replaces)

    def store(self, path: str, file: IO[bytes], replaces: bool = False, digest: str = "") -> None:
        """With a SHA-256 `digest`, it replaces only a file that still has that content."""
        # The gate is given the descriptor, which only then exists for a small upload.
        file.fileno()
        file.flush()
        act = "replace" if replaces or digest else "create"
        self._done(act, path, *filter(None, [digest]), reading=file)

    def write(self, path: str, text: str, replaces: bool = False, digest: str = "") -> None:
        with tempfile.TemporaryFile() as file:
            file.write(text.encode())
            self.store(path, file, replaces, digest)

    def tail(self, path: str, offset: int, most: int) -> tuple[int, bytes]:
        """Reads the last `most` bytes after `offset`. Returns their position in the file, and the bytes."""
        with self._opened("read", path, str(offset), str(most)) as (facts, stream):
            if len(content := stream.read()) < facts["size"] - facts["start"]:
                raise Unavailable(f"{path} could not be read to its end. Try again.")
            return facts["start"], content

    def text(self, path: str, most: int) -> str:
        start, content = self.tail(path, 0, most)
        if start:
            raise Refused(f"{path} is too large.")
        return content.decode(errors="replace")

    def download(self, path: str) -> tuple[int, Iterator[bytes]]:
        def parts() -> Iterator[Any]:
            with self._opened("read", path) as (facts, stream):
                yield facts["size"]
                yield from iter(lambda: stream.read(2**18), b"")

        blocks = parts()
        return next(blocks), blocks

    def _done(self, *words: str, reading: IO[bytes] | None = None) -> dict[str, Any]:
        with self._opened(*words, reading=reading) as (facts, _):
            return facts

    @contextmanager
    def _opened(
        self, *words: str, reading: IO[bytes] | None = None
    ) -> Iterator[tuple[dict[str, Any], IO[bytes]]]:
        with self._user.started("files", json.dumps(self.roots), *words, reading=reading) as stream:
            facts = json.loads(line) if (line := stream.readline()) else None
            if facts is not None and "status" not in facts:
                yield facts, stream
                return
        raise (
            BY_STATUS[facts["status"]](facts["message"]) if facts else Unavailable("Files are out of reach.")
        )
