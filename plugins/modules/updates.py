#!/usr/bin/python
from __future__ import annotations

import re
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.manager import manager

DOCUMENTATION = """
module: updates
short_description: Installs the system's updates
description: Returns their names as C(packages). Refuses updates that would bring another release of Slurm.
options:
  slurm_version: {description: The cluster's release of Slurm., type: str, required: true}
  restarts: {description: Packages may restart their daemons., type: bool, default: false}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
SLURM = re.compile(r"slurm(d|ctld|dbd|-client|-smd.*|-slurm.*|-ohpc)?|sackd")


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    found = manager().updates()
    for name, version in found.items():
        if SLURM.fullmatch(name) and not version.rpartition(":")[2].startswith(f"{params['slurm_version']}."):
            hint = "hold that package, or upgrade Slurm by setting `scheduler.version`"
            raise HostError(f"its updates would bring {name} {version}, of another Slurm release; {hint}")
    if found and run.change(f"update {' '.join(sorted(found))}"):
        manager().update(hold_daemons=not params["restarts"])
    return {"packages": sorted(found)}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
