"""Renders a role's declared state on the admin's machine, and applies it in one remote call."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from pydantic import ValidationError

from motley.engine.state import RoleState
from motley.roles.declaration import Declaration
from motley.roles.removal import FORESEEN


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"state"})

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        try:
            declared = Declaration.model_validate(self._task.args["state"])
        except ValidationError as error:
            raise AnsibleActionFail(f"the role's state is not valid: {error}") from None
        state = RoleState(Path(task_vars["role_path"]), declared, self._templar)
        arguments = {"state": json.dumps(state.payload())}
        result = dict(self._execute_module("motley.hpc.state", module_args=arguments, task_vars=task_vars))
        # In check mode the host records nothing, so the clean-up is told this way.
        if claims := result.pop("claims", None):
            result["ansible_facts"] = {FORESEEN: {**task_vars["ansible_facts"].get(FORESEEN, {}), **claims}}
        return result
