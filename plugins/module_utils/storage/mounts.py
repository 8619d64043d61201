"""Mounts, as systemd units. A mounted folder is never taken from under running jobs."""

from __future__ import annotations

import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..host import HostError, Run, attempt, execute
from ..jobs.folders import stranded_jobs
from ..slurm.commands import JOBS, has_running_steps, own_node
from ..state.files import release_file
from ..state.folders import make_folder
from ..state.own_services import was_there
from ..state.services import ensure_service, unit_status
from ..state.state_file import UNITS, StateFile
from .hidden_files import first_hidden


def live_mounts() -> dict[str, tuple[str, str]]:
    """The source and type of each folder. Read from the table: a look at the folder itself may hang."""
    table = (line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines())
    return {path: (source, kind) for source, path, kind, *_ in table}


def mount_problems(state_file: StateFile, wanted: list[dict[str, Any]]) -> Iterator[str]:
    yield from _taken_folders(state_file, wanted)
    yield from hiding_problems(state_file, wanted)
    yield from _ending_exports(state_file, wanted)


def hiding_problems(state_file: StateFile, wanted: list[dict[str, Any]]) -> Iterator[str]:
    """Only of a new share: one that is down for now must be able to come back."""
    live, known = live_mounts(), {each["path"] for each in state_file.mounts.values()}
    for mount in (each for each in wanted if each["path"] not in {*live, *known}):
        path, source = mount["path"], mount["source"]
        inner = next((each for each in live if each.startswith(f"{path}/")), "")
        if hidden := inner or first_hidden(Path(path)):
            yield f"mounting {source} on {path} would hide {hidden}; move the files to the share, or away"


def _ending_exports(state_file: StateFile, wanted: list[dict[str, Any]]) -> Iterator[str]:
    """A mount can wait for the node's jobs, but its server would not."""
    live, sources = live_mounts(), {each["source"] for each in wanted}
    for mount in state_file.mounts.values():
        is_ending = mount.get("exported") and mount["source"] not in sources and mount["path"] in live
        if is_ending and has_running_steps():
            yield (
                f"{mount['source']} would no longer be exported to it, and its running jobs may need "
                f"{mount['path']}; drain it, and apply again when they have ended"
            )


def leaving_mounts(state_file: StateFile, wanted: list[dict[str, Any]]) -> list[str]:
    """The folders that a run of the site would unmount."""
    unwanted = live_mounts().keys() - {each["path"] for each in wanted}
    alone = (claims for claims in state_file.roles.values() if claims["origin"] == "alone")
    units = state_file.mounts.keys() - {unit for claims in alone for unit in claims["mounts"]}
    paths = {unit: state_file.mounts[unit]["path"] for unit in units}
    return sorted(
        path for unit, path in paths.items() if path in unwanted and _is_own(state_file, unit, path)
    )


def _is_own(state_file: StateFile, unit: str, path: str) -> bool:
    return not was_there(state_file, unit) and not _is_in_fstab(path)


def _taken_folders(state_file: StateFile, wanted: list[dict[str, Any]]) -> Iterator[str]:
    """Folders on which something else is mounted. systemd would call the share's unit active."""
    live = live_mounts()
    for mount in wanted:
        path = mount["path"]
        if path not in live or _is_same(mount, *live[path]):
            continue
        # Where the mount is Motley's own, a new source is a pending change.
        if execute("systemd-escape", "--path", "--suffix=mount", path).strip() not in state_file.services:
            yield (
                f"{live[path][0]} is mounted on {path}, where the site mounts {mount['source']}; "
                "unmount it and take it out of /etc/fstab"
            )


def _is_same(mount: dict[str, str], source: str, kind: str) -> bool:
    if mount["type"] == "none":
        return os.path.exists(mount["source"]) and os.path.samefile(mount["source"], mount["path"])
    # One server may be spelt as a name or as an address, and nfs shows as nfs4.
    folders = {each.rpartition(":")[2].rstrip("/") for each in (source, mount["source"])}
    return kind.rstrip("4") == mount["type"].rstrip("4") and len(folders) == 1


