#!/usr/bin/python
from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: slurm_task_prolog
short_description: Finds out whether a running cluster's slurm.conf may begin to name Motley's task prolog
description:
  - Every task fails on a node that lacks the script, and Slurm does not drain that node.
  - Changes nothing. Returns C(waits), which is true unless this run has reached all the nodes.
options:
  wanted: {description: The script's C(path) and the C(nodes) that need it., type: dict, required: true}
  reached: {description: The hosts of this run that are left., type: list, elements: str, required: true}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
MOST_NAMED = 5


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm, path = Slurm.of(params), params["wanted"]["path"]
    conf = Path(slurm.conf_dir, "slurm.conf")
    if not (path and conf.exists() and Path(slurm.program("scontrol")).exists()):
        return {"waits": False}
    if f"TaskProlog={path}" in conf.read_text(errors="replace").splitlines():
        return {"waits": False}
    if missed := sorted({*slurm.expand(params["wanted"]["nodes"])} - {*params["reached"]}):
        names = ",".join(missed[:MOST_NAMED]) + (" and more" if missed[MOST_NAMED:] else "")
        run.pending.append(
            "MPI jobs choose their own network until one `apply` reaches the controller and every node "
            f"that is not `offline`; this one left out {names}"
        )
    return {"waits": bool(missed)}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
