"""What a run that changes a cluster begins with: the lock, and the checks that need the controllers."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict

from motley.applying.history import recording
from motley.applying.login_key import trust_login_key
from motley.applying.rekeying import Rekeying
from motley.applying.shared_state import state_problems
from motley.derive.slurm import cluster_settings
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput, Failure, suggest
from motley.model.hostlist import brief
from motley.model.site import Host, Site
from motley.runs import Say, in_service
from motley.site_versions import Version, following, is_shallow, site_files, stamp, unseen_files
from motley.transport.connection import Connect
from motley.transport.fan_out import AT_ONCE, on_each
from motley.transport.lock import locked, who_is_running

# The words of `--allow`.
ALLOWABLE = ("blank-state", "empty-groups", "no-users", "older-site")
RECORD = "/var/lib/motley/applied.json"
READ = f"""
test -e /var/lib/motley/paused.json && printf 'paused '
test -e /etc/motley/members.json -o -e "$0/job_state" || systemctl -q is-active slurmctld && printf known
echo; cat {RECORD} 2>/dev/null; true
"""
WRITE = f"mkdir -pm 700 /var/lib/motley && cat >{RECORD}.new && sync {RECORD}.new && mv {RECORD}.new {RECORD}"
# slurmd saves its credentials once a job has ended.
HAS_RUN_JOBS = r"""test -s "$0/cred_state" || pgrep -f '^slurmstepd: \[[0-9]'"""


def allowed_words(text: str | None, allowable: Collection[str] = ALLOWABLE) -> list[str]:
    words = (text or "").replace(",", " ").split()
    for word in (word for word in words if word not in allowable):
        raise BadInput(f"--allow {word}: {suggest(word, allowable)}")
    return words


def refuse(obstacles: list[str]) -> None:
    if obstacles:
        raise Failure(f"{'; and '.join(obstacles)}. No host was changed.")


class Admission:
    """Looks for an older site, a lost disk and unshared state."""

    def __init__(self, site: Site, controllers: Sequence[str], connect: Connect) -> None:
        """A controller that is unreachable is left out."""
        self._site, self._connect, folder = site, connect, site.description.scheduler.state_dir
        outputs, _ = on_each(map(connect, controllers), lambda host: host.run("sh", "-c", READ, folder))
        self._marks = {mark for text in outputs.values() for mark in text.partition("\n")[0].split()}
        self._versions = {name: _parsed(text.partition("\n")[2]) for name, text in outputs.items()}
        known = filter(None, self._versions.values())
        self._last = max(known, key=lambda version: version.serial, default=Version())

    @property
    def is_paused(self) -> bool:
        """By a rotation of the munge key that was cut short."""
        return "paused" in self._marks

    def obstacles(self, chosen: Collection[str], allowed: Collection[str]) -> list[str]:
        found = [] if "older-site" in allowed else [*self._older_site()]
        if not self._versions.keys().isdisjoint(chosen):
            found += [] if "known" in self._marks or "blank-state" in allowed else self._blank_controller()
            # Also with the controllers that the run leaves out.
            found += state_problems(self._site, map(self._connect, self._versions))
        return found

    def note_seen(self) -> None:
        """A command may go on to change the site's files, which are then an edit of the last version."""
        if self._last.files:
            stamp(self._site, self._last)

    def changed_files(self) -> list[str]:
        """Since the version that was applied last. The secrets that Motley has made since do not count."""
        before, secrets = self._last.files, f"{self._site.description.secrets.folder}/"
        changed = (
            name
            for name, content in site_files(self._site, self._last).items()
            if before.get(name) != content
        )
        return sorted(name for name in changed if name in before or not name.startswith(secrets))

    def record(self) -> None:
        """Stores this version of the site on the controllers. It comes before any other change."""
        trust_login_key(self._site)
        self._last = following(self._site, self._last, who_is_running())
        record = json.dumps({"format": 1, **asdict(self._last)})
        for name in (name for name, version in self._versions.items() if version != self._last):
            self._connect(name).run("sh", "-c", WRITE, stdin=record)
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
        """A controller without state may be new, or may have lost its disk. The nodes show which."""
        spool = cluster_settings(self._site).get("SlurmdSpoolDir", "/var/spool/slurmd")
        nodes = in_service(self._site.with_role("compute"))
        sample = map(self._connect, nodes[:: -(-len(nodes) // AT_ONCE) or 1])
        if used := on_each(sample, lambda node: node.run("sh", "-c", HAS_RUN_JOBS, spool))[0]:
            yield (
                f"{brief(self._versions)} has none of Slurm's state, though {brief(used)} has run jobs; "
                "bring it back with `motley restore`, "
                "or start with no jobs and job ids from 1: `apply --allow blank-state`"
            )


@contextmanager
def cluster_lock(
    evaluator: Evaluator, what: str, say: Say, chosen: Sequence[Host] = ()
) -> Iterator[Admission]:
    """Keeps other runs out, refuses an older site, and finishes a rotation that was cut short."""
    site = evaluator.site
    allowed = allowed_words(evaluator.variables(site.serving_controller.name).get("motley_allow"))
    with locked(what) as lock:
        is_first = not lock.is_taken
        # Of the commands that name no hosts, only `provision` can work without a controller.
        others = [host.name for host in chosen or filter(None, [site.provisioner])]
        lock.take(site, others, evaluator.connect, say)
        admission = Admission(site, lock.controllers, evaluator.connect)
        refuse(admission.obstacles([host.name for host in chosen], allowed))
        if "older-site" not in allowed:
            admission.note_seen()
        with recording(
            site, evaluator.connect, what.removeprefix("motley "), say, lock.controllers
        ) as recorder:
            # `apply` begins once it knows that it has work.
            if what != "motley apply":
                recorder.begin()
            if admission.is_paused and is_first:
                Rekeying(evaluator, say).finish()
            yield admission


def _parsed(record: str) -> Version | None:
    """None if it is damaged."""
    with suppress(AttributeError, TypeError, ValueError):
        return Version(**{key: value for key, value in json.loads(record or "{}").items() if key != "format"})
    return None
