"""What the clean-up is told: which roles a host keeps, and what is special about removing each."""

import functools
import json
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import model_validator

from motley.paths import ROLES
from motley.roles.declaration import Entry
from motley.roles.plays import role_order
from motley.transport.lock import run_id

# The fact in which a run in check mode gathers what the roles would have recorded.
FORESEEN = "motley_foreseen"
Stage = Literal["first", "main", "last"]


class Removal(Entry):
    """Most roles need no such file: their files, services, packages and mounts are removed without it."""

    stage: Stage = "main"
    """`first` removes the role before any other role runs. `last` waits until the clients have unmounted."""
    waits_for_jobs: bool = True
    """The role stays while jobs run on the host."""
    in_use: str = ""
    """A function of `module_utils/state/undo.py` that says why the role must stay for now."""
    undo: str = ""
    """A function of the same file that undoes the work of the role's own module."""
    undo_last: str = ""
    """Like `undo`, but it runs once the role's services and files are gone."""
    stop_preexisting: bool = False
    """Also stops services that ran before Motley. On their old settings they would rejoin the cluster."""
    skip_exec_stop: tuple[str, ...] = ()
    """Services that are stopped without their `ExecStop=`. Only `slurmd` needs it: its mount guard would
    drain the node."""
    remove_folders: tuple[str, ...] = ()
    """Glob patterns for folders that the role's modules or programs have filled. They hold no user data."""


class LeftToSite(Entry):
    roles: tuple[str, ...] = ()
    # Patterns.
    packages: tuple[str, ...] = ()


class Cleanup(Entry):
    """The options of the module `cleanup`."""

    roles: list[str] | None = None
    groups: list[str] | None = None
    left_to_site: LeftToSite = LeftToSite()
    stage: Stage = "last"
    prefix: str = "/usr"
    conf_dir: str = "/etc/slurm"

    @model_validator(mode="after")
    def _says_what_goes(self) -> "Cleanup":
        if (self.roles is None) == (self.groups is None):
            raise ValueError("give either roles or groups")
        if unknown := set(self.roles or ()) - set(role_order()):
            raise ValueError(f"Motley has no role {', '.join(sorted(unknown))}")
        return self

    def arguments(self) -> dict[str, Any]:
        """What the module takes. Roles go in the reverse of the order in which they came."""
        stages = get_args(Stage)
        removals = [
            removal_of(ROLES / name).model_dump() | {"name": name, "fate": self._fate(name)}
            for stage in stages[: stages.index(self.stage) + 1]
            for name in reversed(role_order())
            if removal_of(ROLES / name).stage == stage
        ]
        # With `roles` there is one call, which tells of all.
        removals = [each | ({"stage": self.stage} if self.roles else {}) for each in removals]
        request = self.model_dump(include={"stage", "prefix", "conf_dir"})
        request |= {"removals": removals, "left_packages": self.left_to_site.packages, "run": run_id()}
        return {"request": json.dumps(request), "foreseen": {}}

    def _fate(self, role: str) -> str:
        if self.groups is None:
            return "named" if role in (self.roles or ()) else "other"
        if f"motley_{role}" in self.groups:
            return "kept"
        return "left" if role in self.left_to_site.roles else "gone"


@functools.cache
def removal_of(role: Path) -> Removal:
    file = role / "meta/removal.yml"
    return Removal.model_validate(yaml.safe_load(file.read_text()) if file.exists() else {})
