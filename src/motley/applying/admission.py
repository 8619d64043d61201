"""What a run must know of the cluster's past before it starts, put together on the admin's machine."""

import json
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict

from motley.applying.site_versions import Version, following, is_shallow, stamp, unseen_files
from motley.derive.slurm import cluster_settings
from motley.model.errors import BadInput, suggest
from motley.model.hostlist import brief
from motley.model.site import Site
from motley.transport.lock import LoginOf, who_is_running
from motley.transport.remote import AT_ONCE, Login, RemoteError, ask

# The words of `--allow`.
ALLOWABLE = ("blank-state", "no-users", "older-site")
RECORD = "/var/lib/motley/applied.json"
READ = f"""
test -e /var/lib/motley/paused.json && printf 'paused '
test -e /etc/motley/members.json -o -e "$0/job_state" || systemctl -q is-active slurmctld && printf known
echo; cat {RECORD} 2>/dev/null; true
"""
WRITE = f"mkdir -pm 700 /var/lib/motley && cat >{RECORD}.new && sync {RECORD}.new && mv {RECORD}.new {RECORD}"
# slurmd saves its credentials once a job has ended.
HAS_RUN_JOBS = r"""test -s "$0/cred_state" || pgrep -f '^slurmstepd: \[[0-9]'"""


def allowed_words(text: str | None) -> list[str]:
    words = (text or "").replace(",", " ").split()
    for word in (word for word in words if word not in ALLOWABLE):
        raise BadInput(f"--allow {word}: {suggest(word, ALLOWABLE)}")
    return words


class Admission:
    def __init__(self, site: Site, controllers: Sequence[str], login_of: LoginOf) -> None:
        """One of these controllers that does not answer is left out."""
        self._site, self._login_of = site, login_of
        self._versions: dict[str, Version | None] = {}
        self._marks: set[str] = set()
        for name in controllers:
            with suppress(RemoteError):
                told = ask(login_of(name), "sh", "-c", READ, site.description.scheduler.state_dir)
                marks, _, record = told.partition("\n")
                self._marks |= {*marks.split()}
                self._versions[name] = _parsed(record)
        known = filter(None, self._versions.values())
        self._last = max(known, key=lambda version: version.serial, default=Version())

    @property
    def is_paused(self) -> bool:
        """By a rotation of the munge key that was cut short."""
        return "paused" in self._marks

    def obstacles(self, chosen: Collection[str], allowed: Collection[str]) -> list[str]:
        found = [] if "older-site" in allowed else [*self._older_site()]
        is_blank = "known" not in self._marks and any(name in chosen for name in self._versions)
        return found + ([*self._blank_controller()] if is_blank and "blank-state" not in allowed else [])

    def note_seen(self) -> None:
        """A command may go on to change the site's files, which are then an edit of the last version."""
        if self._last.files:
            stamp(self._site, self._last)

    def record(self) -> None:
        """Once nothing stands in the way, and before anything changes."""
        self._last = following(self._site, self._last, who_is_running())
        for name in (name for name, version in self._versions.items() if version != self._last):
            ask(
                self._login_of(name), "sh", "-c", WRITE, stdin=json.dumps({"format": 1, **asdict(self._last)})
            )
        if self._versions:
            self.note_seen()

    def _older_site(self) -> Iterator[str]:
        for name in (name for name, version in self._versions.items() if version is None):
            yield f"{RECORD} on {name} is damaged; if this site is the newest, `apply --allow older-site`"
        if unseen := unseen_files(self._site, self._last, who_is_running()):
            commit = self._last.commit[:10]
            fetch = f"pull their work (HEAD was {commit})" if commit else "start from a copy of their folder"
            fetch = "fetch the whole history of this shallow clone" if is_shallow(self._site) else fetch
            yield (
                f"{self._last.by} applied another {', '.join(unseen[:5])} at {self._last.at}, "
                f"and this copy of the site would undo it; {fetch}, "
                "or go back with `apply --allow older-site`"
            )

    def _blank_controller(self) -> Iterator[str]:
        """It may be new, or have lost its disk. The nodes know which."""
        spool = cluster_settings(self._site).get("SlurmdSpoolDir", "/var/spool/slurmd")

        def has_run_jobs(login: Login) -> bool:
            with suppress(RemoteError):
                ask(login, "sh", "-c", HAS_RUN_JOBS, spool)
                return True
            return False

        nodes = [host.name for host in self._site.with_role("compute") if host.profile.is_in_service]
        asked = nodes[:: -(-len(nodes) // AT_ONCE) or 1]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            answers = list(pool.map(has_run_jobs, list(map(self._login_of, asked))))
        if used := [name for name, has_run in zip(asked, answers, strict=True) if has_run]:
            yield (
                f"{brief(self._versions)} has none of Slurm's state, though {brief(used)} has run jobs; "
                "bring it back with `motley restore`, "
                "or start with no jobs and job ids from 1: `apply --allow blank-state`"
            )


def _parsed(record: str) -> Version | None:
    """None if it is damaged."""
    with suppress(AttributeError, TypeError, ValueError):
        return Version(**{key: value for key, value in json.loads(record or "{}").items() if key != "format"})
    return None
