"""Runs the module, and adds what only a comparison of the controllers can tell."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from motley.applying.shared_state import state_problems
from motley.engine.sites import site_at
from motley.transport.remote import login_from


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        result = dict(self._execute_module("motley.hpc.preflight", task_vars=task_vars))
        if (
            "problems" in result
            and "motley_slurmctld" in task_vars["group_names"]
            and "motley_site" in task_vars
        ):
            site, variables = site_at(task_vars["motley_site"]["file"]), task_vars["hostvars"]
            result["problems"] += state_problems(site, lambda name: login_from(variables[name].get))
        return result
