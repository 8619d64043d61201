"""Gives all hosts a munge key under running jobs. With unequal keys a message fails, and its job with it."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore, made_up
from motley.engine.steps import Steps
from motley.model.errors import Failure
from motley.model.hostlist import brief
from motley.model.site import Host, Site
from motley.transport.remote import AT_ONCE, RemoteError, run_module, run_steps


def keyed_hosts(site: Site) -> list[Host]:
    return [host for host in site.hosts.values() if host.profile.uses_slurm or host.profile.has("database")]


class Rekeying:
    def __init__(self, site: Site, evaluator: Evaluator, say: Callable[[str], None]) -> None:
        self._site, self._evaluator, self._say = site, evaluator, say
        self._store, self._controller = SecretStore.of(site), site.serving_controller.name
        hosts = [host.name for host in keyed_hosts(site) if host.profile.is_in_service]
        self._logins = {name: evaluator.ssh_login(name, is_shared=True) for name in hosts}

    def look(self) -> dict[str, Any]:
        """Whether the cluster `is_paused`, and the number of `jobs` that a pause would suspend."""
        return self._on_controller("pause", check_mode=True)

    def replace(self) -> int:
        """With a new key. Gives the number of jobs that it suspended."""
        is_continued = self.look()["is_paused"]
        try:
            suspended = self._pause(self._logins)
        except Failure:
            # After a rotation that was cut short, the keys may be unequal already.
            if not is_continued:
                self._on_controller("resume")
            raise
        # From here on a run that dies leaves the cluster paused, for the next to finish.
        self._store.write("munge_key", made_up("munge_key"))
        if failures := self._give_and_resume():
            raise Failure(failures)
        return suspended

    def finish(self) -> None:
        """With the site's key, whether the run that died had made a new one or not."""
        if not self._store.read("munge_key"):
            raise Failure("a rotation was cut short, and the site has no munge key; bring back secrets/")
        self._say("Finishing a rotation of the munge key that was cut short")
        found = self._give(check_mode=True)
        if found[self._controller].get("changes"):
            self._pause([name for name, result in found.items() if not result.get("failed")])
        # A dead node holds up only its own jobs, and not this run.
        if failures := self._give_and_resume():
            self._say(failures)

    def _pause(self, hosts: Collection[str]) -> int:
        self._say("Closing the partitions and suspending the jobs")
        paused = self._on_controller("pause")
        nodes = [name for name in hosts if self._site.hosts[name].profile.has("compute")]
        run_module("slurm_pause", {name: (self._logins[name], self._arguments("settle")) for name in nodes})
        return int(paused["jobs"])

    def _give_and_resume(self) -> str:
        """Gives what failed."""
        self._say(f"Giving {brief(self._logins)} the new key")
        failures = {name: result["msg"] for name, result in self._give().items() if result.get("failed")}
        if self._controller not in failures:
            self._on_controller("resume", list(failures))
        lines = [f"{name}: {why}" for name, why in failures.items()]
        return "\n".join([*lines, "The jobs there stay suspended until the next `apply`."]) if lines else ""

    def _give(self, check_mode: bool = False) -> dict[str, dict[str, Any]]:
        steps = Steps(self._evaluator)
        own = {name: steps.of_host(name, only="munge") for name in self._logins}

        def give(name: str) -> dict[str, Any]:
            try:
                return run_steps(self._logins[name], own[name], check_mode)[0]
            except RemoteError as why:
                return {"failed": True, "msg": str(why)}

        with ThreadPoolExecutor(AT_ONCE) as pool:
            return dict(zip(own, pool.map(give, own), strict=True))

    def _arguments(self, step: str) -> dict[str, Any]:
        return self._site.description.scheduler.model_dump(include={"prefix", "conf_dir"}) | {"step": step}

    def _on_controller(
        self, step: str, spared: list[str] | None = None, check_mode: bool = False
    ) -> dict[str, Any]:
        arguments = self._arguments(step) | {"spared": spared or []}
        calls = {self._controller: (self._logins[self._controller], arguments)}
        return run_module("slurm_pause", calls, check_mode)[self._controller]
