#!/usr/bin/python
from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.records import read_record, remove_record, write_record
from ..module_utils.slurm.commands import Slurm
from ..module_utils.slurm.interruptions import PAUSED, partitions_in

DOCUMENTATION = """
module: slurm_pause
short_description: Suspends all jobs and stops the partitions, or resumes them
description:
  - The controller records what it closes and suspends, so that a later run can undo just that.
  - Returns C(is_paused), and C(jobs), the number that a pause would suspend or has suspended.
options:
  step: {description: On the controller C(pause) or C(resume). On a node C(settle) waits for jobs to stop.,
    type: str, required: true, choices: [pause, settle, resume]}
  spared: {description: Nodes whose jobs are not resumed yet., type: list, elements: str, default: []}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

SECONDS = 120


def await_none(left: Callable[[], list[str]], what: str) -> None:
    deadline = time.monotonic() + SECONDS
    while found := left():
        if time.monotonic() > deadline:
            raise HostError(f"after {SECONDS} s, {what}: {', '.join(found[:20])}")
        time.sleep(0.3)


def jobs(slurm: Slurm, states: str, column: str = "r") -> dict[str, str]:
    listing = slurm.listing("squeue", f"--states={states}", f"--format=%A|%{column}")
    return dict(line.split("|", 1) for line in listing.splitlines())


def pause(slurm: Slurm, note: dict[str, list[str]]) -> None:
    """The result is read back, here and in `resume`: a job may end meanwhile, or an update be delayed."""

    def noted(kind: str, names: list[str]) -> list[str]:
        note[kind] = sorted({*note[kind], *names})
        write_record(PAUSED, note)
        return names

    def still_open() -> list[str]:
        for name in (names := noted("partitions", partitions_in(slurm, "up"))):
            slurm.attempt("scontrol", "update", f"partitionname={name}", "state=down")
        return names

    def still_active() -> list[str]:
        # A job that is starting or ending cannot be suspended: its messages must get through.
        ready = [job for job, reason in jobs(slurm, "R").items() if reason != "Prolog"]
        if noted("jobs", ready):
            slurm.attempt("scontrol", "suspend", *ready)
        return list(jobs(slurm, "R,CF,CG"))

    await_none(still_open, "these partitions are still open")
    await_none(still_active, "these jobs could not be suspended")


def resume(slurm: Slurm, note: dict[str, list[str]], spared: set[str]) -> None:
    kept = [job for job, nodes in jobs(slurm, "S", "N").items() if spared and spared & slurm.expand(nodes)]

    def still_suspended() -> list[str]:
        # An admin's suspension sets the priority to 0. Preemption's does not, and ends by itself.
        by_admin = {job for job, priority in jobs(slurm, "S", "Q").items() if priority == "0"}
        if found := sorted(by_admin.intersection(note["jobs"]).difference(kept)):
            slurm.attempt("scontrol", "resume", *found)
        return found

    def still_closed() -> list[str]:
        for name in (names := [each for each in partitions_in(slurm, "down") if each in note["partitions"]]):
            slurm.attempt("scontrol", "update", f"partitionname={name}", "state=up")
        return names

    await_none(still_suspended, "these jobs are still suspended")
    await_none(still_closed, "these partitions are still closed")
    if spared:
        left = {"partitions": [], "jobs": [job for job in kept if job in note["jobs"]]}
        write_record(PAUSED, left)
    else:
        remove_record(PAUSED)


def is_at_rest(pid: str) -> bool:
    process, root = Path("/proc", pid), Path("/sys/fs/cgroup")
    try:
        name, _, rest = (process / "stat").read_text(errors="replace").rpartition(") ")
        groups = dict(line.split(":", 2)[1:] for line in (process / "cgroup").read_text().splitlines())
        if name.endswith("(slurmstepd") or rest[0] in "TtZ":
            return True
        if "freezer" in groups:
            return "FROZEN" in (root / f"freezer{groups['freezer']}/freezer.state").read_text()
        return "frozen 1" in Path(f"{root}{groups['']}/cgroup.events").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def moving_jobs(slurm: Slurm) -> list[str]:
    listing = slurm.attempt("scontrol", "listpids").stdout
    rows = [row for row in map(str.split, listing.splitlines()) if row and row[0].isdecimal()]
    return sorted({job for pid, job, step, *_ in rows if step != "extern" and not is_at_rest(pid)})


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm = Slurm.of(params)
    if params["step"] == "settle":
        await_none(lambda: moving_jobs(slurm), "these jobs still run")
        return {}
    note = read_record(PAUSED) or {"partitions": [], "jobs": []}
    if not run.change(f"{params['step']} the cluster"):
        return {"is_paused": PAUSED.exists(), "jobs": len(jobs(slurm, "R,CF"))}
    if params["step"] == "pause":
        pause(slurm, note)
    else:
        resume(slurm, note, set(params["spared"]))
    return {"is_paused": PAUSED.exists(), "jobs": len(note["jobs"])}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
