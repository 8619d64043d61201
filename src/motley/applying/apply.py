"""Runs the site playbook: all of it, or each play on the hosts that need it."""

import os
import tempfile
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from motley.applying.admission import cluster_lock
from motley.applying.history import current
from motley.applying.outcome import HostOutcome, Outcome, Tracker
from motley.applying.probe import CheckRun, probe, probing_evaluator, run_variables
from motley.engine.playbook import run_playbook
from motley.engine.secrets import SecretStore
from motley.grouping import by_key
from motley.model.errors import Failure
from motley.model.hostlist import brief
from motley.model.site import Host, Site
from motley.paths import SITE_PLAYBOOK
from motley.roles.plays import PREFIX, Play, site_plays
from motley.runs import Say, require_real, usual_logs

# The hosts that a play is run on. None leaves it its own.
Work = dict[Play, list[str] | None]
# They disturb no job, and bring what a new kernel or Slurm needs.
AHEAD_ROLES = ("repositories", "kernel", "lustre_client", "slurm_build")


def apply(
    site: Site,
    chosen: list[Host],
    say: Say,
    logs: Path | None = None,
    is_full: bool = False,
    wait: int = 0,
    before: str = "",
    allowed: Sequence[str] = (),
    rolled: Sequence[str] = (),
) -> Outcome:
    """`wait` is the seconds to wait for jobs on what is removed. `before` names a role at which to end."""
    require_real(site)
    secrets = SecretStore.of(site)
    if secrets.ensure_password():
        say(f"Made the vault password {secrets.password_file}; keep a copy, as the site's secrets need it")
    evaluator = probing_evaluator(site, wait, allowed, rolled)
    with cluster_lock(evaluator, "motley apply", say, chosen) as admission:
        run, recorder = _Run(site, chosen, run_variables(wait, allowed, rolled), say, logs), current()
        say(f"Applying {site.name} to {brief(run.hosts)}; Ansible's log is {run.log}")
        if is_full:
            recorder.entry.files += admission.changed_files()
            run.play_all()
        else:
            check_runs = probe(evaluator, chosen, say)
            if wait and check_runs.get(site.serving_controller.name, CheckRun()).error:
                # Nobody would drain and wait, so the other controller must refuse.
                check_runs = probe(probing_evaluator(site, 0, allowed, rolled), chosen, say)
            if not any(each.problems for each in check_runs.values()):
                recorder.entry.files += admission.changed_files()
                admission.record()
            run.play_stale(check_runs, before)
        if not (outcome := run.outcome()).ok:
            recorder.fail(_why_failed(outcome))
    return outcome


def require_applied(site: Site, chosen: list[Host], say: Say, **options: Any) -> Outcome:
    return _required(apply(site, chosen, say, **options))


def apply_ahead(site: Site, check_runs: dict[str, CheckRun], say: Say) -> None:
    """For a caller that holds the lock. Raises Failure."""
    run = _Run(site, [site.hosts[name] for name in check_runs], {"motley_only_ahead": True}, say)
    run.play_ahead(check_runs)
    _required(run.outcome())


def _required(outcome: Outcome) -> Outcome:
    if not outcome.ok:
        raise Failure(_why_failed(outcome))
    return outcome


def _why_failed(outcome: Outcome) -> str:
    lost = [f"{name}: {each.message}" for name, each in outcome.hosts.items() if each.is_lost]
    return "\n".join(lost) or outcome.message


