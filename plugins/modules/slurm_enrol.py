#!/usr/bin/python
from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: slurm_enrol
short_description: Lets a controller that has state join a database that does not know it
description:
  - From 24.11 on, slurmctld saves a cluster id that it made up, and exits when slurmdbd gives it another.
  - Removes that file while the database has no such cluster. Jobs and all other state stay.
options:
  cluster: {description: The cluster's name., type: str, required: true}
  state_dir: {description: StateSaveLocation., type: str, required: true}
  qos: {description: The QOS that partitions name., type: list, elements: str, default: []}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# A shared folder may be closed to root.
AS_SLURM = ("runuser", "--user", "slurm", "--")


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm, note = Slurm.of(params), str(Path(params["state_dir"], "clustername"))
    has_id = "|" in attempt(*AS_SLURM, "cat", note).stdout
    try:
        is_unknown = has_id and not slurm.stored("cluster", ["cluster"], params["cluster"])
        stored = {each["name"] for each in slurm.stored("qos", ["name"])} if params["qos"] else set()
    except HostError:
        # A new slurm.conf may be about to name slurmdbd. If it is merely down, slurm_policy reports that.
        return {"must_run": True}
    if is_unknown and run.change(f"enrol {params['cluster']} in the database"):
        execute(*AS_SLURM, "rm", note)
    # slurmctld exits if a partition's QOS does not exist, and the policy is applied only later.
    missing = ",".join(name for name in params["qos"] if name not in stored)
    if missing and run.change(f"add QOS {missing}"):
        slurm.run("sacctmgr", "--immediate", "add", "qos", missing)
    return {}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
