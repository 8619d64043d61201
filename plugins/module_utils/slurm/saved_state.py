"""Checks that slurmctld's next start would keep its saved jobs. Each function yields problems."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..host import attempt
from ..jobs.obstacles import Transition
from ..jobs.offer import wanted_offer
from ..state.state_file import StateFile
from ..users.accounts import find
from .commands import Slurm
from .members import known_members

BLANK_STATE_HINT = (
    "bring it back with `motley restore`, "
    "or start with no jobs and job ids from 1: `apply --allow blank-state`"
)
MOST_NAMED = 10
STATE_FILES = ("clustername", "job_state", "job_state.old")
VOLUME_ENTRIES = {"lost+found", ".snapshot", ".snapshots", ".zfs"}


def saved_files(folder: str) -> list[str]:
    # A shared folder may be closed to root.
    as_slurm = ("runuser", "--user", "slurm", "--") if find(pwd.getpwnam, "slurm") else ()
    return (attempt("ls", "--", folder).stdout or attempt(*as_slurm, "ls", "--", folder).stdout).split()


def lost_state(slurm: Slurm, state_file: StateFile, folder: str) -> Iterator[str]:
    files = saved_files(folder)
    if slurm.is_running():
        # slurmctld rewrites the queue but not the job scripts, and ends each job whose script is missing.
        if not any(name.startswith("hash.") for name in files) and _has_batch_jobs(slurm):
            yield f"{folder} has lost the scripts of the jobs; stop slurmctld and {BLANK_STATE_HINT}"
    elif "slurmctld" in state_file.services and not {"job_state", "job_state.old"} & {*files}:
        yield f"{folder} has lost Slurm's state, and slurmctld would end every job; {BLANK_STATE_HINT}"


def foreign_folder(folder: str) -> Iterator[str]:
    """Refuses a state folder that has other files in it, as only slurm will be able to enter it."""
    owner = find(pwd.getpwnam, "slurm")
    if not os.access(folder, os.R_OK) or (owner and os.stat(folder).st_uid == owner.pw_uid):
        return
    names = {each.name for each in Path(folder).glob("*")} - VOLUME_ENTRIES
    if names and names.isdisjoint(STATE_FILES):
        yield (
            f"only slurm could enter {folder}, which holds {min(names)}; "
            f"give `scheduler.state_dir` a folder of its own, like {folder}/slurmctld"
        )


def _has_batch_jobs(slurm: Slurm) -> bool:
    return "1" in slurm.listing("squeue", "--states=PD,R,S", "--Format=BatchFlag").split()


def unseen_jobs(slurm: Slurm, state_file: StateFile, kept: dict[str, Any]) -> Iterator[str]:
    """Jobs keep running while slurmctld is down, so any change that could harm one is refused."""
    if "job_state" not in saved_files(kept["settings"]["StateSaveLocation"]):
        return
    before, after = wanted_offer(_last_kept(slurm, state_file)), wanted_offer(kept)
    moved = {
        name
        for name, each in known_members().items()
        if each["node_address"] not in ("", kept["nodes"].get(name))
    }
    changed = moved | {
        name
        for name, old in before.nodes.items()
        if name not in after.nodes or replace(after.nodes[name], address="") != old
    }
    changed |= {
        name
        for name, old in before.partitions.items()
        if not (new := after.partitions.get(name)) or replace(new, nodes=new.nodes & old.nodes) != old
    }
    changed |= {name for name, count in before.licences.items() if after.licences.get(name, 0) < count}
    changed |= {*Transition(slurm, before, after).changed_plugins} if before.nodes else set()
    if names := sorted(changed):
        shown = ", ".join(names[:MOST_NAMED]) + (" and more" if names[MOST_NAMED:] else "")
        yield f"slurmctld is down, so nobody can tell whether {shown} has jobs; start it"


def _last_kept(slurm: Slurm, state_file: StateFile) -> dict[str, Any]:
    """The slurm.conf that slurmctld last ran with, in the shape of the table `kept`."""
    path = f"{slurm.conf_dir}/slurm.conf"
    conf = next(filter(Path.exists, (state_file.last_working(path), Path(path))), None)
    found: dict[str, Any] = {"settings": {}, "nodes": {}, "node_types": [], "partitions": {}}
    node_sets = {}
    for line in conf.read_text(errors="replace").splitlines() if conf else ():
        settings = dict(re.findall(r"(\w+)=(\S+)", line.partition("#")[0]))
        if "DEFAULT" in (settings.get("NodeName"), settings.get("PartitionName")):
            continue
        if "NodeName" in settings:
            found["node_types"].append(
                {"names": (names := slurm.expand(settings["NodeName"])), "settings": settings}
            )
            found["nodes"] |= dict.fromkeys(names, "")
        elif "PartitionName" in settings:
            found["partitions"][settings["PartitionName"]] = {"settings": settings}
        elif "NodeSet" in settings:
            node_sets[settings["NodeSet"]] = settings
        else:
            found["settings"] |= settings
    members = {"ALL": {*found["nodes"]}} | {
        name: slurm.expand(each.get("Nodes", "")) | _having(each.get("Feature"), found["node_types"])
        for name, each in node_sets.items()
    }
    for each in found["partitions"].values():
        names = slurm.expand(each["settings"].get("Nodes", "").strip('"'))
        each["nodes"] = {node for name in names for node in members.get(name, [name])}
    return found


def _having(feature: str | None, node_types: list[dict[str, Any]]) -> set[str]:
    having = (each for each in node_types if feature in each["settings"].get("Features", "").split(","))
    return {name for each in having for name in each["names"]}
