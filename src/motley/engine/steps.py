"""The site playbook's tasks for each host, evaluated once for hosts of one type."""

import functools
import importlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.template import Templar

from motley.derive.users import local_users
from motley.engine.evaluate import Evaluator, Role, explained
from motley.engine.inputs import USERS, agree, conditions_of, inputs
from motley.engine.state import RoleState
from motley.engine.templar import no_results
from motley.model.errors import BadInput
from motley.paths import COLLECTION, SITE_PLAYBOOK
from motley.roles.declaration import Declaration
from motley.roles.plays import PREFIX, Play
from motley.roles.removal import Cleanup
from motley.transport.connection import Step

# What of Ansible's language the fast way understands. A task or play with more runs through Ansible.
TASK_KEYWORDS = {"name", "when", "no_log"}
# The playbook's own guards: `Steps` asks the right host, and Ansible runs them before what reads them.
GUARD_KEYWORDS = {*TASK_KEYWORDS, "register", "run_once", "delegate_to", "ignore_unreachable"}
PLAY_KEYWORDS = {"name", "hosts", "gather_facts", "become", "any_errors_fatal", "roles", "tasks"}
# A module, and its arguments.
Call = tuple[str, dict[str, Any]]
THROUGH_ANSIBLE: Call = ("", {})


@dataclass(frozen=True)
class Task(Step):
    """A task of the site playbook, with its arguments evaluated."""

    play: Play

    @property
    def role(self) -> str:
        return next(iter(self.play.roles), "")


@functools.cache
def _own_modules() -> set[str]:
    """Those that are `ARGUMENTS` and `ensure`."""
    files = COLLECTION.glob("plugins/modules/*.py")
    return {file.stem for file in files if "serve(ARGUMENTS, ensure)" in file.read_text()}


class Steps:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._members = {play: evaluator.hosts(play.source["hosts"]) for play in evaluator.plays}
        self._known = no_results()

    def of_host(self, host: str, only: str = "") -> list[Task]:
        """Of all roles, of which preflight is the first, or of only one."""
        site, steps = self._evaluator.site, []
        variables = self._evaluator.variables(host) | {USERS: local_users(site, site.hosts[host])}
        # What only Ansible's own run will know.
        unknown: set[str] = set()
        is_sure = True
        for play in self._evaluator.plays:
            roles = [self._evaluator.roles[each] for each in play.roles]
            if host not in self._members[play] or play.runs_on_controller:
                continue
            if only and play.roles != [only]:
                continue
            # A play's own tasks are evaluated like a role's.
            tasks = play.source.get("tasks", [])
            role = roles[0] if roles else Role(SITE_PLAYBOOK / str(play.position), {}, {}, tasks)
            found = [THROUGH_ANSIBLE]
            if role.name == "preflight" or (_is_plain_play(play.source) and not role.has_dependencies):
                with explained(f"{host}: role {role.name}" if roles else f"{host}: {play}"):
                    found = self._of_role(role, role.over(variables), unknown, is_sure)
            if THROUGH_ANSIBLE in found:
                is_sure = False
                unknown.update(_names_set_by([play.source, *(each.tasks for each in roles)]))
            steps += [Task(*each, play) for each in found]
        return steps

    def of_cluster(self, controller: str, chosen: set[str]) -> list[Task]:
        steps = []
        for play in (play for play in self._evaluator.plays if play.runs_on_controller):
            if hosts := sorted(chosen & self._members[play]):
                variables = self._evaluator.variables(controller) | {"ansible_play_hosts": hosts}
                with explained(str(play)):
                    templar = self._evaluator.templar(variables)
                    found = self._of_task(play.first_task, templar, None, GUARD_KEYWORDS)
                steps += [Task(*each, play) for each in found]
        return steps

    def _of_role(self, role: Role, variables: dict[str, Any], unknown: set[str], is_sure: bool) -> list[Call]:
        """After a task that only Ansible can run, a variable may be undefined here and not there."""
        known = next((each for each in self._known[role.name] if agree(each[0], variables)), None)
        read = known[0] if known else inputs(role.path, role.tasks, variables)
        if not unknown.isdisjoint(read):
            return [THROUGH_ANSIBLE]
        if known:
            return list(known[1])
        templar = self._evaluator.templar(variables)
        try:
            found = self._of_tasks(role, templar)
        except AnsibleError:
            if is_sure:
                raise
            return [THROUGH_ANSIBLE]
        self._known[role.name].appendleft((read, found))
        return found

    def _of_tasks(self, role: Role, templar: Templar) -> list[Call]:
        # Its other tasks only sort hosts into groups.
        if role.name == "preflight":
            return self._of_task(role.tasks[0], templar, role, GUARD_KEYWORDS)
        found: list[Call] = []
        for task in role.tasks:
            found += self._of_task(task, templar, role, TASK_KEYWORDS)
            # It may set what the rest read.
            if THROUGH_ANSIBLE in found:
                break
        return found

    def _of_task(
        self, task: Mapping[str, Any], templar: Templar, role: Role | None, keywords: set[str]
    ) -> list[Call]:
        if (module := _module_of(task, keywords)) not in _own_modules():
            return [THROUGH_ANSIBLE]
        if not all(map(templar.evaluate_conditional, conditions_of(task))):
            return []
        arguments = templar.template(task[PREFIX + module])
        if module == "state" and role:
            state = RoleState(role.path, Declaration.model_validate(arguments["state"]), templar)
            return [(module, {"state": json.dumps(state.payload())})]
        if module == "cleanup":
            return [(module, Cleanup.model_validate(arguments).arguments())]
        source = importlib.import_module(f"ansible_collections.{PREFIX}plugins.modules.{module}")
        result = ArgumentSpecValidator(source.ARGUMENTS).validate(arguments)
        if result.error_messages:
            raise BadInput(f"{task['name']}: {'; '.join(result.error_messages)}")
        return [(module, result.validated_parameters)]


def _module_of(task: Mapping[str, Any], keywords: set[str]) -> str:
    """Empty unless it is one of Motley's, with nothing beside it but these keywords."""
    others = [key for key in task if key not in keywords]
    is_plain = len(others) == 1 and others[0].startswith(PREFIX) and isinstance(task[others[0]], Mapping)
    return others[0].removeprefix(PREFIX) if is_plain else ""


def _is_plain_play(play: Mapping[str, Any]) -> bool:
    """It has one role or only tasks, and needs no facts."""
    roles = play.get("roles", ())
    has_one_part = len(roles) + ("tasks" in play) == 1 and all(isinstance(each, str) for each in roles)
    return has_one_part and play.keys() <= PLAY_KEYWORDS and play.get("gather_facts") is False


def _names_set_by(value: Any) -> Iterator[str]:
    """The variables that these tasks register or set, in blocks too."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if key == "register":
                yield inner
            elif key.rpartition(".")[2] == "set_fact" and isinstance(inner, Mapping):
                yield from inner
            elif key in ("block", "rescue", "always", "pre_tasks", "tasks", "post_tasks"):
                yield from _names_set_by(inner)
    elif isinstance(value, list):
        for each in value:
            yield from _names_set_by(each)
