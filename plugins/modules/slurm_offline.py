#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.commands import OFFLINE_MARK, Slurm

DOCUMENTATION = """
module: slurm_offline
short_description: Drains the nodes that the site marks offline, and resumes them afterwards
description: A node that someone else drained or set down keeps its reason, and is never resumed.
options:
  offline: {description: The reason for each offline node., type: dict, required: true}
  ready: {description: Up-to-date nodes that may be resumed., type: list, elements: str, default: []}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# The reasons that no person gave: Slurm's for a node that is off, and those of the nodes' own checks.
AUTOMATIC = ("Not responding", "Node unexpectedly rebooted", "motley: a shared folder", "motley health: ")


def differences(slurm: Slurm, params: dict[str, Any]) -> dict[str, list[str]]:
    """The arguments of `scontrol update`, by node."""
    updates, ready = {}, set(params["ready"])
    for line in slurm.listing("sinfo", "--Node", "--format=%N|%T|%E").splitlines():
        node, state, reason = line.split("|", 2)
        is_drained = state.startswith(("drain", "inval"))
        # Without accounting, Slurm 24.11 goes on showing the reason of a node that was resumed.
        is_in_service = not is_drained and not state.startswith(("down", "fail"))
        is_ours = reason.startswith(OFFLINE_MARK)
        if node in params["offline"]:
            # scontrol drops a closing quote.
            wanted = OFFLINE_MARK + params["offline"][node].replace('"', "'")
            is_automatic = reason == "none" or reason.startswith(AUTOMATIC)
            if (is_in_service or is_ours or is_automatic) and not (is_drained and reason == wanted):
                updates[node] = ["state=drain", f"reason={wanted}"]
        elif is_ours and is_drained and node in ready:
            updates[node] = ["state=resume"]
    return updates


def ensure(run: Run, params: dict[str, Any]) -> None:
    slurm = Slurm.of(params)
    # Before the first real run there is no Slurm to ask.
    if run.check_mode and not slurm.is_running():
        return
    for node, update in differences(slurm, params).items():
        if run.change(f"{update[0].partition('=')[2]} {node}"):
            slurm.run("scontrol", "update", f"nodename={node}", *update)
    if run.changes and not run.check_mode and (left := differences(slurm, params)):
        raise HostError(f"Slurm did not take the change to {', '.join(left)}")


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
