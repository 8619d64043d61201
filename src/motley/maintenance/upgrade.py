"""A newer Slurm, in the order that Slurm needs: database, controllers, and then the rest."""

from typing import Any

from motley.applying.apply import apply_ahead, require_applied
from motley.applying.probe import CheckRun, probe
from motley.checks.runner import require_sound_hosts
from motley.derive.slurm import cluster_settings
from motley.engine.evaluate import Evaluator
from motley.model.errors import Failure
from motley.model.hostlist import brief
from motley.model.slurm_values import stated_value
from motley.runs import Say
from motley.transport.fan_out import on_all


class SlurmUpgrade:
    def __init__(self, evaluator: Evaluator, check_runs: dict[str, CheckRun], say: Say) -> None:
        """`check_runs` are those of the chosen hosts."""
        self._site, self._evaluator, self._say = evaluator.site, evaluator, say
        self.outdated = {name for name, check_run in check_runs.items() if check_run.upgrade}
        self._controllers = [host for host in self._site.controllers if host.profile.is_in_service]
        self._old_controllers = [host.name for host in self._controllers if host.name in self.outdated]
        # By host.
        self.backups: dict[str, str] = {}
        if self.outdated:
            others = [host for host in self._controllers if host.name not in check_runs]
            known = (probe(evaluator, others, say) if others else {}) | check_runs
            for name in (host.name for host in self._controllers):
                if known[name].error or (known[name].problems and name not in self.outdated):
                    why = known[name].error or f"{known[name].problems[0]}; add it to --hosts"
                    raise Failure(f"the controllers are upgraded first, and {name}: {why}")

    def upgrade_servers(self) -> None:
        """Nothing stops until every host has its packages."""
        if not self.outdated:
            return
        hosts = self._site.with_role("database") if self._old_controllers else []
        apart = [host for host in hosts if host.profile.is_in_service and host.name not in self.outdated]
        if apart:
            check_runs = probe(self._evaluator, apart, self._say)
            apply_ahead(self._site, {host.name: check_runs[host.name] for host in apart}, self._say)
        fetched = self._run([*self.outdated, *(host.name for host in apart)], only_fetches=True)
        databases = {name for name, result in fetched.items() if result["has_database"]}
        if first := sorted((databases | {host.name for host in apart}) - {*self._old_controllers}):
            self.upgrade(first)
        if self._old_controllers:
            self._upgrade_controllers(databases.intersection(self._old_controllers))
        # Also after a run that ended with them stopped.
        require_applied(self._site, self._controllers, self._say)
        require_sound_hosts(self._site, self._controllers, self._say, ("test_hosts.py",))

    def _upgrade_controllers(self, with_database: set[str]) -> None:
        storage = stated_value(cluster_settings(self._site), "AccountingStorageType")
        if "slurmdbd" in storage and not with_database:
            self._run(self._old_controllers, check_mode=True, needs_database=True)
        self._run(self._old_controllers, check_mode=True)
        # A backup controller would take over, and write the state while it is copied.
        for name in reversed(self._old_controllers[1:]):
            self._evaluator.connect(name).run("systemctl", "stop", "slurmctld")
        for name in sorted(self._old_controllers, key=lambda name: name not in with_database):
            self.upgrade([name], state_dir=self._site.description.scheduler.state_dir)

    def upgrade(self, names: list[str], state_dir: str = "") -> None:
        self._say(f"Upgrading {brief(names)} to Slurm {self._site.slurm_version}")
        for name, result in self._run(names, state_dir=state_dir).items():
            if result["backup"]:
                self.backups[name] = result["backup"]
                self._say(f"  its backup is {name}:{result['backup']}")

    def _run(self, names: list[str], check_mode: bool = False, **more: Any) -> dict[str, dict[str, Any]]:
        arguments = {
            **self._site.description.scheduler.model_dump(include={"install", "prefix", "conf_dir"}),
            "version": str(self._site.slurm_version),
            "sha256": self._site.description.scheduler.sha256 or "",
            "state_dir": "",
            "needs_database": False,
            "only_fetches": False,
            **more,
        }
        own = {name: arguments | {"packages": self._packages(name)} for name in names}
        hosts = map(self._evaluator.connect, names)
        return on_all(hosts, lambda host: host.run_module("slurm_upgrade", own[host.name], check_mode))

    def _packages(self, name: str) -> list[str]:
        return [package for state in self._evaluator.states(name) for package in state.declared.packages]
