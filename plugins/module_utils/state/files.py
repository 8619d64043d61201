"""Files. What Motley first replaces is kept, and put back when it is no longer declared."""

from __future__ import annotations

import base64
import shutil
import stat
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..host import HostError, Run, attempt, output_of
from ..records import replace_file
from . import hosts_file, originals
from .folders import has_attributes, make_folder, set_attributes
from .state_file import StateFile, unit_of_file

LARGEST_DIFF = 200_000


def ensure_files(
    run: Run,
    state_file: StateFile,
    role: str,
    files: list[dict[str, Any]],
    conflicts_with: Sequence[str] = (),
) -> list[str]:
    """Returns the paths whose bytes changed."""
    for file in files:
        if (owner := state_file.files.get(file["path"], role)) != role and owner in conflicts_with:
            raise HostError(f"{file['path']} is already managed by the role {owner}")
    dropped = dropped_files(state_file, role, [file["path"] for file in files])
    changed = [file["path"] for file in files if _ensure_file(run, state_file, role, file)]
    changed += [path for path in dropped if release_file(run, state_file, path)]
    state_file.save()
    run.rewritten.update(changed if run.check_mode else ())
    return changed


def dropped_files(state_file: StateFile, role: str, declared: Sequence[str]) -> list[str]:
    """The role's files that it no longer declares. A mount's unit stays for as long as the mount does."""
    owned = {path for path, owner in state_file.files.items() if owner == role}
    return sorted(path for path in owned.difference(declared) if unit_of_file(path) not in state_file.mounts)


def stays(state_file: StateFile, wanted: dict[str, Any]) -> bool:
    """Whether a copy that exists is left as it is."""
    return bool(
        wanted.get("do_not_replace")
        or (wanted.get("keep_existing") and wanted["path"] not in state_file.files)
    )


def coming_files(state_file: StateFile, files: list[dict[str, Any]]) -> dict[str, bytes]:
    """The new bytes of each file that is about to be written."""
    found = ((each, *_present_and_wanted(Path(each["path"]), each)) for each in files)
    return {
        each["path"]: content
        for each, present, content in found
        if content is not None and content != present and (present is None or not stays(state_file, each))
    }


def _ensure_file(run: Run, state_file: StateFile, role: str, wanted: dict[str, Any]) -> bool:
    path = Path(wanted["path"])
    if path.is_dir():
        raise HostError(f"{path} is a folder, where a file is wanted")
    present, content = _present_and_wanted(path, wanted)
    if present is not None and stays(state_file, wanted):
        return False
    is_settled = str(path) in state_file.files and content == present
    if run.check_mode or is_settled:
        return _put(run, state_file, role, wanted, present, content)
    if content is not None:
        make_folder(state_file, path.parent)
    with originals.locked(path):
        present, content = _present_and_wanted(path, wanted)
        originals.keep_original(state_file, path)
        return _put(run, state_file, role, wanted, present, content)


def _present_and_wanted(path: Path, wanted: dict[str, Any]) -> tuple[bytes | None, bytes | None]:
    content = None if wanted["content"] is None else base64.b64decode(wanted["content"])
    present = path.read_bytes() if path.exists() else None
    if content is not None and hosts_file.is_block(str(path), content):
        content = hosts_file.with_block(present or b"", content)
    return present, content


def _put(
    run: Run,
    state_file: StateFile,
    role: str,
    wanted: dict[str, Any],
    present: bytes | None,
    content: bytes | None,
) -> bool:
    path = Path(wanted["path"])
    if str(path) not in state_file.files and content is not None and content == present:
        state_file.unchanged.add(str(path))
    state_file.files[str(path)] = role
    if wanted["secret"]:
        state_file.secrets.add(str(path))
    if content == present:
        has_drifted = content is not None and not has_attributes(path, wanted)
        if has_drifted and run.change(f"set owner and mode of {path}"):
            set_attributes(path, wanted)
        return False
    # A file that not everyone may read can hold a secret that Motley does not know of.
    modes = [int(wanted["mode"], 8), *([] if present is None else [path.stat().st_mode])]
    if not wanted["secret"] and all(mode & stat.S_IROTH for mode in modes):
        run.add_diff(str(path), _shown(present), _shown(content))
    if run.change(f"{'remove' if content is None else 'write'} {path}"):
        state_file.expect_change(str(path))
        if content is None:
            path.unlink()
        else:
            make_folder(state_file, path.parent)
            replace_file(path, content, lambda draft: _prepare(draft, wanted))
    return True


def _prepare(draft: Path, wanted: dict[str, Any]) -> None:
    set_attributes(draft, wanted)
    originals.make_newer(draft, Path(wanted["path"]))
    if wanted["validate"]:
        result = attempt(*(word.replace("%s", str(draft)) for word in wanted["validate"]))
        if result.returncode:
            reason = output_of(result).replace(str(draft), wanted["path"])
            raise HostError(f"the new {wanted['path']} was refused, and the old one stays:\n{reason}")


def release_file(run: Run, state_file: StateFile, name: str) -> bool:
    """Restores or removes a file, or gives it to another role that wants it. Returns whether it changed."""
    path, owner = Path(name), state_file.files[name]
    if heirs := [
        role for role, claims in state_file.roles.items() if role != owner and name in claims["files"]
    ]:
        state_file.files[name] = heirs[0]
        return False
    with nullcontext() if run.check_mode else originals.locked(path):
        has_block = path.name == "hosts" and path.is_file() and hosts_file.has_block(path.read_bytes())
        verb = "restore" if has_block else originals.undoing(state_file, path)
        if verb and run.change(f"{verb} {path}"):
            state_file.expect_change(name)
            if has_block:
                rest = hosts_file.without_block(path.read_bytes())
                replace_file(path, rest, lambda draft: shutil.copymode(path, draft))
            elif verb == "restore":
                originals.restore(state_file, path)
            else:
                path.unlink()
    forget_file(run, state_file, name, is_restored=bool(verb))
    return bool(verb)


def forget_file(run: Run, state_file: StateFile, path: str, is_restored: bool = False) -> None:
    is_spent = is_restored or path in state_file.secrets
    del state_file.files[path]
    state_file.secrets.discard(path)
    state_file.unchanged.discard(path)
    if not run.check_mode:
        state_file.save()
        state_file.last_working(path).unlink(missing_ok=True)
        if is_spent:
            state_file.original(path).unlink(missing_ok=True)
        originals.set_aside(state_file, path)


def _shown(content: bytes | None) -> str:
    if content and (len(content) > LARGEST_DIFF or b"\0" in content):
        return f"({len(content)} bytes)\n"
    return (content or b"").decode(errors="replace")
