"""What a run did to each host, gathered from Ansible's events."""

from dataclasses import dataclass, field

from motley.engine.playbook import Event
from motley.grouping import grouped
from motley.model.hostlist import brief
from motley.model.site import Host
from motley.runs import Say

HOST_KEY_HINT = (
    "check its fingerprint and add it to known_hosts, or for first contact set `ssh: {host_keys: accept-new}`"
)


@dataclass
class HostOutcome:
    # ok, changed, failed, unreachable, offline, unmanaged, or stopped: the run ended before it was done.
    status: str = "ok"
    message: str = ""
    changes: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)

    @classmethod
    def before_run(cls, host: Host) -> "HostOutcome":
        if not host.profile.group.managed:
            return cls("unmanaged")
        return cls("offline", reason) if (reason := host.profile.settings.offline) else cls()

    @property
    def is_lost(self) -> bool:
        return self.status in ("failed", "unreachable")

    def lose(self, status: str, message: str) -> None:
        hint = f"\n{HOST_KEY_HINT}" if "Host key verification failed" in message else ""
        self.status, self.message = status, message.strip() + hint


@dataclass
class Outcome:
    ok: bool
    log: str
    hosts: dict[str, HostOutcome]
    # Why Ansible failed, where no host is to blame.
    message: str = ""


class Tracker:
    def __init__(self, hosts: dict[str, HostOutcome], say: Say) -> None:
        self.hosts, self._say = hosts, say
        # The title of the play that runs, and how many this playbook has begun.
        self.play, self.begun = "", 0
        self._seen: dict[str, str] = {}

    def take(self, event: Event) -> None:
        if event["event"] == "play":
            self.end_play()
            self.play, self.begun = event["name"], self.begun + 1
        elif event["host"] in self.hosts or event["changed"] or event["event"] != "ok":
            # The controller drains and resumes nodes even where it is not among the chosen hosts.
            self._record(self.hosts.setdefault(event["host"], HostOutcome()), event)

    def stop(self) -> None:
        for outcome in self.hosts.values():
            if outcome.status in ("ok", "changed"):
                outcome.status, outcome.message = "stopped", f"the run ended at: {self.play}"

    def end_play(self) -> None:
        if by_status := grouped(self._seen, self._seen.__getitem__):
            summary = "; ".join(f"{status} {brief(names)}" for status, names in by_status.items())
            self._say(f"  {self.play}: {summary}")
        self._seen = {}

    def _record(self, outcome: HostOutcome, event: Event) -> None:
        outcome.changes += event["changes"] or ([event["task"]] if event["changed"] else [])
        outcome.pending += [each for each in event["pending"] if each not in outcome.pending]
        status = "changed" if event["event"] == "ok" and event["changed"] else event["event"]
        if status != "ok":
            self._seen[event["host"]] = status
        self._seen.setdefault(event["host"], status)
        if event["event"] != "ok":
            outcome.lose(status, event["message"])
        elif event["changed"] and not outcome.is_lost:
            outcome.status = status
