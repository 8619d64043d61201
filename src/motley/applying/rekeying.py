"""Gives all hosts a munge key under running jobs. With unequal keys a message fails, and its job with it."""

from collections.abc import Collection, Iterable
from typing import Any

from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore, made_up
from motley.engine.steps import Steps
from motley.model.errors import Failure
from motley.model.hostlist import brief
from motley.model.site import Host, Site
from motley.runs import Say, in_service
from motley.transport.fan_out import on_all, on_each


def keyed_hosts(site: Site) -> list[Host]:
    return [host for host in site.hosts.values() if host.profile.uses_slurm or host.profile.has("database")]


class Rekeying:
    def __init__(self, evaluator: Evaluator, say: Say) -> None:
        self._site = site = evaluator.site
        self._evaluator, self._say = evaluator, say
        self._slurm = site.description.scheduler.model_dump(include={"prefix", "conf_dir"})
        self._store, self._controller = SecretStore.of(site), site.serving_controller.name
        self._hosts = {name: evaluator.connect(name) for name in in_service(keyed_hosts(site))}

    def status(self) -> dict[str, Any]:
        """Whether the cluster `is_paused`, and the number of `jobs` that a pause would suspend."""
        return self._on_controller("pause", check_mode=True)

    def replace(self) -> int:
        """Makes a new key, and returns the number of jobs that it suspended."""
        is_continued = self.status()["is_paused"]
        try:
            suspended = self._pause(self._hosts)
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
        """Ends an interrupted rotation with the site's key, whether that is the new one or the old."""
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
        nodes = [self._hosts[name] for name in hosts if self._site.hosts[name].profile.has("compute")]
        on_all(nodes, lambda node: node.run_module("slurm_pause", self._slurm | {"step": "settle"}))
        return int(paused["jobs"])

    def _give_and_resume(self) -> str:
        """Returns a message about the hosts that failed, if any did."""
        self._say(f"Giving {brief(self._hosts)} the new key")
        failures = {name: result["msg"] for name, result in self._give().items() if result.get("failed")}
        if self._controller not in failures:
            self._on_controller("resume", failures)
        lines = [f"{name}: {why}" for name, why in failures.items()]
        return "\n".join([*lines, "The jobs there stay suspended until the next `apply`."]) if lines else ""

    def _give(self, check_mode: bool = False) -> dict[str, dict[str, Any]]:
        steps = Steps(self._evaluator)
        own = {name: steps.of_host(name, only="munge") for name in self._hosts}
        hosts = self._hosts.values()
        done, errors = on_each(hosts, lambda host: host.run_steps(own[host.name], check_mode)[0])
        return done | {name: {"failed": True, "msg": str(why)} for name, why in errors.items()}

    def _on_controller(
        self, step: str, spared: Iterable[str] = (), check_mode: bool = False
    ) -> dict[str, Any]:
        arguments = self._slurm | {"step": step, "spared": list(spared)}
        return self._evaluator.connect(self._controller).run_module("slurm_pause", arguments, check_mode)
