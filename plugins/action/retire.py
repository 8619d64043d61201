"""Runs the module on hosts that the inventory no longer has."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible.plugins.action import ActionBase

from motley.transport.remote import AT_ONCE, RemoteError, Step, login_from, run_steps


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"leaving"})
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        leaving = {str(name): dict(each) for name, each in self._task.args["leaving"].items()}
        user, _, arguments = controller = login_from(
            task_vars["hostvars"][task_vars["inventory_hostname"]].get
        )

        def retire(name: str) -> dict[str, Any]:
            step = Step("retire", {"leaving": {name: leaving[name]}})
            try:
                return run_steps((user, leaving[name]["address"], arguments), [step], self._task.check_mode)[
                    0
                ]
            except RemoteError as why:
                return {"changes": [], "msg": str(why)}

        with ThreadPoolExecutor(AT_ONCE) as pool:
            results = dict(zip(leaving, pool.map(retire, leaving), strict=True))
        if cleaned := [name for name, each in results.items() if "msg" not in each]:
            run_steps(controller, [Step("retire", {"cleaned": cleaned})], check_mode=False)
        changes = [change for each in results.values() for change in each["changes"]]
        pending = [
            f"{name} may still have the cluster's daemons and secrets; "
            f"`apply` once it answers, or `rotate` ({each['msg']})"
            for name, each in results.items()
            if "msg" in each
        ]
        return {"changed": bool(changes), "changes": changes, "pending": pending, "warnings": pending}
