#!/usr/bin/python
from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute
from ..module_utils.module import serve
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: slurm_enrol
short_description: Lets a controller that has state join a database that does not know it
description:
  - From 24.11 on, slurmctld notes an id of its own making, and dies when slurmdbd gives it another.
  - Removes that note while the database has no such cluster. Jobs and all other state stay.
options:
  cluster: {description: Its name., type: str, required: true}
  state_dir: {description: StateSaveLocation., type: str, required: true}
  qos: {description: Those that partitions name., type: list, elements: str, default: []}
  prefix: {description: Holds Slurm's bin folder., type: str, default: /usr}
  conf_dir: {description: Holds slurm.conf., type: str, default: /etc/slurm}
"""

EXAMPLES = """
- name: The controller can join the database
  motley.hpc.slurm_enrol:
    cluster: campus
    state_dir: /var/lib/slurm/slurmctld
"""

ARGUMENTS = {
    "cluster": {"type": "str", "required": True},
    "state_dir": {"type": "str", "required": True},
    "qos": {"type": "list", "elements": "str", "default": []},
    "prefix": {"type": "str", "default": "/usr"},
    "conf_dir": {"type": "str", "default": "/etc/slurm"},
}

# A shared folder may be closed to root.
AS_SLURM = ("runuser", "--user", "slurm", "--")


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm, note = Slurm(params["prefix"], params["conf_dir"]), str(Path(params["state_dir"], "clustername"))
    has_id = "|" in attempt(*AS_SLURM, "cat", note).stdout
    try:
        is_stranger = has_id and not slurm.stored("cluster", ["cluster"], params["cluster"])
        stored = {each["name"] for each in slurm.stored("qos", ["name"])} if params["qos"] else set()
    except HostError:
        # A new slurm.conf may be about to name it. One that is only down is the policy's to report.
        return {"must_run": True}
    if is_stranger and run.change(f"enrol {params['cluster']} in the database"):
        execute(*AS_SLURM, "rm", note)
    # slurmctld dies of a partition whose QOS it cannot find, and the policy comes after it.
    missing = ",".join(name for name in params["qos"] if name not in stored)
    if missing and run.change(f"add QOS {missing}"):
        slurm.run("sacctmgr", "--immediate", "add", "qos", missing)
    return {}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
