"""systemd units. Files count as read only once the health check passes, so a killed run loses no restart."""

from __future__ import annotations

import hashlib
import os
import shutil
import time
from pathlib import Path
from typing import Any

from ..host import HostError, Run, attempt, execute, output_of
from ..records import replace_file
from .state_file import StateFile

POLL_SECONDS = 0.3
SHOW = ("systemctl", "show", "--property=ActiveState,SubState,UnitFileState,NeedDaemonReload,InvocationID")
_read_ahead: dict[str, str] = {}


def read_ahead(names: list[str]) -> None:
    """Caches the units' status in one call, for a process that changes nothing. On failure it caches none."""
    shown = attempt(*SHOW, "--", *names).stdout.split("\n\n") if names else []
    if len(shown) == len(names):
        _read_ahead.update(zip((name.removesuffix(".service") for name in names), shown))


def unit_status(name: str) -> dict[str, str]:
    shown = _read_ahead.get(name.removesuffix(".service")) or execute(*SHOW, "--", name)
    return dict(line.split("=", 1) for line in shown.splitlines())


def file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else "absent"


def ensure_service(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> None:
    copies = {Path(path): state_file.last_working(path) for path in wanted["roll_back"] if not run.check_mode}
    try:
        _converge(run, state_file, wanted)
    except HostError as error:
        has_worked = any(copy.exists() for copy in copies.values())
        if not has_worked or not [file for file, copy in copies.items() if _mirror(copy, file)]:
            raise
        try:
            if _await_health(wanted):
                _act(run, wanted, "restart", ["systemctl", "restart", "--", wanted["name"]])
        except HostError:
            raise HostError(f"{error}\nIt does not run with its old settings either.") from None
        read = state_file.services.setdefault(wanted["name"], {"read": {}})["read"]
        read.update({path: file_digest(path) for path in wanted["roll_back"]})
        state_file.save()
        raise HostError(f"{error}\nIts old settings are back on disk, and it runs with them.") from None
    for file, copy in copies.items():
        _mirror(file, copy)


def _mirror(source: Path, target: Path) -> bool:
    """Makes the target a copy of the source, and returns whether they differed."""
    if file_digest(str(source)) == file_digest(str(target)):
        return False
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, source.read_bytes(), lambda draft: _copy_attributes(source, draft))
    else:
        target.unlink()
    return True


def _copy_attributes(source: Path, target: Path) -> None:
    os.chown(target, source.stat().st_uid, source.stat().st_gid)
    shutil.copymode(source, target)


def _converge(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> None:
    name, status = wanted["name"], unit_status(wanted["name"])
    record = state_file.services.get(name, {"read": {}})
    paths = [*wanted["restart_on"], *wanted["reload_on"], *wanted["restart_when_drained"]]
    current = {path: file_digest(path) for path in paths}
    stale = {path for path, digest in current.items() if record["read"].get(path) != digest}
    stale |= run.rewritten & current.keys()
    if status["NeedDaemonReload"] == "yes" and not run.check_mode:
        execute("systemctl", "daemon-reload")
    if status["UnitFileState"] not in ("enabled", "static", "alias") and run.change(f"enable {name}"):
        if status["UnitFileState"].startswith("masked"):
            raise HostError(f"{name} is masked; unmask it, or mark the host `offline`")
        execute("systemctl", "enable", "--", name)

    if not wanted["start"]:
        return
    if status["ActiveState"] not in ("active", "reloading"):
        _act(run, wanted, "start", ["systemctl", "restart", "--", name])
    elif stale.intersection(wanted["restart_on"]):
        _act(run, wanted, "restart", ["systemctl", "restart", "--", name])
    else:
        if stale.intersection(wanted["reload_on"]):
            _act(run, wanted, "reload", wanted["reload"] or ["systemctl", "reload", "--", name])
        # One that was running before Motley came is taken as it is. A new invocation has read its files.
        waiting = stale.intersection(wanted["restart_when_drained"], record["read"])
        if waiting and record.get("waiting_since", status["InvocationID"]) == status["InvocationID"]:
            run.pending.append(f"{name} keeps its old settings until it is restarted on an empty node")
            read = {**current, **{path: record["read"][path] for path in waiting}}
            state_file.services[name] = {"read": read, "waiting_since": status["InvocationID"]}
            state_file.save()
            return
    # Two roles may each give one daemon a file.
    others = {
        path: was for path, was in record["read"].items() if path not in current and file_digest(path) == was
    }
    state_file.services[name] = {"read": others | current}
    state_file.save()


def start_unit(run: Run, name: str, verb: str = "start") -> None:
    """For a unit that is ready once systemctl returns. The verb is start or restart."""
    plain = {"name": name, "health_check": [], "timeout": 60, "log": "", "hint": ""}
    _act(run, plain, verb, ["systemctl", verb, "--", name])


def _act(run: Run, wanted: dict[str, Any], verb: str, command: list[str]) -> None:
    name = wanted["name"]
    if not run.change(f"{verb} {name}"):
        return
    started, log_size = time.time(), os.path.getsize(wanted["log"]) if os.path.isfile(wanted["log"]) else 0
    if verb != "reload":
        # Else a unit that failed several times in a row is refused for a while.
        attempt("systemctl", "reset-failed", "--", name)
    result = attempt(*command)
    problem = output_of(result) or "it failed" if result.returncode else _await_health(wanted)
    if problem:
        journal = attempt(
            "journalctl", "--unit", name, f"--since=@{started:.0f}", "--output=cat", "--no-pager"
        )
        parts = [
            f"{name} did not {verb}: {problem}",
            output_of(journal),
            _new_errors(wanted["log"], log_size),
            wanted["hint"],
        ]
        raise HostError("\n".join(filter(None, parts)))


def _new_errors(log: str, start: int) -> str:
    if not os.path.isfile(log):
        return ""
    with open(log, "rb") as stream:
        stream.seek(start)
        lines = stream.read().decode(errors="replace").splitlines()
    return "\n".join([line for line in lines if "error" in line or "fatal" in line][-15:])


def _await_health(wanted: dict[str, Any]) -> str:
    """Returns why the unit is unhealthy, or nothing. systemctl reports success for one that then dies."""
    check, deadline = wanted["health_check"], time.monotonic() + wanted["timeout"]
    while True:
        result = attempt(*check, timeout=wanted["timeout"]) if check else None
        status = unit_status(wanted["name"])
        state = status["ActiveState"]
        if state in ("failed", "inactive") or status["SubState"] == "auto-restart":
            return "it is not running"
        if state == "active" and (
            not result or (not result.returncode and wanted["health_check_output"] in result.stdout)
        ):
            return ""
        if time.monotonic() > deadline:
            return f"it is not healthy after {wanted['timeout']} s: {output_of(result) if result else state}"
        time.sleep(POLL_SECONDS)
