"""Finds out what the site playbook would change, with one call in check mode to each host."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from motley.engine.evaluate import Evaluator
from motley.engine.steps import Steps, Task
from motley.model.site import Host, Site
from motley.roles.plays import Play
from motley.runs import Say, in_service
from motley.transport.connection import Connection, RemoteError
from motley.transport.fan_out import on_each

PROGRESS_EVERY = 500


@dataclass(frozen=True)
class TaskResult(Task):
    # As the module gives it in check mode.
    result: dict[str, Any]

    @property
    def has_work(self) -> bool:
        return not self.module or any(map(self.result.get, ("changes", "failed", "must_run")))

    @property
    def may_affect_later_roles(self) -> bool:
        """Later roles foresee a changed file in check mode, but not a package, a mount or other work."""
        changes = self.result["changes"]
        opaque = [each for each in changes if each.startswith("install ") or each.endswith(".mount")]
        is_unforeseen = opaque if self.module == "state" else changes
        return bool(not self.module or is_unforeseen or self.result.get("failed"))


@dataclass
class CheckRun:
    tasks: list[TaskResult] = field(default_factory=list)
    # Of the plays that the controller runs for the whole cluster.
    for_cluster: list[TaskResult] = field(default_factory=list)
    error: RemoteError | None = None

    @property
    def problems(self) -> list[str]:
        """What preflight found. While there is any, no host is changed."""
        first = self.tasks[0].result if self.tasks else {}
        return [first["msg"]] if first.get("failed") else first.get("problems", [])

    @property
    def upgrade(self) -> str:
        """Preflight's message about an older Slurm, if `roll` can upgrade it."""
        return str(self.tasks[0].result.get("upgrade", "")) if self.tasks else ""

    @property
    def awaited_kernel(self) -> TaskResult | None:
        return next((each for each in self.tasks if each.result.get("awaits_kernel")), None)

    @property
    def stale_plays(self) -> list[Play]:
        plays, is_unsure = [], False
        for task in self.tasks:
            plays += [task.play] if task.has_work or is_unsure else []
            is_unsure |= task.may_affect_later_roles
        return list(dict.fromkeys(plays))


def held_gpus(check_runs: dict[str, CheckRun]) -> dict[str, Any]:
    """The nodes that keep their old GPUs for now, each with those."""
    results = (found.result for each in check_runs.values() for found in each.for_cluster)
    return {node: kept for result in results for node, kept in result.get("held", {}).items()}


def probing_evaluator(
    site: Site, wait: int = 0, allowed: Sequence[str] = (), rolled: Sequence[str] = (), **registered: Any
) -> Evaluator:
    return Evaluator(site, {"motley_is_planning": True, **run_variables(wait, allowed, rolled), **registered})


def rendering_evaluator(site: Site) -> Evaluator:
    """It reads no secret, and so needs no vault password."""
    return probing_evaluator(site, motley_hides_secrets=True)


def run_variables(wait: int, allowed: Sequence[str], rolled: Sequence[str]) -> dict[str, Any]:
    return {"motley_wait": wait, "motley_allow": ",".join(allowed), "motley_rolled": list(rolled)}


def probe(evaluator: Evaluator, chosen: list[Host], say: Say) -> dict[str, CheckRun]:
    """The result includes the controller, which drains and resumes the chosen nodes."""
    steps, controller = Steps(evaluator), evaluator.site.serving_controller
    everyone = {host.name for host in chosen}
    for_cluster = steps.of_cluster(controller.name, everyone) if controller.profile.is_in_service else []
    names = dict.fromkeys([*([controller.name] if for_cluster else []), *in_service(chosen)])
    waiting: dict[str, list[Task]] = {}

    def evaluated() -> Iterator[Connection]:
        for count, name in enumerate(names, 1):
            waiting[name] = steps.of_host(name) if name in everyone else []
            yield evaluator.connect(name)
            if count % PROGRESS_EVERY == 0:
                say(f"  querying {count} of {len(names)} hosts")

    def check(host: Connection) -> CheckRun:
        own = waiting.pop(host.name)
        tasks = [*own, *(for_cluster if host.name == controller.name else ())]
        results = zip(tasks, host.run_steps(tasks, check_mode=True), strict=True)
        found = [TaskResult(task.module, task.arguments, task.play, result) for task, result in results]
        return CheckRun(found[: len(own)], found[len(own) :])

    check_runs, errors = on_each(evaluated(), check)
    return {name: check_runs.get(name) or CheckRun(error=errors[name]) for name in names}
