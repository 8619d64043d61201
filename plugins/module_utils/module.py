"""A module is its `ARGUMENTS` and its `ensure`. Ansible serves them, and so does `motley plan`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .host import HostError, Run, described


def outcome(ensure: Callable[[Run, dict[str, Any]], Any], run: Run, params: dict[str, Any]) -> dict[str, Any]:
    os.umask(0o022)
    try:
        found = ensure(run, params) or {}
    except (HostError, OSError) as error:
        found = {"failed": True, "msg": described(error)}
    told = {"changed": bool(run.changes), "changes": run.changes, "pending": run.pending, "diff": run.diffs}
    return {**told, **found}


def serve(arguments: dict[str, Any], ensure: Callable[[Run, dict[str, Any]], Any]) -> None:
    # Only now, as `motley plan` brings no Ansible to the host.
    from ansible.module_utils.basic import AnsibleModule

    module = AnsibleModule(arguments, supports_check_mode=True)
    result = outcome(ensure, Run(module.check_mode), module.params)
    if result.get("failed"):
        module.fail_json(**result)
    module.exit_json(**result)