class _Run:
    def __init__(
        self, site: Site, chosen: list[Host], variables: dict[str, Any], say: Say, logs: Path | None = None
    ) -> None:
        self._site, self._variables, self._say = site, variables, say
        (logs := logs or usual_logs(site)).mkdir(parents=True, exist_ok=True, mode=0o700)
        self.log = logs / f"apply-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.log"
        self.log.touch()
        self._chosen = [host.name for host in chosen]
        self.hosts = {host.name: HostOutcome.before_run(host) for host in chosen}
        self._tracker, self._status = Tracker(self.hosts, say), 0

    def outcome(self) -> Outcome:
        is_explained = any(each.is_lost for each in self.hosts.values())
        tail = "\n".join(self.log.read_text().strip().splitlines()[-15:])
        message = tail if self._status and not is_explained else ""
        return Outcome(not (self._status or is_explained), str(self.log), self.hosts, message)

    def play_all(self) -> None:
        if self._play(SITE_PLAYBOOK) < len(site_plays()):
            self._tracker.stop()

    def play_stale(self, check_runs: dict[str, CheckRun], before: str = "") -> None:
        for name, check_run in check_runs.items():
            self._take(name, check_run)
        if any(check_run.problems for check_run in check_runs.values()):
            self._tracker.play = next(str(play) for play in site_plays() if play.roles == ["preflight"])
            self._tracker.stop()
            return
        work = self._stale_work(check_runs)
        plays = [*filter(work.__contains__, takewhile(lambda play: before not in play.roles, site_plays()))]
        while plays := [play for play in plays if self._has_hosts(work[play])]:
            if (begun := self._play_these({play: work[play] for play in plays})) == len(plays):
                return
            # Ansible ends when all of a play's hosts fail, and here that may be a single dead node.
            if not begun or self._has_hosts(work[plays[begun - 1]]) or self._is_headless():
                self._tracker.stop()
                return
            # Later plays read what slurm_gpus registers, so it runs again.
            again = [play for play in plays[:begun] if f"{PREFIX}slurm_gpus" in play.first_task]
            plays = [*again, *plays[begun:]]

    def play_ahead(self, check_runs: dict[str, CheckRun]) -> None:
        stale = _by_stale_play(check_runs)
        work: Work = {play: stale[play] for play in filter(_runs_ahead, site_plays()) if play in stale}
        if work:
            self._play_these(work)

    def _play_these(self, work: Work) -> int:
        plays = [play.source | ({"hosts": hosts} if hosts else {}) for play, hosts in work.items()]
        with tempfile.TemporaryDirectory() as folder:
            (playbook := Path(folder, "stale.yml")).write_text(yaml.safe_dump(plays, sort_keys=False))
            return self._play(playbook)

    def _take(self, name: str, check_run: CheckRun) -> None:
        if why := check_run.error:
            status = "unreachable" if why.is_unreachable else "failed"
            self.hosts.setdefault(name, HostOutcome()).lose(status, str(why))
        elif check_run.problems:
            self.hosts[name].lose("failed", f"{'; and '.join(check_run.problems)}. No host was changed.")
        stale = check_run.stale_plays
        for task in (each for each in check_run.tasks if each.play not in stale):
            self.hosts[name].pending += task.result["pending"]

    def _stale_work(self, check_runs: dict[str, CheckRun]) -> Work:
        hosts = _by_stale_play(check_runs)
        for_cluster = [task for check_run in check_runs.values() for task in check_run.for_cluster]
        if not hosts and not any(each.has_work or each.result["pending"] for each in for_cluster):
            return {}
        for text in (text for each in for_cluster for text in each.result.get("awaited", ())):
            self._say(f"  waiting, as {text}")
        # Jobs come and go, so the controller is queried again.
        return {**hosts, **dict.fromkeys(each.play for each in for_cluster)}

    def _has_hosts(self, names: list[str] | None) -> bool:
        return names is None or not all(self.hosts[name].is_lost for name in names)

    def _is_headless(self) -> bool:
        return self.hosts.get(self._site.serving_controller.name, HostOutcome()).is_lost

    def _play(self, playbook: Path) -> int:
        """Returns how many of its plays began."""
        limit = [name for name in self._chosen if not self.hosts[name].is_lost]
        self._tracker.play, self._tracker.begun = "", 0
        hosts = None if len(limit) == len(self._site.hosts) else limit
        password_file = SecretStore.of(self._site).password_file
        current().begin()
        try:
            self._status |= run_playbook(
                playbook, self._site.file, hosts, self._variables, password_file, self.log, self._tracker.take
            )
        finally:
            for name, outcome in self.hosts.items():
                for text in outcome.changes:
                    current().note([name], text)
        self._tracker.end_play()
        return self._tracker.begun


def _by_stale_play(check_runs: dict[str, CheckRun]) -> dict[Play, list[str]]:
    return by_key((play, name) for name, check_run in check_runs.items() for play in check_run.stale_plays)


def _runs_ahead(play: Play) -> bool:
    is_early_cleanup = play.first_task.get(f"{PREFIX}cleanup", {}).get("stage") == "first"
    return is_early_cleanup or any(role in AHEAD_ROLES for role in play.roles)
