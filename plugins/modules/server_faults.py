#!/usr/bin/python
from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, output_of
from ..module_utils.module import argument_spec, serve
from ..module_utils.records import read_record
from ..module_utils.run_lock import lock_holder
from ..module_utils.slurm.commands import Slurm
from ..module_utils.slurm.interruptions import CLOSED, PAUSED, ROLLING, emptied_nodes, partitions_in
from ..module_utils.slurm.members import uncleaned
from ..module_utils.slurm.saved_state import lost_state
from ..module_utils.state.services import read_ahead, unit_status
from ..module_utils.state.state_file import StateFile

DOCUMENTATION = """
module: server_faults
short_description: Finds what is wrong on a host that Slurm does not monitor
description:
  - Changes nothing. Returns C(faults). Each is a state, a host (empty for this one) and a reason.
options:
  slurm: {description: For a controller its C(prefix) and C(conf_dir) and C(state_dir)., type: dict}
  has_database: {description: A controller also queries slurmdbd., type: bool, default: false}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
DATABASE_SECONDS = 10
Fault = tuple[str, str, str]


def unit_faults() -> Iterator[Fault]:
    read_ahead(names := list(StateFile(read_only=True).services))
    for name in names:
        if unit_status(name)["ActiveState"] not in ("active", "reloading"):
            yield "stopped", "", f"{name} is not running"
    # Units that a timer starts.
    listing = attempt("systemctl", "list-units", "--failed", "--plain", "--no-legend", "motley-*").stdout
    for unit in (line.split()[0] for line in listing.splitlines()):
        if not {unit, unit.removesuffix(".service")} & {*names}:
            yield "failed", "", f"the last run of {unit} failed; `journalctl -u {unit}` says why"


def database_faults(slurm: Slurm) -> Iterator[Fault]:
    # A ping is not enough: slurmdbd responds to one even without its database.
    result = slurm.attempt("sacctmgr", "-nP", "show", "cluster", "format=cluster", timeout=DATABASE_SECONDS)
    if result.returncode or not result.stdout.strip():
        yield "unrecorded", "", f"accounting does not answer ({' '.join(output_of(result).split()[-30:])})"


def leftovers(slurm: Slurm, state_dir: str) -> Iterator[Fault]:
    for name in uncleaned():
        yield "uncleaned", name, "it left the site with the munge key; `apply` once it answers, or `rotate`"
    holder, who = lock_holder()
    cause, hint = (f"by {who}", "") if holder else ("by a run that was cut short", "; `apply` repairs it")
    if PAUSED.exists():
        yield "paused", "", f"jobs are suspended and partitions stopped for a new munge key, {cause}{hint}"
    is_running = slurm.is_running()
    if is_running and (closed := read_record(CLOSED).get("partitions")):
        for name in sorted({*closed}.intersection(partitions_in(slurm, "drain"))):
            yield "closed", "", f"the partition {name} was closed to new jobs {cause}{hint}"
    if holder:
        return
    for name in emptied_nodes(slurm) if is_running else ():
        yield "unfinished", name, "`apply --wait` has ended; `apply` again, with the edit or without it"
    for name in read_record(ROLLING):
        yield "unfinished", name, "a roll stopped before it was done here; run `roll` again"
    marker = Path(state_dir, "motley-restore.json")
    if not attempt("runuser", "-u", "slurm", "--", "ls", str(marker)).returncode:
        yield "unfinished", "", "a restore was cut short; run `restore` again"


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    faults: list[Fault] = []
    try:
        faults += unit_faults()
        if stated := params["slurm"]:
            slurm = Slurm.of(stated)
            faults += (("lost", "", why) for why in lost_state(slurm, StateFile(True), stated["state_dir"]))
            faults += leftovers(slurm, stated["state_dir"])
            faults += database_faults(slurm) if params["has_database"] else ()
    except HostError as error:
        faults.append(("failed", "", str(error)))
    return {"faults": faults}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
