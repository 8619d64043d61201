"""Runs the module on hosts that the inventory no longer has."""

from typing import Any

from motley.engine.actions import SiteAction
from motley.transport.connection import Connection, Step
from motley.transport.fan_out import on_each


class ActionModule(SiteAction):
    _VALID_ARGS = frozenset({"leaving"})

    def act(self) -> dict[str, Any]:
        leaving = {str(name): dict(each) for name, each in self._task.args["leaving"].items()}
        controller = self.connect(self.variables["inventory_hostname"])

        def retire(host: Connection) -> dict[str, Any]:
            step = Step("retire", {"leaving": {host.name: leaving[host.name]}})
            return host.run_steps([step], self._task.check_mode)[0]

        # Always by SSH, as the controller's own connection may be local.
        hosts = (
            self.connect(name, controller.name, ansible_connection="ssh", ansible_ssh_host=each["address"])
            for name, each in leaving.items()
        )
        results, errors = on_each(hosts, retire)
        failures = errors | {name: each["msg"] for name, each in results.items() if "msg" in each}
        if cleaned := [name for name in results if name not in failures]:
            controller.run_steps([Step("retire", {"cleaned": cleaned})], check_mode=False)
        changes = [change for each in results.values() for change in each["changes"]]
        pending = [
            f"{name} may still have the cluster's daemons and secrets; "
            f"`apply` once it answers, or `rotate` ({why})"
            for name, why in failures.items()
        ]
        return {"changed": bool(changes), "changes": changes, "pending": pending, "warnings": pending}
