"""Replaces Slurm's secrets under running jobs."""

from collections.abc import Callable
from typing import Any

from motley.applying.admission import cluster_lock
from motley.applying.apply import require_applied
from motley.applying.probe import probe, probing_evaluator
from motley.applying.rekeying import Rekeying, keyed_hosts
from motley.derive.backups import slurm_secrets
from motley.engine.secrets import SecretStore, made_up
from motley.model.errors import BadInput, Failure, suggest
from motley.model.hostlist import brief
from motley.model.site import Site
from motley.model.units import counted
from motley.runs import Say, require_real

# The role variables with which a site brings a secret of its own.
OWN_VALUES = {
    "munge_key": ("munge_key",),
    "jwt_key": ("slurmctld_jwt_key", "slurmdbd_jwt_key"),
    "database_password": ("mariadb_password", "slurmdbd_password"),
}


class Rotation:
    def __init__(self, site: Site, say: Say) -> None:
        require_real(site)
        self._site, self._say, self._evaluator = site, say, probing_evaluator(site)
        self._store, self._keyed = SecretStore.of(site), keyed_hosts(site)
        self._hosts = [host for host in self._keyed if host.profile.is_in_service]
        self._servers = [h for h in self._hosts if h.profile.has("controller") or h.profile.has("database")]

    def run(self, only: list[str], agrees: Callable[[str], bool]) -> dict[str, Any]:
        """`agrees` gets a sentence on what will happen to the jobs, and decides."""
        obstacles = {name: self._obstacle(name) for name in slurm_secrets(self._site)}
        for name in only:
            if name not in obstacles or obstacles[name]:
                raise BadInput(f"--only {name}: {obstacles.get(name) or suggest(name, obstacles)}")
        names = [name for name, why in obstacles.items() if not why and name in (only or [name])]
        suspended = 0
        with cluster_lock(self._evaluator, "motley rotate", self._say, self._servers) as admitted:
            found = (rekeying := Rekeying(self._evaluator, self._say)).status()
            self._require_ready("munge_key" in names, admitted.is_paused)
            if "munge_key" in names:
                count = counted(found["jobs"], "running job")
                if found["jobs"] and not agrees(f"{count} will be suspended while the munge key changes."):
                    raise Failure("nothing was changed; give --yes to agree")
                suspended = rekeying.replace()
            for name in (name for name in names if name != "munge_key"):
                self._store.write(name, made_up(name))
            require_applied(self._site, self._servers, self._say)
        return {
            "ok": True,
            "rotated": names,
            "skipped": {name: why for name, why in obstacles.items() if why and not only},
            "suspended": suspended,
            "offline": [host.name for host in self._keyed if host not in self._hosts],
        }

    def _obstacle(self, name: str) -> str:
        foreign = [host.name for host in self._keyed if not host.profile.group.managed]
        if name == "munge_key" and foreign:
            return f"{brief(foreign)} would be cut off, as Motley does not manage them"
        if name == "database_password" and self._site.description.accounting.server:
            return "the server is the site's; change it there, store it with `secret.set`, and apply"
        variables = {key for host in self._servers for key in self._evaluator.variables(host.name)}
        return next((f"the site sets {key} itself" for key in OWN_VALUES[name] if key in variables), "")

    def _require_ready(self, needs_all: bool, was_cut_short: bool) -> None:
        check_runs = probe(self._evaluator, self._hosts if needs_all else self._servers, self._say)
        if unreachable := [name for name, check_run in check_runs.items() if check_run.error]:
            raise Failure(f"{brief(unreachable)}: no answer; bring them back, or mark them `offline`")
        # Backups still hold the key from before a rotation that was cut short.
        spared = "backup" if was_cut_short else None
        # The servers get all that differs along with their new secrets, and no secret must be in doubt.
        servers = {host.name: check_runs[host.name] for host in self._servers}
        tasks = ((name, task) for name, each in servers.items() for task in each.tasks if task.role != spared)
        stale = {name for name, task in tasks if task.module and task.has_work}
        if differing := [name for name, each in servers.items() if each.problems or name in stale]:
            raise Failure(f"{brief(differing)}: not as the site says; run `apply` first")
