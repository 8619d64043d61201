#!/usr/bin/python
from __future__ import annotations

import json
from typing import Any

from ..module_utils.claims import Dropped, foresee
from ..module_utils.cleanup import hand_over, release_the_rest, take_out, why_it_stays
from ..module_utils.host import Run
from ..module_utils.ledger import UNITS, Ledger
from ..module_utils.module import serve
from ..module_utils.mounts import release_mounts
from ..module_utils.run_lock import require_own_host
from ..module_utils.slurm import Slurm
from ..module_utils.undo import Host

DOCUMENTATION = """
module: cleanup
short_description: Takes out of a host what Motley has put there and no role wants any more
description:
  - Works from the host's ledger. What was there before Motley stays, and so does users' data.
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


def is_leaving(ledger: Ledger, removal: dict[str, Any]) -> bool:
    """A role that another playbook has put here goes only when it is named."""
    claims = ledger.roles.get(removal["name"])
    return bool(claims and removal["fate"] in ("named", "gone" if claims["origin"] != "alone" else ""))


def take_out_roles(run: Run, host: Host, request: dict[str, Any]) -> None:
    ledger, needed_by, dropped = host.ledger, "", []
    for removal in request["removals"]:
        role, leaves = removal["name"], is_leaving(ledger, removal)
        # An earlier stage has told of it, and in check mode has recorded nothing.
        own = (
            Run(True, rewritten=run.rewritten)
            if run.check_mode and removal["stage"] != request["stage"]
            else run
        )
        if removal["fate"] == "left" and ledger.roles.get(role, {}).get("origin", "alone") != "alone":
            hand_over(own, ledger, role)
        why = why_it_stays(host, removal, needed_by) if leaves else ""
        if not why and (leaves or removal["fate"] == "kept") and mounts_of(ledger, role, leaves):
            host.unmounted.update(release_mounts(own, ledger, role, leaves))
            why = "a share is still mounted" if mounts_of(ledger, role, leaves) else ""
        if leaves and why:
            own.pending.append(f"taking out the role {role} waits, as {why}")
            needed_by = needed_by or role
        elif leaves:
            dropped.append((own, take_out(own, ledger, removal)))
    # Last, as a daemon may read the files of several roles.
    for own, each in dropped:
        each.forget(own, ledger)


def mounts_of(ledger: Ledger, role: str, leaves: bool) -> bool:
    """Whether it has one that is to go."""
    wanted = ledger.claimed("mounts", but=role if leaves else "")
    return any(ledger.files.get(f"{UNITS}/{unit}", role) == role for unit in ledger.mounts.keys() - wanted)


def release_strays(run: Run, ledger: Ledger) -> None:
    """Services that format 1 tied to no role, or that a run dropped just before it was killed."""
    if all(claims["origin"] != "format 1" for claims in ledger.roles.values()):
        names = ledger.services.keys() - ledger.claimed("services") - ledger.mounts.keys()
        strays = Dropped({name: {} for name in sorted(names) if not name.endswith(".mount")})
        strays.stop(run, ledger, ())
        strays.forget(run, ledger)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    request = json.loads(params["request"])
    if not run.check_mode:
        require_own_host(request["run"])
    ledger = Ledger(read_only=run.check_mode)
    if not ledger.roles and not ledger.services and not ledger.has_dropped_packages:
        return {}
    foresee(ledger, params["foreseen"] if run.check_mode else {})
    host = Host(ledger, Slurm(request["prefix"], request["conf_dir"]))
    before = set(ledger.roles)
    take_out_roles(run, host, request)
    if request["stage"] != "last":
        return {"must_run": set(ledger.roles) != before}
    # Until each role has said what it needs, anything may be needed.
    kept = (ledger.roles.get(each["name"]) for each in request["removals"] if each["fate"] == "kept")
    if all(claims and claims["origin"] != "format 1" for claims in kept):
        release_strays(run, ledger)
        release_the_rest(run, ledger, request["left_packages"], host.unmounted)
    return {"must_run": ledger.is_unsaved()}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
