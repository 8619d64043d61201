#!/usr/bin/python
from __future__ import annotations

import json
import platform
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..module_utils.firewalld import firewalld_problems
from ..module_utils.host import HostError, Run, attempt
from ..module_utils.jobs.folders import stranded_jobs
from ..module_utils.jobs.guards import changed_immutable_settings, key_problems
from ..module_utils.jobs.obstacles import site_transition
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.apt import offered_versions
from ..module_utils.packages.manager import installed_versions
from ..module_utils.slurm.commands import Slurm
from ..module_utils.slurm.releases import recorded, recorded_archive, stops_between
from ..module_utils.slurm.saved_state import foreign_folder, lost_state, unseen_jobs
from ..module_utils.slurm.sql_server import server_problems
from ..module_utils.state.services import unit_status
from ..module_utils.state.state_file import StateFile
from ..module_utils.storage.mounts import leaving_mounts, live_mounts, mount_problems
from ..module_utils.systems import this_system, uses_rpm
from ..module_utils.users.accounts import id_clashes
from ..module_utils.users.leaving import user_problems

DOCUMENTATION = """
module: preflight
short_description: Reports how a host differs from the site's description of it
description:
  - Changes nothing. Returns C(problems), a list of sentences that is empty for a fit host.
  - Where Slurm can be upgraded, C(upgrade) is the problem that says so.
options:
  os: {description: The OS and its major version., type: str, required: true}
  arch: {description: The architecture; empty for any., type: str, default: ""}
  hostname: {description: The name that the host must already have; empty for any., type: str, default: ""}
  node: {description: Its name in Slurm if it is a compute node., type: str, default: ""}
  users: {description: Users with C(name) and C(uid)., type: list, elements: dict, default: []}
  groups: {description: Groups with C(name) and C(gid)., type: list, elements: dict, default: []}
  mounts: {description: Folders that are to be mounted., type: list, elements: dict, default: []}
  slurm: {description: Slurm's C(version) and C(prefix) and C(conf_dir) and C(install)., type: dict}
  slurm_flaw: {description: The C(effect) and C(last_known) version of an unsafe Slurm., type: dict}
  lacks_gpu_files: {description: No line of gres.conf has its GPUs., type: bool, default: false}
  key_digest: {description: The SHA-256 of the site's munge key; empty if it has none yet., type: str}
  kept: {description: For a controller the table C(kept)., type: json, default: "{}"}
  may_wait: {description: Jobs that end by themselves are no problem., type: bool, default: false}
  has_directory: {description: Users also come from sssd., type: bool, default: false}
  allowed: {description: The values given to C(--allow)., type: list, elements: str, default: []}
  traffic: {description: What its firewall must let through., type: dict, default: {}}
  sql_server: {description: The settings of slurmdbd.conf for a server of the site's own., type: dict}
  sql_password: {description: The password of its C(StorageUser)., type: str}
"""

ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["key_digest", "sql_password"])


def system_problems(wanted: dict[str, Any]) -> Iterator[str]:
    if (system := this_system()) != wanted["os"]:
        yield f"it runs {system}, and the site says {wanted['os']}; correct `os`, or install a supported OS"
    if wanted["arch"] and platform.machine() != wanted["arch"]:
        yield f"it is {platform.machine()}, and the site says {wanted['arch']}; correct `arch` for this host"
    if wanted["hostname"] and socket.gethostname().split(".")[0] != wanted["hostname"]:
        yield f"it calls itself {socket.gethostname()}, and slurmctld needs {wanted['hostname']}; rename it"
    if not Path("/run/systemd/system").is_dir():
        yield "it does not run systemd"
    for clash in id_clashes(wanted["users"], wanted["groups"]):
        yield f"{clash}; make the two agree"


def installed_release(slurm: Slurm) -> str:
    return slurm.version() if Path(slurm.program("scontrol")).exists() else ""


def jump_problems(stated: dict[str, Any], old: str) -> Iterator[str]:
    new, state = stated["version"], stated["state_dir"]
    if Path(state, "job_state").exists() and (stops := stops_between(old or new, new)):
        yield (
            f"Slurm {new} cannot take over the jobs of {old}; `roll` to {', then '.join(stops)} first, or "
            f"let the queue empty, stop slurmctld, move the files in {state} away, "
            "and `apply --allow blank-state`"
        )


def maker_problems(origin: str) -> Iterator[str]:
    """apt swaps one vendor's Slurm packages for another's. Under dnf their files conflict."""
    other = "slurm" if origin == "openhpc" else "slurm-ohpc"
    if installed_versions().get(other):
        yield "its Slurm is another maker's; drain it, remove those packages, and apply again"


