"""The JSON records that Motley keeps on a host, and atomic writes."""

from __future__ import annotations

import errno
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .host import HostError


def replace_file(path: Path, content: bytes, prepare: Callable[[Path], None] | None = None) -> None:
    """Writes atomically. `prepare` gets the new file before it goes live, and may refuse it by raising."""
    name = ""
    try:
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".motley-")
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
        if prepare:
            prepare(Path(name))
        os.replace(name, path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            # The draft's name means nothing to the reader, and a full disk names no file.
            raise OSError(error.errno, error.strerror, str(path)) from None
        # The file is a mount point, as /etc/hosts often is in a container.
        path.write_bytes(content)
    finally:
        if name:
            Path(name).unlink(missing_ok=True)


def spare_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.copy")


def read_record(
    file: Path, hint: str = "", is_sound: Callable[[dict[str, Any]], bool] = lambda _: True
) -> dict[str, Any]:
    """Empty if there is no file. A damaged one raises HostError, with `hint` if its spare copy is bad too."""
    if not file.exists():
        return {}
    if (found := _parsed(file, is_sound)) is not None:
        return found
    spare = spare_of(file)
    if spare.exists() and _parsed(spare, is_sound) is not None:
        hint = f"put its copy back with `cp {spare} {file}`"
    raise HostError(f"{file} is cut off or damaged; {hint or 'restore it from a backup, or remove it'}")


def write_record(file: Path, record: dict[str, Any]) -> None:
    """Writes it readable by root only, with a spare copy beside it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for each in (spare_of(file), file):
        replace_file(each, json.dumps(record, indent=1, sort_keys=True).encode())


def remove_record(file: Path) -> None:
    for each in (file, spare_of(file)):
        each.unlink(missing_ok=True)


def _parsed(file: Path, is_sound: Callable[[dict[str, Any]], bool]) -> dict[str, Any] | None:
    try:
        found = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) and is_sound(found) else None
