"""What happened on hosts within a period, from each place that keeps a record of it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from motley.applying.history import Entry
from motley.model.hostlist import fold
from motley.node.faults import KERNEL
from motley.slurm.accounting import node_events
from motley.slurm.client import Slurm
from motley.transport.connection import Connection, RemoteError

# The kernel logs some of these as mere information.
NOTABLE = re.compile(
    r"Xid|EDAC.* (CE|UE) |Machine check|Hardware Error|Out of memory|oom-kill|I/O error|LustreError|LNetError"
    r"|not responding|Link is Down|link down|blocked for more than|soft lockup"
    r"|segfault|amdgpu.*(error|reset)",
    re.IGNORECASE,
)
# syslog's level for an error.
ERROR = 3
MOST_READ, MOST_NAMED_CHANGES, LONGEST_TEXT = 5000, 4, 300
JOURNAL = ("journalctl", "--quiet", "--output=json", "--output-fields=MESSAGE,PRIORITY,SYSLOG_IDENTIFIER")


class Event(NamedTuple):
    time: float
    hosts: str
    # slurm, health, kernel, boot, job or motley.
    source: str
    text: str

    def as_json(self) -> dict[str, str]:
        at = datetime.fromtimestamp(self.time, UTC).isoformat(timespec="seconds")
        return {"at": at, "hosts": self.hosts, "source": self.source, "text": plain(self.text)}


def plain(text: str) -> str:
    """Users choose the names of jobs and programs, which must not steer the admin's terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)[:LONGEST_TEXT].strip()


def of_journal(host: Connection, start: float, end: float) -> list[Event]:
    """The kernel's complaints, the health check's verdicts, and boots."""
    period = (f"--since=@{start:.0f}", f"--until=@{end + 1:.0f}", f"--lines={MOST_READ}")
    health = ("+", "SYSLOG_IDENTIFIER=motley-health", "_UID=0")
    events = list(read_journal(host.name, host.attempt(*JOURNAL, *period, *KERNEL, *health).stdout))
    booted = host.attempt("stat", "--format=%Y", "/run/systemd/system").stdout.strip()
    is_within = booted.isdigit() and start <= int(booted) <= end
    return [*events, Event(int(booted), host.name, "boot", "the host started")] if is_within else events


def read_journal(name: str, listing: str) -> Iterator[Event]:
    for line in listing.splitlines():
        with suppress(KeyError, ValueError):
            entry = json.loads(line)
            time, text = int(entry["__REALTIME_TIMESTAMP"]) / 1e6, str(entry["MESSAGE"])
            if entry.get("SYSLOG_IDENTIFIER") == "motley-health":
                yield Event(time, name, "health", text)
            elif int(entry.get("PRIORITY", 6)) <= ERROR or NOTABLE.search(text):
                yield Event(time, name, "kernel", text)


def of_slurm(slurm: Slurm, nodes: Iterable[str], start: float, end: float) -> Iterator[Event]:
    """When each node was taken out of service, and why. Only accounting keeps that."""
    if not slurm.site.database_host or not (names := fold(nodes)):
        return
    with suppress(RemoteError):
        for node, began, state, reason in node_events(slurm, names, start, end):
            yield Event(int(began), node, "slurm", f"{state.lower()}: {reason}")


def of_history(entries: list[Entry], hosts: set[str], start: float, end: float) -> Iterator[Event]:
    for entry in entries:
        began, ended = (
            datetime.fromisoformat(each).timestamp() for each in (entry.at, entry.ended or entry.at)
        )
        if began <= end and ended >= start and (changes := entry.on(hosts)):
            texts, more = [each["text"] for each in changes], len(changes) - MOST_NAMED_CHANGES
            commit = f" at {entry.commit[:7]}" * bool(entry.commit)
            what = "; ".join(texts[:MOST_NAMED_CHANGES]) + f"; and {more} more" * (more > 0)
            yield Event(began, fold(hosts), "motley", f"`{entry.command}` by {entry.by}{commit}: {what}")


def timeline(events: Iterable[Event], most: int = 12) -> list[dict[str, str]]:
    """The latest of each source. A line that repeats is given once, at its last time, with its count."""
    repeats: dict[tuple[str, str, str], list[Event]] = {}
    for each in sorted(events):
        repeats.setdefault((each.hosts, each.source, each.text), []).append(each)
    folded = sorted(
        same[-1]._replace(text=plain(same[-1].text) + f" ({len(same)} times)" * (len(same) > 1))
        for same in repeats.values()
    )
    kept = (
        each
        for source in {e.source for e in folded}
        for each in [e for e in folded if e.source == source][-most:]
    )
    return [each.as_json() for each in sorted(kept)]
