"""The plays of the site playbook. A play is known by its position and its work, never by its title."""

import functools
from dataclasses import dataclass, field
from typing import Any

import yaml

from motley.paths import SITE_PLAYBOOK

PREFIX = "motley.hpc."


@dataclass(frozen=True)
class Play:
    position: int
    # As the playbook has it.
    source: dict[str, Any] = field(compare=False)

    def __str__(self) -> str:
        return str(self.source["name"])

    @property
    def roles(self) -> list[str]:
        names = (each if isinstance(each, str) else each["role"] for each in self.source.get("roles", ()))
        return [name.removeprefix(PREFIX) for name in names]

    @property
    def first_task(self) -> dict[str, Any]:
        return dict(self.source.get("tasks", [{}])[0])

    @property
    def runs_on_controller(self) -> bool:
        """For the whole cluster. Its first task reports whether there is anything to do."""
        return "run_once" in self.first_task


@functools.cache
def site_plays() -> list[Play]:
    return [Play(*each) for each in enumerate(yaml.load(SITE_PLAYBOOK.read_bytes(), yaml.CSafeLoader))]


@functools.cache
def role_order() -> list[str]:
    return [*dict.fromkeys(name for play in site_plays() for name in play.roles)]
