"""Gives the module the way in which each of the collection's roles is taken out."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from pydantic import ValidationError

from motley.roles.removal import FORESEEN, Cleanup


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset(Cleanup.model_fields)

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        try:
            arguments = Cleanup.model_validate(self._task.args).arguments()
        except ValidationError as error:
            raise AnsibleActionFail("; ".join(each["msg"] for each in error.errors())) from None
        if self._task.check_mode:
            arguments["foreseen"] = task_vars["ansible_facts"].get(FORESEEN, {})
        return dict(self._execute_module("motley.hpc.cleanup", module_args=arguments, task_vars=task_vars))
