#!/usr/bin/python
from __future__ import annotations

import json
from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import serve
from ..module_utils.run_lock import require_own_host
from ..module_utils.slurm.commands import Slurm
from ..module_utils.state.claims import foresee
from ..module_utils.state.cleanup import hand_over, release_the_rest, take_out, why_it_stays
from ..module_utils.state.own_services import Dropped, forget_services, stop_services
from ..module_utils.state.state_file import UNITS, StateFile
from ..module_utils.state.undo import Host
from ..module_utils.storage.mounts import release_mounts

DOCUMENTATION = """
module: cleanup
short_description: Takes out of a host what Motley has put there and no role wants any more
description:
  - Works from the host's state file. What was there before Motley stays, and so does users' data.
  - What running jobs may need is returned in C(pending). Supports check mode.
options:
  roles: {description: Roles to take out., type: list, elements: str}
  groups: {description: Or the host's groups; other roles of the site go., type: list, elements: str}
  left_to_site: {description: The C(roles) and C(packages) that stay as they are., type: dict}
  stage: {description: How far to go., type: str, default: last, choices: [first, main, last]}
  prefix: {description: Holds Slurm's bin folder., type: str, default: /usr}
  conf_dir: {description: Holds slurm.conf., type: str, default: /etc/slurm}
"""

EXAMPLES = """
- name: The portal is gone
  motley.hpc.cleanup:
    roles: [portal]
"""

# The action plugin makes these of the options.
ARGUMENTS = {"request": {"type": "json", "required": True}, "foreseen": {"type": "dict", "default": {}}}


def is_leaving(state_file: StateFile, removal: dict[str, Any]) -> bool:
    """A role that another playbook has put here goes only when it is named."""
    claims = state_file.roles.get(removal["name"])
    return bool(claims and removal["fate"] in ("named", "gone" if claims["origin"] != "alone" else ""))


def take_out_roles(run: Run, host: Host, request: dict[str, Any]) -> None:
    state_file, needed_by, dropped = host.state_file, "", []
    for removal in request["removals"]:
        role, leaves = removal["name"], is_leaving(state_file, removal)
        # An earlier stage has reported it, and in check mode has recorded nothing.
        own = (
            Run(True, rewritten=run.rewritten)
            if run.check_mode and removal["stage"] != request["stage"]
            else run
        )
        if removal["fate"] == "left" and state_file.roles.get(role, {}).get("origin", "alone") != "alone":
            hand_over(own, state_file, role)
        why = why_it_stays(host, removal, needed_by) if leaves else ""
        if not why and (leaves or removal["fate"] == "kept") and drops_mounts(state_file, role, leaves):
            host.unmounted.update(release_mounts(own, state_file, role, leaves))
            why = "a share is still mounted" if drops_mounts(state_file, role, leaves) else ""
        if leaves and why:
            own.pending.append(f"taking out the role {role} waits, as {why}")
            needed_by = needed_by or role
        elif leaves:
            dropped.append((own, take_out(own, state_file, removal)))
    # Last, as a daemon may read the files of several roles.
    for own, each in dropped:
        forget_services(own, state_file, each)


def drops_mounts(state_file: StateFile, role: str, leaves: bool) -> bool:
    """Whether the role has a mount that is to be removed."""
    wanted = state_file.claimed("mounts", but=role if leaves else "")
    return any(
        state_file.files.get(f"{UNITS}/{unit}", role) == role for unit in state_file.mounts.keys() - wanted
    )


def release_strays(run: Run, state_file: StateFile) -> None:
    """Services that format 1 tied to no role, or that a run dropped just before it was killed."""
    if all(claims["origin"] != "format 1" for claims in state_file.roles.values()):
        names = state_file.services.keys() - state_file.claimed("services") - state_file.mounts.keys()
        strays: Dropped = {name: {} for name in sorted(names) if not name.endswith(".mount")}
        stop_services(run, state_file, strays)
        forget_services(run, state_file, strays)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    request = json.loads(params["request"])
    if not run.check_mode:
        require_own_host(request["run"])
    state_file = StateFile(read_only=run.check_mode)
    if not state_file.roles and not state_file.services and not state_file.has_dropped_packages:
        return {}
    foresee(state_file, params["foreseen"] if run.check_mode else {})
    host = Host(state_file, Slurm(request["prefix"], request["conf_dir"]))
    before = set(state_file.roles)
    take_out_roles(run, host, request)
    if request["stage"] != "last":
        return {"must_run": set(state_file.roles) != before}
    # Until each role has said what it needs, anything may be needed.
    kept = (state_file.roles.get(each["name"]) for each in request["removals"] if each["fate"] == "kept")
    if all(claims and claims["origin"] != "format 1" for claims in kept):
        release_strays(run, state_file)
        release_the_rest(run, state_file, request["left_packages"], host.unmounted)
    return {"must_run": state_file.is_unsaved()}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
