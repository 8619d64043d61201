#!/usr/bin/python
from __future__ import annotations

import json
import shutil
import socket
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, execute
from ..module_utils.jobs.guards import MUNGE_KEY
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.members import note_uncleaned, uncleaned
from ..module_utils.state.services import file_digest, unit_status
from ..module_utils.state.state_file import StateFile

DOCUMENTATION = """
module: retire
short_description: Stops the cluster's daemons on hosts that have left it, and removes its secrets
description:
  - The hosts are no longer in the inventory, so the action plugin logs in as it does to the task's own host.
  - A host that cannot be reached is returned in C(pending), and the controller remembers it.
options:
  leaving: {description: As C(slurm_removals) returns it., type: dict, required: true}
  cleaned: {description: Hosts for the controller to forget; set by the action., type: list, elements: str}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
# The units of Motley's that the host needs to stay reachable.
KEPT = ("motley-firewall", "motley-ipoib")
REPORTERS = ("ganglia-monitor", "gmond", "prometheus-node-exporter", "node_exporter")
NODE_SETTINGS = Path("/etc/motley/node.json")


def ensure(run: Run, params: dict[str, Any]) -> None:
    if cleaned := params.get("cleaned"):
        note_uncleaned({name: each for name, each in uncleaned().items() if name not in cleaned})
        return
    ((name, wanted),) = params["leaving"].items()
    names = [socket.gethostname().split(".")[0]]
    names += [json.loads(NODE_SETTINGS.read_text())["name"]] if NODE_SETTINGS.exists() else []
    if name not in names:
        raise HostError(f"its address now belongs to {names[0]}")
    # Since an earlier attempt it has been wiped, or has joined another cluster.
    if wanted.get("key") not in (None, file_digest(MUNGE_KEY)):
        return
    state_file = StateFile(read_only=run.check_mode)
    own = [unit for unit in state_file.services if unit.startswith("motley-") and unit not in KEPT]
    for unit in (*own, *REPORTERS, *wanted["daemons"]):
        status = unit_status(unit)
        is_on = status["ActiveState"] != "inactive" or status["UnitFileState"] == "enabled"
        if is_on and unit in state_file.services and run.change(f"stop {unit} on {name}"):
            execute("systemctl", "disable", "--now", "--", unit)
    # The munge key goes last, as a later attempt identifies the host by it.
    for path in sorted(state_file.secrets, key=MUNGE_KEY.__eq__):
        if run.change(f"remove {path} on {name}"):
            state_file.expect_change(path)
            Path(path).unlink(missing_ok=True)
            # On an adopted cluster, the saved original is the cluster's key too.
            state_file.original(path).unlink(missing_ok=True)
    if not run.check_mode:
        shutil.rmtree("/run/slurm/conf", ignore_errors=True)


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
