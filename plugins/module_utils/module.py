"""Runs a module's `ensure` function, under Ansible or under `motley plan`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection
from typing import Any

from .host import HostError, Run, described

# Hosts may lack PyYAML, so an option is always written as `name: {description: ..., type: ..., ...}`.
OPTION = re.compile(r"(?ms)^  (\w+): \{description: .*?,\s+(type: .*?)\}$")
OPTION_KEY = re.compile(r"(\w+): (\[.*?\]|[^,]+)")


def argument_spec(documentation: str, no_log: Collection[str] = ()) -> dict[str, dict[str, Any]]:
    """Reads a module's argument spec from its DOCUMENTATION. `no_log` names the options that are secret."""
    spec = {
        name: {key: _yaml_value(text) for key, text in OPTION_KEY.findall(keys)}
        for name, keys in OPTION.findall(documentation)
    }
    for name in no_log:
        spec[name]["no_log"] = True
    return spec


def _yaml_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.strip("[]").split(", ") if text.startswith("[") else text


def outcome(ensure: Callable[[Run, dict[str, Any]], Any], run: Run, params: dict[str, Any]) -> dict[str, Any]:
    os.umask(0o022)
    try:
        found = ensure(run, params) or {}
    except (HostError, OSError) as error:
        found = {"failed": True, "msg": described(error)}
    result = {"changed": bool(run.changes), "changes": run.changes, "pending": run.pending, "diff": run.diffs}
    return {**result, **found}


def serve(arguments: dict[str, Any], ensure: Callable[[Run, dict[str, Any]], Any]) -> None:
    # Imported late, because `motley plan` runs modules on hosts without Ansible.
    from ansible.module_utils.basic import AnsibleModule

    module = AnsibleModule(arguments, supports_check_mode=True)
    result = outcome(ensure, Run(module.check_mode), module.params)
    if result.get("failed"):
        module.fail_json(**result)
    module.exit_json(**result)
