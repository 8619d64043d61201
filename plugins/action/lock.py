"""Does for a plain ansible-playbook what `motley` does before a run: the lock, and the admission checks."""

import os
from typing import Any

from motley.applying.admission import Admission, allowed_words, refuse
from motley.applying.history import Recorder
from motley.engine.actions import SiteAction
from motley.runs import in_service
from motley.transport.lock import HELD_VARIABLE, Lock


class ActionModule(SiteAction):
    _VALID_ARGS = frozenset({"step"})

    def act(self) -> dict[str, Any]:
        chosen, controllers = [*self.variables["ansible_play_hosts_all"]], in_service(self.site.controllers)
        warnings: list[str] = []
        if self._task.args.get("step") == "record":
            if not self._task.check_mode:
                admission = Admission(self.site, controllers, self.connect)
                if HELD_VARIABLE not in os.environ:
                    # Only Ansible's own output says what such a run changes, and how it ends.
                    recorder = Recorder(
                        self.site, controllers, self.connect, "ansible-playbook", warnings.append
                    )
                    recorder.entry.files = admission.changed_files()
                    recorder.begin()
                admission.record()
        elif HELD_VARIABLE not in os.environ:
            if not self._task.check_mode:
                # This is a worker, which ends with the task.
                lock = Lock("ansible-playbook", os.getppid())
                lock.take(self.site, chosen, self.connect, warnings.append)
                controllers = lock.controllers
            admission = Admission(self.site, controllers, self.connect)
            obstacles = admission.obstacles(chosen, allowed_words(self.variables.get("motley_allow")))
            obstacles += ["a rotation was cut short; `motley apply` finishes it"] * admission.is_paused
            refuse(obstacles)
        return {"changed": False, "warnings": warnings}
