"""The page of role variables, from each role's argument spec and defaults."""

from pathlib import Path
from typing import Any

import yaml

from motley.paths import ROLES

HEAD = """\
# Role variables

Written by `motley schema --roles`. Set these in a site's `group_vars/`, or in your own playbook.
A variable without a default here takes it from `cluster.yml` or from the host's system.
"""


def _read(role: Path, name: str) -> Any:
    return yaml.safe_load((role / name).read_text())


def _default(value: Any) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, width=1000).removesuffix("...\n").strip()
    return "" if "{{" in text else f"`{text}`"


def roles_page() -> str:
    lines = [HEAD.rstrip()]
    for role in sorted(ROLES.iterdir()):
        spec, defaults = (
            _read(role, "meta/argument_specs.yml")["argument_specs"]["main"],
            _read(role, "defaults/main.yml"),
        )
        lines += ["", f"## {role.name}", "", f"{spec['short_description']}.", ""]
        lines += ["| variable | type | default | meaning |", "| --- | --- | --- | --- |"]
        lines += [
            f"| `{name}` | {option['type']} | {_default(defaults[name])} | {option['description']} |"
            for name, option in spec["options"].items()
        ]
    return "\n".join(lines) + "\n"
