"""Asks each host, in one call and changing nothing, what the site playbook would do to it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from motley.applying.shared_state import state_problems
from motley.engine.evaluate import Evaluator
from motley.engine.steps import Steps, Task
from motley.model.site import Host, Site
from motley.roles.plays import Play
from motley.transport.remote import AT_ONCE, Login, RemoteError, run_steps

PROGRESS_EVERY = 500


@dataclass(frozen=True)
class TaskResult:
    play: Play
    module: str
    # As the module gives it in check mode.
    result: dict[str, Any]
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def role(self) -> str:
        return next(iter(self.play.roles), "")

    @property
    def has_work(self) -> bool:
        return not self.module or any(map(self.result.get, ("changes", "failed", "must_run")))

    @property
    def may_affect_later_roles(self) -> bool:
        """In ways that they cannot foresee, as they can with a file."""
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
        """What keeps any host from being changed."""
        first = self.tasks[0].result if self.tasks else {}
        return [first["msg"]] if first.get("failed") else first.get("problems", [])

    @property
    def upgrade(self) -> str:
        """The problem that it has an older Slurm, if `roll` can end it."""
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


def run_variables(wait: int, allowed: Sequence[str], rolled: Sequence[str]) -> dict[str, Any]:
    return {"motley_wait": wait, "motley_allow": ",".join(allowed), "motley_rolled": list(rolled)}


def probe(
    site: Site, evaluator: Evaluator, chosen: list[Host], say: Callable[[str], None]
) -> dict[str, CheckRun]:
    """Has the controller too, which drains and resumes the chosen nodes."""
    steps, controller = Steps(evaluator), site.serving_controller
    names = [host.name for host in chosen if host.profile.is_in_service]
    everyone = {host.name for host in chosen}
    for_cluster = steps.of_cluster(controller.name, everyone) if controller.profile.is_in_service else []
    logins = {
        host.name: evaluator.ssh_login(host.name) for host in site.controllers if host.profile.is_in_service
    }
    controllers, asked = logins.keys() & everyone, {}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        unshared = pool.submit(lambda: state_problems(site, logins.__getitem__) if controllers else [])
        for name in dict.fromkeys([*([controller.name] if for_cluster else []), *names]):
            own = steps.of_host(name) if name in everyone else []
            more = for_cluster if name == controller.name else []
            asked[name] = pool.submit(_read, evaluator.ssh_login(name, is_shared=True), own, more)
            if len(asked) % PROGRESS_EVERY == 0:
                say(f"  asking {len(asked)} of {len(names)} hosts")
    check_runs = {name: check_run.result() for name, check_run in asked.items()}
    for preflight in (each for name in controllers for each in check_runs[name].tasks[:1]):
        preflight.result.setdefault("problems", []).extend(unshared.result())
    return check_runs


def _read(login: Login, own: list[Task], for_cluster: list[Task]) -> CheckRun:
    try:
        results = run_steps(login, steps := [*own, *for_cluster], check_mode=True)
    except RemoteError as why:
        return CheckRun(error=why)
    found = [
        TaskResult(s.play, s.module, result, s.arguments) for s, result in zip(steps, results, strict=True)
    ]
    return CheckRun(found[: len(own)], found[len(own) :])
