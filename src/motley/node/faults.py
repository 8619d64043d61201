"""The readings that only the alerts need."""

from __future__ import annotations

import json
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from . import metrics as m
from .bounded import mount_problem, run, run_slurm

READY = {"prometheus": "http://127.0.0.1:9090/-/ready", "alertmanager": "http://127.0.0.1:9093/-/ready"}
TIMED = ("motley-members", "motley-mail", "motley-budgets", "motley-reservations")
UNITS = Path("/etc/systemd/system")
XID = re.compile(r"NVRM: Xid \((?:PCI:)?([\da-fA-F:.]+)\): (\d+)")
# By NVIDIA's catalogue, these come of a job's own mistakes, or only follow another error.
HARMLESS_XIDS = {"13", "31", "43", "45", "68"}
XID_SECONDS = 3600
# The journal's words for the kernel's messages, and for those that root relays under its name.
KERNEL = ("_TRANSPORT=kernel", "+", "SYSLOG_IDENTIFIER=kernel", "_UID=0")


class FaultSource:
    def __init__(self, node: dict[str, Any], watched: dict[str, Any]) -> None:
        self._node, self._watched = node, watched
        self._xids: dict[tuple[str, str], float] = {}
        self._read_from = time.time() - XID_SECONDS

    def samples(self) -> Iterator[m.Sample]:
        watched = self._watched
        yield from (m.SERVICE_UP.of(int(self._answers(name)), service=name) for name in watched["services"])
        yield from timed_tasks()
        sound = [path for path in watched["mounts"] if not mount_problem(path)]
        yield from (m.MOUNT_OK.of(int(path in sound), path=path) for path in watched["mounts"])
        for path in (path for path in watched["shares"] if path in sound):
            yield from (m.SHARE_USED.of(ratio, path=path) for ratio in used([path]).values())
        yield from (m.DISK_USED.of(ratio, path=path) for path, ratio in used(watched["disks"]).items())
        yield from backup_age(watched["backups"]) if watched["backups"] else ()
        for path in watched["certificates"]:
            shown = run("certificate", "openssl", "x509", "-noout", "-enddate", "-in", path).output
            if end := shown.partition("notAfter=")[2]:
                yield m.CERTIFICATE_END.of(ssl.cert_time_to_seconds(end.strip()), path=path)
        yield from self._recent_xids() if watched["reads_xid"] else ()
        yield m.WATCHED.of(1)

    def _answers(self, service: str) -> bool:
        if service == "slurmctld":
            return f"at {self._node['name']} is UP" in run_slurm(self._node, "scontrol", "ping").output
        if service == "accounting":
            # A ping is not enough: slurmdbd responds to one even without its database.
            result = run_slurm(self._node, "sacctmgr", "-nP", "show", "cluster", "format=cluster")
            return not result.problem and bool(result.output.strip())
        with suppress(OSError), build_opener(ProxyHandler({})).open(READY[service], timeout=5):
            return True
        return False

    def _recent_xids(self) -> Iterator[m.Sample]:
        now, since = time.time(), f"--since=@{self._read_from - 5:.0f}"
        result = run(
            "kernel-log", "journalctl", "--quiet", since, "--output=json", "--output-fields=MESSAGE", *KERNEL
        )
        self._read_from = self._read_from if result.problem else now
        self._xids |= xids(result.output)
        self._xids = {key: seen for key, seen in self._xids.items() if seen > now - XID_SECONDS}
        yield from (m.GPU_XID.of(seen, pci=pci, xid=xid) for (pci, xid), seen in self._xids.items())


def xids(journal: str) -> dict[tuple[str, str], float]:
    """By PCI address and number, when each was last logged."""
    entries = (json.loads(line) for line in journal.splitlines() if "NVRM: Xid" in line)
    found = ((XID.search(str(each["MESSAGE"])), int(each["__REALTIME_TIMESTAMP"]) / 1e6) for each in entries)
    return {(match[1], match[2]): seen for match, seen in found if match and match[2] not in HARMLESS_XIDS}


def timed_tasks() -> Iterator[m.Sample]:
    """One that is running has no result yet, and so gives no reading."""
    if names := [name for name in TIMED if (UNITS / f"{name}.service").exists()]:
        shown = run("units", "systemctl", "show", "--property=Id,ActiveState", *names).output
        for unit in (dict(re.findall(r"(\w+)=(.*)", part)) for part in shown.split("\n\n")):
            if unit.get("ActiveState") in ("failed", "inactive"):
                yield m.SERVICE_UP.of(
                    int(unit["ActiveState"] != "failed"), service=unit["Id"].partition(".")[0]
                )


def used(paths: list[str]) -> dict[str, float]:
    """By mount point, the larger of the shares of its space and of its inodes that are in use."""
    listing = run(f"df{paths[0]}", "df", "--output=pcent,ipcent,target", *paths).output if paths else ""
    rows = re.findall(r"(?m)^ *(\d+)% +(?:(\d+)%|-) +(/.*)$", listing)
    return {path: max(int(space), int(inodes or 0)) / 100 for space, inodes, path in rows}


def backup_age(stem: str) -> Iterator[m.Sample]:
    """Before the first backup, it counts from when they were set up."""
    folder, _, start = stem.rpartition("/")
    result = run(
        "backups", "find", folder, "-maxdepth", "1", "-name", f"{start}[0-9]*Z.tar", "-printf", r"%T@\n"
    )
    times = [float(each) for each in re.findall(r"(?m)^[\d.]+$", result.output)]
    with suppress(FileNotFoundError):
        yield m.BACKUP_AGE.of(
            round(time.time() - max(times or [(UNITS / "motley-backup.timer").stat().st_mtime]))
        )
