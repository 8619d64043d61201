"""Filters that the roles share."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.vars import merge_hash

import motley.node
import motley_portal
from motley.derive.settings import spell
from motley.engine.state import unit_name
from motley.model.systems import FAMILIES, distribution

from ..module_utils.lustre.lnetctl import import_text
from ..module_utils.systems import system_name


def for_os(by_system: Mapping[str, Mapping[str, Any]], system: str, slurm: str = "") -> dict[str, Any]:
    """A role's values, in layers: `el`, then `rocky`, `rocky9`, and by Slurm's origin `el openhpc`."""
    if not system:
        raise AnsibleError("the host's OS is not known: gather facts, or set the role's `_os` variable")
    if not (family := FAMILIES.get(distribution(system))):
        raise AnsibleError(f"{system} is not supported; the roles know {', '.join(FAMILIES)}")
    found: dict[str, Any] = {}
    for key in dict.fromkeys((family, distribution(system), system, f"{family} {slurm}")):
        found = dict(merge_hash(found, dict(by_system.get(key, {}))))
    return found


def os_name(facts: Mapping[str, Any]) -> str:
    """The OS as a site names it, for a role that is used without a site."""
    return system_name(facts.get("distribution", ""), facts.get("distribution_version", ""))


def lua(value: Any) -> str:
    """A Lua literal."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"[{lua(key)}] = {lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        return '"' + re.sub(r'[\x00-\x1f"\\]', lambda match: f"\\{ord(match[0]):03}", value) + '"'
    if isinstance(value, int):
        return str(value).lower()
    return "{" + ", ".join(map(lua, value)) + "}"


def node_program(folder: str) -> list[dict[str, str]]:
    """The `source` of each file of motley-node, and its `path` in this folder."""
    files = sorted(Path(motley.node.__file__).parent.glob("*.py"))
    return [{"source": str(file), "path": f"{folder}/{file.name}"} for file in files]


def portal_program(folder: str) -> list[dict[str, str]]:
    """The same, of the portal."""
    package = Path(motley_portal.__file__).parent
    files = sorted(file for file in package.rglob("*.*") if file.suffix != ".pyc")
    return [{"source": str(file), "path": f"{folder}/{file.relative_to(package)}"} for file in files]


def htpasswd(password: str) -> str:
    """Unsalted, so that every run writes the same file."""
    return "{SHA}" + base64.b64encode(hashlib.sha1(password.encode()).digest()).decode()


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "for_os": for_os,
            "htpasswd": htpasswd,
            "lnet_conf": import_text,
            "lua": lua,
            "mount_unit": unit_name,
            "node_program": node_program,
            "os_name": os_name,
            "portal_program": portal_program,
            "slurm_words": spell,
        }
