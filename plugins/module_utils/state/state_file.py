"""What a host remembers between runs: what each role put there, what was there before, what daemons read."""

from __future__ import annotations

import copy
import fcntl
import os
import weakref
from pathlib import Path
from typing import Any

from ..host import HostError
from ..records import read_record, write_record

HOME = Path("/var/lib/motley")
UNITS = "/etc/systemd/system"
UNIT_SUFFIXES = (".service", ".timer", ".socket", ".path", ".mount")
FORMAT = 2
# Each part's type, and that of its values.
SHAPE: dict[str, tuple[type, Any]] = {
    "files": (dict, str),
    "secrets": (list, str),
    "services": (dict, dict),
    "roles": (dict, dict),
    "found": (dict, dict),
    "installed": (dict, str),
    "folders": (dict, list),
    "mounts": (dict, dict),
    "booleans": (list, str),
    "unchanged": (list, str),
}
DAMAGE_HINT = (
    "restore it from a backup, or remove it and apply again: the saved originals are kept, but what the "
    "site has dropped since the last run then stays on this host"
)


def no_claims() -> dict[str, Any]:
    """What a role wants on the host. `origin` is site, alone (another playbook), or format 1."""
    return {
        "origin": "alone",
        "packages": [],
        "files": [],
        "directories": [],
        "booleans": [],
        "mounts": [],
        # By unit: how it rereads its files.
        "services": {},
    }


def unit_of_file(path: str) -> str:
    """The unit that this file defines, named as a role names it; else empty."""
    folder, _, name = path.rpartition("/")
    return name.removesuffix(".service") if folder == UNITS and name.endswith(UNIT_SUFFIXES) else ""


class StateFile:
    def __init__(self, read_only: bool, home: Path = HOME) -> None:
        self.home = home
        self._read_only = read_only
        if not read_only:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(lock := os.open(home, os.O_RDONLY), fcntl.LOCK_EX)
            # Several modules may run in one process.
            weakref.finalize(self, os.close, lock)
        self._file = home / "ledger.json"
        self._saved = read_record(self._file, DAMAGE_HINT, _is_sound)
        stored = copy.deepcopy(self._saved)
        if stored.get("format", FORMAT) > FORMAT:
            raise HostError(f"{self._file} was written by a newer Motley; upgrade yours")
        # An older Motley, which recorded no packages or accounts, has run on this host.
        self.is_inherited: bool = stored.get("format") == 1 or stored.get("is_inherited", False)
        # The role that owns each path.
        self.files: dict[str, str] = stored.get("files", {})
        self.secrets: set[str] = set(stored.get("secrets", ()))
        # Files that were as declared when Motley first saw them.
        self.unchanged: set[str] = set(stored.get("unchanged", ()))
        # By unit: `read`, the digest of each file when its health check last passed.
        self.services: dict[str, dict[str, Any]] = stored.get("services", {})
        # By role, as `no_claims` has it.
        self.roles: dict[str, dict[str, Any]] = stored.get("roles", {})
        # By unit: whether it was `enabled` and `active` before Motley.
        self.found: dict[str, dict[str, bool]] = stored.get("found", {})
        # Why Motley installed each package: `named`, `needed` by another, or the role whose module did it.
        self.installed: dict[str, str] = stored.get("installed", {})
        # A role has dropped one since the last search for unwanted packages, which is too slow for every run.
        self.has_dropped_packages: bool = stored.get("has_dropped_packages", False)
        # Empty for one that Motley made; else the uid, gid and mode that it had.
        self.folders: dict[str, list[int]] = stored.get("folders", {})
        # By unit: its `path` and `source`, and whether a host of the site has `exported` it.
        self.mounts: dict[str, dict[str, Any]] = stored.get("mounts", {})
        # The SELinux booleans that Motley turned on.
        self.booleans: set[str] = set(stored.get("booleans", ()))
        if stored.get("format") == 1:
            self._read_format_1()

    def claimed(self, kind: str, but: str = "") -> set[str]:
        return {name for role, claims in self.roles.items() if role != but for name in claims[kind]}

    def original(self, path: str) -> Path:
        return self.home / "originals" / path.lstrip("/")

    def expect_change(self, path: str) -> None:
        """Call it before a file changes. Its daemons must reread it, as they may have an edited copy."""
        for service in self.services.values():
            if path in service["read"]:
                service["read"][path] = "changing"
                service.pop("waiting_since", None)
        self.save()

    def last_working(self, path: str) -> Path:
        return self.home / "working" / path.lstrip("/")

    def is_unsaved(self) -> bool:
        return self._record() != self._saved

    def save(self) -> None:
        if not self._read_only and (record := self._record()) != self._saved:
            write_record(self._file, record)
            self._saved = copy.deepcopy(record)

    def _record(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in SHAPE}
        lists = {name: sorted(part) for name, part in parts.items() if isinstance(part, set)}
        flags = {"is_inherited": self.is_inherited, "has_dropped_packages": self.has_dropped_packages}
        return {"format": FORMAT, **flags, **parts, **lists}

    def _read_format_1(self) -> None:
        """It has only files and services. A service belongs to the roles whose files it reads."""
        units = {unit_of_file(path): path for path in self.files}
        for path, role in self.files.items():
            self.roles.setdefault(role, no_claims() | {"origin": "format 1"})["files"].append(path)
        for name, service in self.services.items():
            paths = [units[name]] if name in units else service["read"]
            for role in {self.files[path] for path in paths if path in self.files}:
                if name.endswith(".mount"):
                    self.roles[role]["mounts"].append(name)
                else:
                    self.roles[role]["services"][name] = {}
        for name, path in units.items():
            if name.endswith(".mount"):
                self.mounts[name] = _mount_of_unit(name, Path(path))


def _mount_of_unit(name: str, file: Path) -> dict[str, Any]:
    lines = file.read_text(errors="replace").splitlines() if file.exists() else []
    keys = dict(line.partition("=")[::2] for line in lines)
    folder = f"/{name.removesuffix('.mount').replace('-', '/')}".encode().decode("unicode_escape")
    # Who exports it was not recorded.
    return {
        "path": folder,
        "source": keys.get("What", ""),
        "exported": keys.get("Type", "").startswith("nfs"),
    }


def _is_sound(stored: dict[str, Any]) -> bool:
    if not isinstance(stored.get("format"), int):
        return False
    if stored["format"] > FORMAT:
        return True
    for name, (kind, inner) in SHAPE.items():
        part = stored.get(name, None if name in ("files", "services") else kind())
        values: Any = part.values() if isinstance(part, dict) else part
        if not isinstance(part, kind) or not all(isinstance(each, inner) for each in values):
            return False
    shapes = {"services": {"read": {}}, "roles": no_claims(), "mounts": {"path": "", "source": ""}}
    return all(
        isinstance(each.get(key), type(example))
        for name, shape in shapes.items()
        for each in stored.get(name, {}).values()
        for key, example in shape.items()
    )
