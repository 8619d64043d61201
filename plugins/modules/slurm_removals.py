#!/usr/bin/python
from __future__ import annotations

import json
import time
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.jobs.obstacles import Transition, site_transition
from ..module_utils.module import argument_spec, serve
from ..module_utils.records import read_record, remove_record, write_record
from ..module_utils.run_lock import lock_holder
from ..module_utils.slurm.commands import Slurm
from ..module_utils.slurm.interruptions import CLOSED, EMPTYING, partitions_in
from ..module_utils.slurm.members import UNCLEANED, known_members, note_uncleaned, uncleaned

DOCUMENTATION = """
module: slurm_removals
short_description: Waits for the jobs that are in the way of the site
description:
  - Drains the nodes that must be empty, and closes the partitions that are to go.
  - Fails with the jobs that are left.
  - Opens the partitions that an earlier run left closed.
  - Returns C(leaving), the hosts that have left the site and are still to be cleaned.
options:
  kept: {description: As the table C(kept) gives it., type: json, required: true}
  members: {description: Each host's C(address) and C(daemons)., type: dict, required: true}
  wait: {description: Seconds to wait for jobs., type: int, default: 0}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
POLL_SECONDS = 3


def empty(run: Run, change: Transition, seconds: int) -> None:
    slurm = change.slurm
    listing = slurm.listing("sinfo", "--Node", "--format=%N %T") if change.emptied_nodes else ""
    states = map(str.split, listing.splitlines())
    out = {node for node, state in states if state.startswith(("drain", "down", "fail"))}
    if (nodes := ",".join(sorted(change.emptied_nodes.keys() - out))) and run.change(f"drain {nodes}"):
        slurm.run("scontrol", "update", f"nodename={nodes}", "state=drain", f"reason={EMPTYING}")
    close(run, slurm, change.closed_partitions)
    try:
        if not run.check_mode:
            await_jobs(change, seconds)
    except HostError:
        close(run, slurm, set())
        raise


def close(run: Run, slurm: Slurm, wanted: set[str]) -> None:
    """Closes these partitions to new jobs, and reopens any other that a run closed. Queued jobs still run."""
    if not (noted := set(read_record(CLOSED).get("partitions", ()))) and not wanted:
        return
    for name in sorted((noted - wanted).intersection(partitions_in(slurm, "drain"))):
        if run.change(f"open the partition {name} again"):
            slurm.run("scontrol", "update", f"partitionname={name}", "state=up")
    open_ones = wanted.intersection(partitions_in(slurm, "up"))
    if not run.check_mode:
        ours = sorted(open_ones | noted & wanted)
        write_record(CLOSED, {"partitions": ours}) if ours else remove_record(CLOSED)
    for name in sorted(open_ones):
        if run.change(f"close the partition {name}"):
            slurm.run("scontrol", "update", f"partitionname={name}", "state=drain")


def await_jobs(change: Transition, seconds: int) -> None:
    deadline, holder = time.monotonic() + seconds, lock_holder()
    while left := change.obstacles():
        # This module keeps running if the run is killed, so it also stops when the lock changes hands.
        is_over = time.monotonic() >= deadline or lock_holder() != holder
        if is_over or not all(each.ends_by_itself for each in left):
            drained = "Nodes stay drained; apply" if change.emptied_nodes else "Apply"
            raise HostError(f"{'; '.join(each.sentence for each in left)}. {drained} again later")
        time.sleep(POLL_SECONDS)


def leaving(run: Run, members: dict[str, Any]) -> dict[str, Any]:
    addresses, known = {each["address"] for each in members.values()}, known_members()
    # An unmanaged host is not touched, and a renamed one is still a member.
    found = {
        name: was
        for name, was in (uncleaned() | known).items()
        if name not in members and was["daemons"] is not None and was["address"] not in addresses
    }
    if not run.check_mode:
        # Recorded before the clean-up, after which the controller no longer knows these hosts.
        note_uncleaned(found)
        return found
    for name, was in found.items():
        if name in known:
            daemons = ", ".join(was["daemons"]) or "its daemons"
            run.change(f"stop {daemons} on {name}, and take the cluster's secrets from it")
        else:
            run.pending.append(f"{name} has left the site, and still has the munge key")
    return found


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm, awaited = Slurm.of(params), []
    if slurm.is_running():
        change = site_transition(slurm, json.loads(params["kept"]), run.check_mode)
        empty(run, change, params["wait"])
        awaited = [each.sentence for each in change.obstacles()] if run.check_mode and params["wait"] else []
    found = leaving(run, params["members"])
    has_notes = CLOSED.exists() or UNCLEANED.exists()
    return {"leaving": found, "awaited": awaited, "must_run": has_notes or bool(awaited)}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
