"""Renders a role's declared state on the admin's machine, and applies it in one remote call."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action import ActionBase
from pydantic import ValidationError

from motley.engine.state import RoleState
from motley.roles.declaration import Declaration, problems_in
from motley.roles.removal import FORESEEN, removal_of
from motley.roles.variables import internal_error, internal_variables


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"state"})

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        role = Path(task_vars["role_path"])
        if task_vars.get("ansible_collection_name") == "motley.hpc":
            self._refuse_internal_variables(role, task_vars)
        try:
            declared = Declaration.model_validate(self._task.args["state"])
            removal_of(role)
        except ValidationError as error:
            raise AnsibleActionFail(f"the role {role.name} is not valid: {problems_in(error)}") from None
        state = RoleState(role, declared, self._templar)
        arguments: dict[str, Any] = {"state": json.dumps(state.payload())}
        result: dict[str, Any] = self._execute_module("motley.hpc.state", arguments, task_vars=task_vars)
        # In check mode the host records nothing, so the clean-up is told this way.
        if claims := result.pop("claims", None):
            result["ansible_facts"] = {FORESEEN: {**task_vars["ansible_facts"].get(FORESEEN, {}), **claims}}
        return result

    def _refuse_internal_variables(self, role: Path, task_vars: dict[str, Any]) -> None:
        """In task_vars the role's own values have won already, so the host's and the play's are read."""
        play, host = self._task.get_play(), task_vars["hostvars"][task_vars["inventory_hostname"]]
        files = (self._vars_file(each, play.get_search_path()) for each in play.get_vars_files())
        stated = {name for variables in (host, play.vars, *files) for name in variables}
        if found := sorted(stated & internal_variables(role).keys()):
            raise AnsibleActionFail("\n".join(f"{n} {'; '.join(internal_error(role, n))}" for n in found))

    def _vars_file(self, entry: str | list[str], folders: list[str]) -> dict[str, Any]:
        """Like Ansible, it takes the first file of a list that exists, and skips an undefined name."""
        for name in entry if isinstance(entry, list) else [entry]:
            with suppress(AnsibleError):
                file = self._loader.path_dwim_relative_stack(folders, "vars", self._templar.template(name))
                found = self._loader.load_from_file(file)
                return found if isinstance(found, dict) else {}
        return {}
