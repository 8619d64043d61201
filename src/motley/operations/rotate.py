"""Replaces Slurm's secrets under running jobs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from motley.derive.backups import slurm_secrets
from motley.engine.remote import AT_ONCE, Unanswered, run_module, run_steps
from motley.engine.runs import require_real
from motley.engine.secrets import SecretStore, made_up
from motley.engine.steps import Steps
from motley.model.hostlist import brief
from motley.model.mistakes import BadInput, Failure, suggest
from motley.model.site import Site
from motley.model.units import counted
from motley.operations.apply import cluster_lock, require_applied
from motley.operations.probe import probe, probing_evaluator

# The role variables with which a site brings a secret of its own.
OWN_VALUES = {
    "munge_key": ("munge_key",),
    "jwt_key": ("slurmctld_jwt_key", "slurmdbd_jwt_key"),
    "database_password": ("mariadb_password", "slurmdbd_password"),
}


class Rotation:
    def __init__(self, site: Site, say: Callable[[str], None]) -> None:
        require_real(site)
        self._site, self._say, self._evaluator = site, say, probing_evaluator(site)
        self._store, self._controller = SecretStore.of(site), site.serving_controller.name
        self._keyed = [h for h in site.hosts.values() if h.profile.uses_slurm or h.profile.has("database")]
        self._hosts = [host for host in self._keyed if host.profile.is_in_service]
        self._servers = [h for h in self._hosts if h.profile.has("controller") or h.profile.has("database")]

    def run(self, only: list[str], agrees: Callable[[str], bool]) -> dict[str, Any]:
        """`agrees` is told what will happen to the jobs."""
        obstacles = {name: self._obstacle(name) for name in slurm_secrets(self._site)}
        for name in only:
            if name not in obstacles or obstacles[name]:
                raise BadInput(f"--only {name}: {obstacles.get(name) or suggest(name, obstacles)}")
        names, suspended = (
            [name for name, why in obstacles.items() if not why and name in (only or [name])],
            0,
        )
        with cluster_lock(self._site, self._evaluator, "motley rotate", self._say):
            found = self._on_controller("pause", check_mode=True)
            if found["is_paused"] and "munge_key" not in names:
                raise Failure("a rotation of munge_key was cut short; run `rotate --only munge_key` first")
            self._require_ready("munge_key" in names, found["is_paused"])
            if "munge_key" in names:
                count = counted(found["jobs"], "running job")
                if found["jobs"] and not agrees(f"{count} will be suspended while the munge key changes."):
                    raise Failure("nothing was changed; give --yes to agree")
                suspended = self._replace_munge_key(found["is_paused"])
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

    def _require_ready(self, needs_all: bool, is_continued: bool) -> None:
        readings = probe(self._site, self._evaluator, self._hosts if needs_all else self._servers, self._say)
        if silent := [name for name, reading in readings.items() if reading.silence]:
            raise Failure(f"{brief(silent)}: no answer; bring them back, or mark them `offline`")
        # The servers get all that differs along with their new secrets, and no secret must be in doubt.
        differing = [
            host.name
            for host in self._servers
            if readings[host.name].problems
            or any(each.module and each.has_work for each in readings[host.name].findings)
        ]
        if differing and not is_continued:
            raise Failure(f"{brief(differing)}: not as the site says; run `apply` first")

    def _replace_munge_key(self, is_continued: bool) -> int:
        """With unequal keys a message fails, and its job with it. So nothing may be under way."""
        logins = {host.name: self._evaluator.ssh_login(host.name, is_shared=True) for host in self._hosts}
        nodes = [host.name for host in self._hosts if host.profile.has("compute")]
        failures: dict[str, str] = {}
        self._say("Closing the partitions and suspending the jobs")
        try:
            paused = self._on_controller("pause")
            run_module("slurm_pause", {name: (logins[name], self._arguments("settle")) for name in nodes})
        except Failure:
            # After a rotation that was cut short, the keys may be unequal already.
            if not is_continued:
                self._on_controller("resume")
            raise
        # From here on a run that dies leaves the cluster paused, for the next to finish.
        self._store.write("munge_key", made_up("munge_key"))
        steps = Steps(self._evaluator)
        own = {name: steps.of_host(name, only="munge") for name in logins}

        def give_key(name: str) -> None:
            try:
                if (result := run_steps(logins[name], own[name], False)[0]).get("failed"):
                    failures[name] = result["msg"]
            except Unanswered as why:
                failures[name] = str(why)

        self._say(f"Giving {brief(logins)} the new key")
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(give_key, logins))
        if self._controller not in failures:
            self._on_controller("resume", list(failures))
        if failures:
            lines = [f"{name}: {why}" for name, why in failures.items()]
            raise Failure("\n".join([*lines, "The jobs there stay suspended until `rotate` is run again."]))
        return int(paused["jobs"])

    def _arguments(self, step: str) -> dict[str, Any]:
        return self._site.description.scheduler.model_dump(include={"prefix", "conf_dir"}) | {"step": step}

    def _on_controller(
        self, step: str, spared: list[str] | None = None, check_mode: bool = False
    ) -> dict[str, Any]:
        login = self._evaluator.ssh_login(self._controller, is_shared=True)
        calls = {self._controller: (login, self._arguments(step) | {"spared": spared or []})}
        return run_module("slurm_pause", calls, check_mode)[self._controller]