def flaw_problems(flaw: dict[str, str]) -> Iterator[str]:
    """Ubuntu may yet publish a fix, and only the host knows what it is offered."""
    newer = (
        ("dpkg", "--compare-versions", each, "gt", flaw["last_known"]) for each in offered_versions("slurmd")
    )
    if all(attempt(*comparison).returncode for comparison in newer):
        hint = "give `scheduler.version` with its `source`, or with its packages in `repositories.extra`"
        yield f"the Slurm that it would install {flaw['effect']}; {hint}"


def slurm_problems(
    state_file: StateFile, slurm: Slurm, installed: str, wanted: dict[str, Any]
) -> Iterator[str]:
    stated = wanted["slurm"]
    if wanted["lacks_gpu_files"]:
        hint = "state them in `gpus` in place of Gres, or add the lines of its own gres.conf to `gres`"
        yield f"the site's gres.conf has no line for its GPUs, and Slurm would drain it; {hint}"
    if not installed:
        yield from flaw_problems(wanted["slurm_flaw"]) if wanted["slurm_flaw"] else ()
        if not stated["install"]:
            yield f"it has no {slurm.program('scontrol')}; install Slurm there, or correct `scheduler.prefix`"
        return
    running = [name for name in ("slurmctld", "slurmd") if unit_status(name)["ActiveState"] == "active"]
    if installed > stated["version"] or (installed < stated["version"] and not stated["install"]):
        yield f"it has Slurm {installed}, and the site says {stated['version']}; correct `scheduler`"
    elif running and recorded() > stated["version"]:
        hint = "stop it first, and on a controller restore the state from its backup"
        yield f"Slurm {recorded()} is running, and cannot go back to {stated['version']}; {hint}"
    if stated["install"] and uses_rpm():
        yield from maker_problems(stated.get("origin", "distribution"))
    if running and wanted["key_digest"] is not None:
        yield from key_problems(slurm, state_file, wanted["key_digest"])
    if wanted["node"] and (leaving := leaving_mounts(state_file, wanted["mounts"])):
        yield from stranded_jobs(slurm, wanted["node"], leaving, live_mounts().keys() - leaving)
    if wanted["kept"]:
        yield from job_problems(state_file, slurm, wanted, "slurmctld" in running)


def job_problems(
    state_file: StateFile, slurm: Slurm, wanted: dict[str, Any], is_started: bool
) -> Iterator[str]:
    kept = wanted["kept"]
    folder, mounted = kept["settings"]["StateSaveLocation"], live_mounts()
    yield from (moved := list(changed_immutable_settings(slurm, kept["settings"], is_started)))
    # If the state's share is not mounted yet, slurm_guard checks it later.
    is_away = any(
        Path(folder).is_relative_to(each["path"]) and each["path"] not in mounted for each in wanted["mounts"]
    )
    if not (moved or is_away or "blank-state" in wanted["allowed"]):
        yield from lost_state(slurm, state_file, folder)
    if slurm.is_running():
        yield from site_transition(slurm, kept, is_read_only=True).problems(wanted["may_wait"])
    else:
        yield from unseen_jobs(slurm, state_file, kept)


def needed_upgrade(stated: dict[str, Any], old: str) -> str:
    if old < stated["version"]:
        return f"Slurm {old} is to become {stated['version']}, which `motley roll` does"
    is_rebuilt = stated["install"] and stated.get("sha256", "") != recorded_archive()
    return f"Slurm {old} is to get other packages, which `motley roll` does" if is_rebuilt else ""


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    try:
        state_file = StateFile(read_only=True)
    except HostError as error:
        return {"problems": [str(error)], "upgrade": ""}
    params = params | {"kept": json.loads(params["kept"])}
    problems = [*system_problems(params), *mount_problems(state_file, params["mounts"])]
    # A file server that stops serving loses its users, and locks nobody out of the cluster.
    may_lose_all = "no-users" in params["allowed"] or not params["slurm"]
    problems += user_problems(state_file, params["users"], params["has_directory"], may_lose_all)
    problems += foreign_folder(params["kept"]["settings"]["StateSaveLocation"]) if params["kept"] else []
    upgrade = ""
    if stated := params["slurm"]:
        slurm = Slurm.of(stated)
        try:
            installed = installed_release(slurm)
            old = min(filter(None, (installed, recorded())), default="")
            # Checked even if the OS differs, as upgrading the OS would cause the jump.
            problems += jump_problems(stated, old) if params["kept"] else []
            problems += [] if problems else slurm_problems(state_file, slurm, installed, params)
            upgrade = needed_upgrade(stated, old) if installed and not problems else ""
            problems += [upgrade] * bool(upgrade)
        except HostError as error:
            problems.append(f"Slurm could not be queried: {error}")
    problems += firewalld_problems(params["traffic"])
    problems += server_problems(params["sql_server"], params["sql_password"]) if params["sql_server"] else []
    return {"problems": problems, "upgrade": upgrade}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
