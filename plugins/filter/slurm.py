"""Filters for the roles of Slurm's daemons."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any

from motley.derive.slurm_settings import spell


def lua(value: Any) -> str:
    """A Lua literal."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"[{lua(key)}] = {lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        return '"' + re.sub(r'[\x00-\x1f"\\]', lambda match: f"\\{ord(match[0]):03}", value) + '"'
    if isinstance(value, int):
        return str(value).lower()
    return "{" + ", ".join(map(lua, value)) + "}"


def log_glob(log: str) -> str:
    """Matches SlurmdLogFile on any node: Slurm fills in %h and %n."""
    return re.sub("%[hn]", "*", log)


def spool_parents(spool: str) -> list[str]:
    """The folder above SlurmdSpoolDir, as slurmd makes only the last. None if Slurm fills in its name."""
    parent = str(PurePosixPath(spool).parent)
    return [parent] if re.fullmatch("(/[^/%]+)+", parent) and spool != "/var/lib/slurm/slurmd" else []


def renewals(policy: Mapping[str, Any]) -> dict[str, str]:
    """For each standing reservation, the scontrol arguments that renew it."""
    return {name: each["renewal"] for name, each in policy.get("reservations", {}).items() if each["renewal"]}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {each.__name__: each for each in (lua, log_glob, spool_parents, renewals)} | {
            "slurm_words": spell
        }
