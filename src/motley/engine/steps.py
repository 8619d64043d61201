"""The site playbook's tasks for each host, evaluated once for like hosts."""

import functools
import importlib
import json
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.template import Templar

from motley.derive.users import local_users
from motley.engine.evaluate import Evaluator, Role, explained
from motley.engine.inputs import USERS, agree, inputs, reached_from
from motley.engine.keywords import (
    GUARD_KEYWORDS,
    PREFIX,
    TASK_KEYWORDS,
    conditions_of,
    is_plain_play,
    module_of,
    names_set_by,
)
from motley.engine.state import RoleState
from motley.model.errors import BadInput
from motley.paths import COLLECTION, SITE_PLAYBOOK
from motley.roles.declaration import Declaration
from motley.roles.removal import Cleanup, role_names
from motley.transport.remote import Step

# A module, and its arguments.
Call = tuple[str, dict[str, Any]]
THROUGH_ANSIBLE: Call = ("", {})
# Like hosts come one after another.
REMEMBERED = 8
NEVER_COMMON = ("inventory_hostname", "inventory_hostname_short", "ansible_host", "item")


@functools.cache
def _own_modules() -> set[str]:
    """Those that are `ARGUMENTS` and `ensure`."""
    files = COLLECTION.glob("plugins/modules/*.py")
    return {file.stem for file in files if "serve(ARGUMENTS, ensure)" in file.read_text()}


def runs_on_controller(play: Mapping[str, Any]) -> bool:
    """For the whole cluster. Its first task tells whether there is anything to do."""
    return "tasks" in play and "run_once" in play["tasks"][0]


class Steps:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._members = {play["name"]: evaluator.hosts(play["hosts"]) for play in evaluator.plays}
        self._common: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
        self._known: dict[str, deque[tuple[dict[str, Any], list[Call]]]] = defaultdict(
            lambda: deque(maxlen=REMEMBERED)
        )

    def of_host(self, host: str, only: str = "") -> list[Step]:
        """Of all roles, of which preflight is the first, or of only one."""
        site, steps = self._evaluator.site, []
        variables = self._evaluator.variables(host) | {USERS: local_users(site, site.hosts[host])}
        # What only Ansible's own run will know.
        unknown: set[str] = set()
        is_sure = True
        for play in self._evaluator.plays:
            name, roles = play["name"], [self._evaluator.roles[each] for each in role_names(play)]
            if host not in self._members[name] or runs_on_controller(play):
                continue
            if only and [role.name for role in roles] != [only]:
                continue
            # A play's own tasks are evaluated like a role's.
            role = roles[0] if roles else Role(SITE_PLAYBOOK / name, {}, {}, play.get("tasks", []))
            found = [THROUGH_ANSIBLE]
            if role.name == "preflight" or (is_plain_play(play) and not role.has_dependencies):
                with explained(f"{host}: role {role.name}" if roles else f"{host}: {name}"):
                    found = self._of_role(role, role.over(variables), unknown, is_sure)
            if THROUGH_ANSIBLE in found:
                is_sure = False
                unknown.update(names_set_by([play, *(each.tasks for each in roles)]))
            steps += [Step(name, *each, role.name if roles else "") for each in found]
        return steps

    def of_cluster(self, controller: str, chosen: set[str]) -> list[Step]:
        steps = []
        for play in filter(runs_on_controller, self._evaluator.plays):
            if hosts := sorted(chosen & self._members[play["name"]]):
                variables = self._evaluator.variables(controller) | {"ansible_play_hosts": hosts}
                with explained(play["name"]):
                    found = self._of_task(
                        play["tasks"][0], self._evaluator.templar(variables), None, GUARD_KEYWORDS
                    )
                steps += [Step(play["name"], *each) for each in found]
        return steps

    def _of_role(self, role: Role, variables: dict[str, Any], unknown: set[str], is_sure: bool) -> list[Call]:
        """After a task that only Ansible can run, a variable may be undefined here and not there."""
        known = next((each for each in self._known[role.name] if agree(each[0], variables)), None)
        read = known[0] if known else inputs(role, variables)
        if not unknown.isdisjoint(read):
            return [THROUGH_ANSIBLE]
        if known:
            return known[1]
        templar = self._evaluator.templar(variables | self._common_values(role, read, variables))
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

    def _common_values(self, role: Role, read: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        """A role that differs from host to host still has most of its variables in common."""
        if not self._known[role.name]:
            return {}
        if role.name not in self._common or not agree(self._common[role.name][0], variables):
            sources: dict[str, Any] = {}
            values, templar = {}, self._evaluator.templar(variables)
            for name in read.keys() & (role.defaults | role.variables):
                own = reached_from({name}, variables)
                if own.keys().isdisjoint(NEVER_COMMON):
                    sources |= own
                    # Unless it is needed after all, and then it fails again.
                    with suppress(AnsibleError):
                        values[name] = templar.template(variables[name])
            self._common[role.name] = (sources, values)
        return self._common[role.name][1]

    def _of_task(
        self, task: Mapping[str, Any], templar: Templar, role: Role | None, keywords: set[str]
    ) -> list[Call]:
        if (module := module_of(task, keywords)) not in _own_modules():
            return [THROUGH_ANSIBLE]
        if not all(map(templar.evaluate_conditional, conditions_of(task))):
            return []
        arguments = templar.template(task[PREFIX + module])
        if module == "state" and role:
            state = RoleState(role.path, Declaration.model_validate(arguments["state"]), templar)
            return [(module, {"state": json.dumps(state.payload())})]
        if module == "cleanup":
            return [(module, Cleanup.model_validate(arguments).arguments())]
        specification = importlib.import_module(
            f"ansible_collections.{PREFIX}plugins.modules.{module}"
        ).ARGUMENTS
        result = ArgumentSpecValidator(specification).validate(arguments)
        if result.error_messages:
            raise BadInput(f"{task['name']}: {'; '.join(result.error_messages)}")
        return [(module, result.validated_parameters)]
