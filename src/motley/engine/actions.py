"""The base of the action plugins that work on other hosts than their task's."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from motley.engine.connections import Connector
from motley.engine.sites import site_at
from motley.model.errors import BadInput, Failure
from motley.transport.connection import Connection

KEYWORDS = ("connection", "remote_user", "port", "become_method", "become_user", "become_exe", "become_flags")


class SiteAction(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        self.variables, self.site = task_vars, site_at(task_vars["motley_site"]["file"])
        keywords = {name: getattr(self._task, name) for name in KEYWORDS}
        plugins: dict[str, Any] = {"password": self._connection, "become_pass": self._connection.become}
        for option, plugin in plugins.items():
            if plugin and plugin.has_option(option):
                # One from a prompt or a file is for all hosts. A variable is this host's alone.
                password, origin = plugin.get_option_and_origin(option)
                keywords[option] = None if origin.startswith("var") else password
        self._connector = Connector(self.site, keywords)
        try:
            return self.act()
        except (BadInput, Failure) as why:
            raise AnsibleActionFail(str(why)) from None

    def act(self) -> dict[str, Any]:
        raise NotImplementedError

    def connect(self, name: str, like: str = "", **overrides: str) -> Connection:
        """A host that the inventory lacks takes the variables of the host `like`."""
        hostvars = self.variables["hostvars"]
        variables = {**hostvars.raw_get(like or name), "hostvars": hostvars, **overrides}
        return self._connector.connect(name, self._templar.copy_with_new_env(available_variables=variables))
