"""Confirms a change of a host's network, by logging in again once it is made."""

import time
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

MODULE = "motley.hpc.ethernet"
PAUSE_SECONDS = 4
# Beyond the time that the host waits: for the change, and for its undoing.
SLACK_SECONDS = 180
UNDONE = (
    "the change of its network cut Motley off, so the host has undone it; check the site against the cabling"
)
LOST = (
    "it has not answered since its network was changed, not even after the time to undo that; try its console"
)


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"links", "seconds"})

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        result = dict(self._execute_module(MODULE, task_vars=task_vars))
        if not result.pop("awaits_confirmation", False):
            return result
        deadline = time.monotonic() + int(self._task.args.get("seconds", 120)) + SLACK_SECONDS
        while (state := self._confirm(task_vars)) not in ("confirmed", "undone", "none"):
            if time.monotonic() > deadline:
                return result | {"failed": True, "msg": LOST}
        return result | ({"failed": True, "msg": UNDONE} if state == "undone" else {})

    def _confirm(self, task_vars: dict[str, Any] | None) -> str:
        # A connection that stays open would prove nothing, or hang.
        with suppress(AnsibleError):
            self._connection.reset()
        time.sleep(PAUSE_SECONDS)
        with suppress(AnsibleError):
            arguments = {"links": [], "confirms": True}
            return str(self._execute_module(MODULE, arguments, task_vars=task_vars).get("state", ""))
        return ""
