"""Who changed the cluster, when, from which commit, and what changed. Each controller keeps a copy."""

import json
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime

from motley.grouping import by_key
from motley.model.errors import Failure
from motley.model.hostlist import Hostlist, fold
from motley.model.site import Site
from motley.runs import Say, in_service
from motley.site_versions import has_edits, head_of
from motley.transport.connection import Connect
from motley.transport.fan_out import on_each
from motley.transport.lock import who_is_running

FILE = "/var/lib/motley/history.jsonl"
# The line break first, in case a full disk has cut the last line off.
APPEND = (
    f"umask 077; mkdir -p /var/lib/motley && {{ echo; cat; }} | flock {FILE} tee --append {FILE} >/dev/null"
)
LONGEST_MESSAGE = 500


@dataclass
class Entry:
    """It is written when a run starts, and again when it ends."""

    id: str
    at: str
    by: str
    command: str
    commit: str = ""
    # Whether the site had edits that were not committed.
    is_edited: bool = False
    # The site's files that differ from those applied before.
    files: list[str] = field(default_factory=list)
    # ok, failed, or unknown for a run that has not said how it ended.
    result: str = "unknown"
    ended: str = ""
    message: str = ""
    # Each has `hosts` and `text`.
    changes: list[dict[str, str]] = field(default_factory=list)

    def on(self, hosts: set[str]) -> list[dict[str, str]]:
        return [each for each in self.changes if not hosts.isdisjoint(Hostlist.parse(each["hosts"]))]


def hosts_in(entries: Iterable[Entry]) -> set[str]:
    lists = {each["hosts"] for entry in entries for each in entry.changes}
    return {name for each in lists for name in Hostlist.parse(each)}


class Recorder:
    def __init__(
        self, site: Site, controllers: Sequence[str], connect: Connect, command: str, say: Say
    ) -> None:
        self._hosts, self._say = [*map(connect, controllers)], say
        self.entry = Entry(
            uuid.uuid4().hex, _now(), who_is_running(), command, head_of(site)[0], has_edits(site)
        )
        self._changes: list[tuple[str, str]] = []
        self._has_begun = False

    def begin(self) -> None:
        """Call it before the first change, so that a run that is killed leaves a trace."""
        if not self._has_begun:
            self._has_begun = True
            self._write()

    def note(self, hosts: Iterable[str], text: str) -> None:
        self._changes += [(text, name) for name in hosts]

    def fail(self, message: str) -> None:
        self.entry.result, self.entry.message = "failed", message[:LONGEST_MESSAGE]

    def end(self) -> None:
        """A run that has changed nothing leaves no entry."""
        entry = self.entry
        entry.changes = [
            {"hosts": fold({*names}), "text": text} for text, names in by_key(self._changes).items()
        ]
        entry.result, entry.ended = "failed" if entry.result == "failed" else "ok", _now()
        if self._has_begun or entry.changes or entry.files:
            self._write()

    def _write(self) -> None:
        line = json.dumps({"format": 1, **asdict(self.entry)})
        _, errors = on_each(self._hosts, lambda host: host.run("sh", "-c", APPEND, stdin=line))
        self._hosts = [host for host in self._hosts if host.name not in errors]
        for name, why in errors.items():
            self._say(f"The history on {name} lacks this run: {why}")


_open: list[Recorder] = []


@contextmanager
def recording(
    site: Site, connect: Connect, command: str, say: Say, controllers: Sequence[str] | None = None
) -> Iterator[Recorder]:
    """Inside a command that is being recorded, it yields that one's recorder."""
    if _open:
        yield _open[0]
        return
    names = in_service(site.controllers) if controllers is None else controllers
    _open.append(recorder := Recorder(site, names, connect, command, say))
    try:
        yield recorder
    except BaseException as error:
        recorder.fail(str(error) if isinstance(error, Failure) else "it was interrupted")
        raise
    finally:
        _open.pop().end()


def current() -> Recorder:
    """For code that runs under `recording`, as all does that holds the lock."""
    return _open[0]


def read_history(site: Site, connect: Connect) -> list[Entry]:
    """The oldest first, from all controllers that answer."""
    hosts = map(connect, in_service(site.controllers))
    texts, errors = on_each(hosts, lambda host: host.run("sh", "-c", f"! test -e {FILE} || cat {FILE}"))
    if not texts:
        raise Failure(
            "\n".join(["No controller answers.", *(f"{name}: {why}" for name, why in errors.items())])
        )
    return parse_history("\n".join(texts.values()))


def parse_history(text: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    known = {each.name for each in fields(Entry)}
    for line in filter(None, text.split("\n")):
        # A damaged line costs only its own entry.
        with suppress(AttributeError, TypeError, ValueError):
            entry = Entry(**{key: value for key, value in json.loads(line).items() if key in known})
            if entry.ended or entry.id not in entries:
                entries[entry.id] = entry
    return sorted(entries.values(), key=lambda entry: entry.at)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
