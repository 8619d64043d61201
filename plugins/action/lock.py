"""For a plain ansible-playbook, what `motley` does around a run: the lock, and the cluster's past."""

from __future__ import annotations

import os
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from motley.applying.admission import Admission, allowed_words
from motley.engine.sites import site_at
from motley.model.errors import BadInput, Failure
from motley.transport.lock import HELD_VARIABLE, Lock
from motley.transport.remote import Login, login_from


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"step"})
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        warnings: list[str] = []
        try:
            self._take_step(task_vars, warnings)
        except (BadInput, Failure) as why:
            raise AnsibleActionFail(str(why)) from None
        return {"changed": False, "warnings": warnings}

    def _take_step(self, variables: dict[str, Any], warnings: list[str]) -> None:
        def login_of(name: str) -> Login:
            return login_from(variables["hostvars"][name].get, is_shared=True)

        site, chosen = site_at(variables["motley_site"]["file"]), [*variables["ansible_play_hosts_all"]]
        controllers = [host.name for host in site.controllers if host.profile.is_in_service]
        if self._task.args.get("step") == "record":
            if not self._task.check_mode:
                Admission(site, controllers, login_of).record()
            return
        if HELD_VARIABLE in os.environ:
            return
        if not self._task.check_mode:
            # This is a worker, which ends with the task.
            lock = Lock("ansible-playbook", os.getppid())
            lock.take(site, chosen, lambda name: login_from(variables["hostvars"][name].get), warnings.append)
            controllers = lock.controllers
        admission = Admission(site, controllers, login_of)
        obstacles = admission.obstacles(chosen, allowed_words(variables.get("motley_allow")))
        obstacles += ["a rotation was cut short; `motley apply` finishes it"] * admission.is_paused
        if obstacles:
            raise Failure(f"{'; and '.join(obstacles)}. No host was changed.")
