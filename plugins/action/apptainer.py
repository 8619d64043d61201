"""Gives a host conda-forge's Apptainer, which the admin's machine fetches once."""

import shlex
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from motley.model.errors import Failure

# The folder gets its name only once it is whole.
UNPACK = (
    'rm -rf "$0.new" && mkdir -p "$0.new" && tar -xzof "$1" -C "$0.new" && rm -rf "$0" && mv "$0.new" "$0"'
)


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"version", "arch", "prefix", "wrappers", "bundle"})

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        version, arch, prefix = (str(self._task.args[key]) for key in ("version", "arch", "prefix"))
        result = dict(self._execute_module("motley.hpc.apptainer", task_vars=task_vars))
        if result.get("is_missing") and not self._task.check_mode:
            self._install(version, arch, prefix)
            return dict(self._execute_module("motley.hpc.apptainer", task_vars=task_vars)) | {"changed": True}
        return result

    def _install(self, version: str, arch: str, prefix: str) -> None:
        from motley.software.apptainer import packed

        try:
            archive = packed(version, arch, prefix, str(self._task.args.get("bundle", "")))
        except Failure as failure:
            raise AnsibleActionFail(str(failure)) from None
        remote = self._make_tmp_path()
        try:
            words = ("sh", "-c", UNPACK, prefix, self._transfer_file(str(archive), f"{remote}/a"))
            result = self._low_level_execute_command(shlex.join(words))
        finally:
            self._remove_tmp_path(remote, force=True)
        if result["rc"]:
            raise AnsibleActionFail(f"Apptainer was not unpacked: {result['stdout']}{result['stderr']}")
