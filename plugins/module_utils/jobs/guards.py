"""Finds changes that would lose a live cluster's jobs. Each function yields problems with hints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ..slurm.commands import Slurm
from ..state.services import file_digest
from ..state.state_file import StateFile

MUNGE_KEY = "/etc/munge/munge.key"
# The settings that cannot change while Slurm runs, with Slurm's defaults.
IMMUTABLE_SETTINGS = {
    "ClusterName": "",
    "StateSaveLocation": "/var/spool",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmctldPort": "6817",
    "SlurmdPort": "6818",
}


def changed_immutable_settings(slurm: Slurm, settings: dict[str, str], is_running: bool) -> Iterator[str]:
    conf = Path(slurm.conf_dir, "slurm.conf")
    if not conf.exists():
        return
    lines = dict(
        re.findall(r"^\s*(\w+)\s*=\s*\"?([^\s\"#]+)", conf.read_text(errors="replace"), re.MULTILINE)
    )
    old, new = ({key.lower(): value for key, value in each.items()} for each in (lines, settings))
    old_state, new_state = (Path(each.get("statesavelocation", "")) for each in (old, new))
    for key, default in IMMUTABLE_SETTINGS.items():
        before, after = (each.get(key.lower(), default).rstrip("/") for each in (old, new))
        if before == after or (key == "ClusterName" and before.lower() == after):
            continue
        change = f"{key} would change from {before} to {after}"
        if key == "StateSaveLocation":
            if is_running or ((old_state / "job_state").exists() and not (new_state / "job_state").exists()):
                yield f"{change}, losing every job; stop slurmctld, copy that folder there, and apply again"
        elif key == "ClusterName":
            if is_running or (new_state / "clustername").exists():
                yield f"{change}; stop slurmctld, remove {new_state}/clustername, and apply again"
        elif is_running:
            yield f"{change}, cutting off running jobs; let them end, stop slurmctld, and apply again"


def key_problems(slurm: Slurm, state_file: StateFile, digest: str) -> Iterator[str]:
    hint = "store the cluster's key with `motley secret.set --name munge_key`"
    # The state file knows what munged runs with, even where the file has been damaged since.
    read = state_file.services.get("munge", {}).get("read", {})
    in_use = {read.get(MUNGE_KEY), file_digest(MUNGE_KEY)}
    if not digest:
        yield f"Slurm is running, and a new munge key would end its jobs; bring back secrets/, or {hint}"
    # Suspended jobs outlive a new key, as they do in `rotate`.
    elif digest not in in_use and slurm.responds() and slurm.listing("squeue", "--states=R,CF,ST"):
        yield f"jobs are running with another munge key than the site's; wait for them, or {hint}"
