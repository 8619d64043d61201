#!/usr/bin/python
from __future__ import annotations

import json
import socket
from pathlib import Path
from typing import Any

from ..module_utils.host import Run, execute
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.archive import ensure_from_release
from ..module_utils.packages.manager import ensure_packages, installed_versions
from ..module_utils.packages.own_packages import recording
from ..module_utils.programs import attempt_script
from ..module_utils.records import replace_file
from ..module_utils.run_lock import require_own_host
from ..module_utils.slurm.trial import try_settings
from ..module_utils.state.claims import claim, claims_of, own_units
from ..module_utils.state.cleanup import release_alone
from ..module_utils.state.files import coming_files, ensure_files
from ..module_utils.state.folders import ensure_directory, note_folders
from ..module_utils.state.own_services import forget_services, note_services, stop_services
from ..module_utils.state.selinux import ensure_selinux, relabel
from ..module_utils.state.services import ensure_service
from ..module_utils.state.state_file import StateFile
from ..module_utils.storage.mounts import ensure_mounts, note_mounts
from ..module_utils.users.accounts import ensure_accounts
from ..module_utils.users.site_users import ensure_site_users

DOCUMENTATION = """
module: state
short_description: Applies a role's declared state in one call
description:
  - Makes the host name, accounts, packages, folders, files, SELinux, mounts and services as declared.
  - Records them in the state file, and removes the files and services that the role no longer declares.
  - Supports check mode and diffs. The declaration is described in C(docs/declaration.md).
options:
  state: {description: The role's C(<role>_state)., type: json, required: true}
"""

EXAMPLES = """
- name: Munge runs with the cluster's key
  motley.hpc.state:
    state: "{{ munge_state }}"
"""

# no_log: the state holds secrets, and Ansible writes a module's arguments to the host's journal.
ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["state"])


def ensure_hostname(run: Run, name: str) -> None:
    """A domain after the name is the site's business."""
    file = Path("/etc/hostname")
    names = (socket.gethostname(), file.read_text().strip() if file.exists() else "")
    if any(each.split(".")[0] != name for each in names) and run.change(f"set the host name to {name}"):
        replace_file(file, f"{name}\n".encode(), lambda draft: draft.chmod(0o644))
        relabel([str(file)])
        socket.sethostname(name)


def ensure_roles_accounts(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> bool:
    """Whether there is something to record. A daemon's account stays for good, as its files do."""
    if wanted["role"] == "users":
        return ensure_site_users(run, state_file, wanted["users"], wanted["groups"])
    ensure_accounts(run, wanted["users"], wanted["groups"])
    return False


def ensure_installed(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> bool:
    """Whether any package was missing."""
    other, own = wanted["from_another_release"], wanted["packages"]
    hold_daemons = not wanted["start_on_install"]
    with recording(run, state_file, [*own, *other["packages"]], hold_daemons):
        installed = ensure_from_release(run, other["suite"], other["packages"], own)
        return ensure_packages(run, own, hold_daemons) or installed


def awaiting_roll(state_file: StateFile, wanted: dict[str, Any]) -> list[str]:
    """Not on a host whose first install of the role has failed, or that has lost a package."""
    if not wanted["install_when_drained"] or wanted["role"] not in state_file.files.values():
        return []
    had = {*installed_versions(), *state_file.roles.get(wanted["role"], {}).get("packages", ())}
    return [name for name in wanted["install_when_drained"] if name not in had]


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    wanted = json.loads(params["state"])
    if not run.check_mode:
        require_own_host(wanted["run"])
    role, claims, state_file = wanted["role"], claims_of(wanted), StateFile(read_only=run.check_mode)
    if awaited := awaiting_roll(state_file, wanted):
        run.pending.append(
            f"installing {' '.join(awaited)} waits for `motley roll`, which tries one node first"
        )
        return {"awaits_roll": True}
    note_mounts(run, state_file, wanted["mounts"])
    note_folders(state_file, wanted["directories"])
    dropped = claim(state_file, role, claims)
    note_services(state_file, [*claims["services"], *own_units(claims["files"]), *dropped])
    state_file.save()
    if wanted["hostname"]:
        ensure_hostname(run, wanted["hostname"])
    # Before packages, which would otherwise choose ids of their own.
    has_unrecorded = ensure_roles_accounts(run, state_file, wanted)
    installed = ensure_installed(run, state_file, wanted)
    stop_services(run, state_file, (name for name in dropped if name not in wanted["skip_exec_stop"]))
    for directory in wanted["directories"]:
        ensure_directory(run, state_file, directory)
    # In check mode, a package that is still missing may hold the very plugin.
    if wanted["validate_slurm"] and not (installed and run.check_mode):
        try_settings(wanted["validate_slurm"], coming_files(state_file, wanted["files"]))
    changed = ensure_files(run, state_file, role, wanted["files"], wanted["conflicts_with"])
    ensure_selinux(run, state_file, role, wanted["selinux"])
    if run.changes and not run.check_mode:
        relabel([*changed, *(directory["path"] for directory in wanted["directories"])])
    if not run.check_mode and (installed or any(path.startswith("/etc/systemd/") for path in changed)):
        execute("systemctl", "daemon-reload")
    # systemd has forgotten their unit files, and so runs no ExecStop.
    stop_services(run, state_file, (name for name in dropped if name in wanted["skip_exec_stop"]))
    forget_services(run, state_file, dropped)
    ensure_mounts(run, state_file, wanted["mounts"])
    for service in wanted["services"]:
        ensure_service(run, state_file, service)
        if service["pending_changes"]:
            run.pending += attempt_script(*service["pending_changes"]).stdout.splitlines()
    if claims["origin"] == "alone":
        release_alone(run, state_file, role)
    return {
        "must_run": has_unrecorded or state_file.is_unsaved(),
        **({"claims": {role: claims}} if run.check_mode else {}),
    }


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
