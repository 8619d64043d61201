"""Reservations for maintenance. Every time is by the controller's clock."""

import re
from datetime import datetime

from motley.model.hostlist import Hostlist
from motley.slurm.client import Slurm

STANDARD_TIME = ("env", "SLURM_TIME_FORMAT=standard")
KEYS = {"name": "ReservationName", "start": "StartTime", "end": "EndTime", "nodes": "Nodes"}


def listed(slurm: Slurm, prefix: str) -> list[dict[str, str]]:
    """Those whose names start so, the earliest first."""
    lines = slurm.run(*STANDARD_TIME, "scontrol", "--oneliner", "show", "reservation").splitlines()
    rows = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines)
    ours = (row for row in rows if row.get("ReservationName", "").startswith(prefix))
    return sorted(({name: row[key] for name, key in KEYS.items()} for row in ours), key=lambda e: e["start"])


def reserve(slurm: Slurm, name: str, nodes: str, start: str, minutes: int) -> None:
    when = (f"starttime={start}", f"duration={minutes}", "flags=MAINT,IGNORE_JOBS")
    slurm.run("scontrol", "create", f"reservationname={name}", f"nodes={nodes}", "users=root", *when)


def delete(slurm: Slurm, name: str) -> None:
    slurm.run("scontrol", "delete", f"reservationname={name}")


def running_into(slurm: Slurm, begin: datetime, nodes: set[str]) -> dict[str, str]:
    """By job, the latest that it ends. That is a word for a job without a time limit."""
    options = ("--all", "--noheader", "--states=R,S,CF,ST", "--format=%i|%e|%l|%N")
    rows = (line.split("|") for line in slurm.run(*STANDARD_TIME, "squeue", *options).splitlines())
    there = (row for row in rows if not nodes.isdisjoint(Hostlist.parse(row[3])))
    ends = {job: end if limit[0].isdigit() else limit for job, end, limit, _ in there}
    return {job: end for job, end in ends.items() if end > begin.isoformat()}