def note_mounts(run: Run, state_file: StateFile, wanted: list[dict[str, Any]]) -> None:
    """Before their units are written."""
    # Preflight has asked too, but not for a role that runs alone.
    if not run.check_mode and (problems := list(hiding_problems(state_file, wanted))):
        raise HostError("; ".join(problems))
    live = live_mounts() if wanted else {}
    for mount in wanted:
        unit, record = mount["service"]["name"], {key: mount[key] for key in ("path", "source", "exported")}
        if unit not in state_file.mounts:
            is_enabled = unit_status(unit)["UnitFileState"] == "enabled"
            state_file.found[unit] = {"enabled": is_enabled, "active": mount["path"] in live}
        state_file.mounts[unit] = record


def release_mounts(run: Run, state_file: StateFile, role: str, is_leaving: bool = False) -> set[str]:
    """Those that the role has dropped, or all of its. Returns the folders that it has unmounted."""
    wanted, live = state_file.claimed("mounts", but=role if is_leaving else ""), live_mounts()
    unmounted: set[str] = set()
    for unit, mount in sorted(state_file.mounts.items(), key=lambda each: each[1]["path"], reverse=True):
        path, file = mount["path"], f"{UNITS}/{unit}"
        if unit in wanted or state_file.files.get(file, role) != role:
            continue
        if path in live and _is_own(state_file, unit, path):
            mounted = live.keys() - unmounted
            if why := _why_needed(run, path, mounted) or _why_busy(path, mounted):
                run.pending.append(f"unmounting {path} waits, as {why}")
                continue
            if run.change(f"unmount {path}"):
                execute("systemctl", "stop", "--", unit)
            unmounted.add(path)
        if file in state_file.files:
            if not run.check_mode and not state_file.found.get(unit, {}).get("enabled"):
                attempt("systemctl", "disable", "--", unit)
            if release_file(run, state_file, file) and not run.check_mode:
                execute("systemctl", "daemon-reload")
        for part in (state_file.mounts, state_file.services, state_file.found):
            part.pop(unit, None)
        state_file.save()
    return unmounted


def _is_in_fstab(path: str) -> bool:
    return not attempt("findmnt", "--fstab", "--nocanonicalize", "--mountpoint", path).returncode


def _why_needed(run: Run, path: str, mounted: set[str]) -> str:
    if has_running_steps():
        return JOBS
    # A role that runs alone has no preflight, and `--wait` can put hours between that and now.
    if run.check_mode or not (found := own_node()):
        return ""
    node, slurm = found
    return "a queued job may need it" if any(stranded_jobs(slurm, node, [path], mounted - {path})) else ""


def _why_busy(path: str, mounted: set[str]) -> str:
    """From /proc alone, as the share may be dead."""
    if inner := [each for each in mounted if each.startswith(f"{path}/")]:
        return f"{inner[0]} is mounted in it"
    for process in Path("/proc").glob("[0-9]*"):
        # It may end meanwhile.
        with suppress(OSError):
            for link in (process / "cwd", process / "exe", *(process / "fd").iterdir()):
                with suppress(OSError):
                    if f"{os.readlink(link)}/".startswith(f"{path}/"):
                        return f"process {process.name} uses it; apply again when that has ended"
    return ""


def ensure_mounts(run: Run, state_file: StateFile, wanted: list[dict[str, Any]]) -> None:
    live = live_mounts()
    # Starting one can pull in the next, which then has its new settings and nothing pending.
    for mount in (each for each in wanted if each["path"] not in live):
        state_file.services.pop(mount["service"]["name"], None)
    for mount in wanted:
        if mount["path"] not in live and not run.check_mode:
            make_folder(state_file, Path(mount["path"]))
        _ensure_mount(run, state_file, mount)


def _ensure_mount(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> None:
    admin = os.environ.get("SUDO_USER", "root")
    keys = f"{pwd.getpwnam(admin).pw_dir}/.ssh/authorized_keys"
    could_hide_keys = not run.check_mode and keys.startswith(wanted["path"] + "/") and _can_read(admin, keys)
    ensure_service(run, state_file, wanted["service"])
    if could_hide_keys and not _can_read(admin, keys):
        execute("systemctl", "disable", "--", wanted["service"]["name"])
        execute("umount", "--lazy", wanted["path"])
        raise HostError(
            f"mounting {wanted['path']} hides {keys} and would lock {admin} out, so it was undone; "
            f"give {admin} that file on {wanted['source']}, or a home outside {wanted['path']}"
        )


def _can_read(user: str, path: str) -> bool:
    return attempt("runuser", "--user", user, "--", "test", "-r", path, timeout=30).returncode == 0
