#!/usr/bin/python
from __future__ import annotations

import json
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.jobs.obstacles import site_transition
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.commands import Slurm
from ..module_utils.slurm.saved_state import foreign_folder, lost_state, unseen_jobs
from ..module_utils.state.state_file import StateFile

DOCUMENTATION = """
module: slurm_guard
short_description: Checks the jobs once more, just before the controller gets its new settings
description:
  - Jobs are submitted, and shares are mounted, after preflight.
  - Changes nothing, and fails with what is in the way.
options:
  kept: {description: As the table C(kept) gives it., type: json, required: true}
  allowed: {description: The values given to C(--allow)., type: list, elements: str, default: []}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> None:
    # In check mode, preflight has just made the same checks.
    if run.check_mode:
        return
    slurm, kept, state_file = Slurm.of(params), json.loads(params["kept"]), StateFile(read_only=True)
    problems = [*foreign_folder(folder := kept["settings"]["StateSaveLocation"])]
    if "blank-state" not in params["allowed"]:
        problems += lost_state(slurm, state_file, folder)
    if slurm.is_running():
        problems += site_transition(slurm, kept).problems(may_wait=False)
    else:
        problems += unseen_jobs(slurm, state_file, kept)
    if problems:
        raise HostError("; and ".join(problems))


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
