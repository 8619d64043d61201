"""The functions that a role's meta/removal.yml can name.

An `undo` function reverses the work of the role's own module. An `in_use` one returns why it must stay.
"""

from __future__ import annotations

import socket
from dataclasses import dataclass, field

from ..host import Run, execute
from ..kernel import grub, grubby
from ..lustre.live import live_lnet, why_in_use
from ..nvidia.versions import hold_branch
from ..packages.dnf_settings import ensure_proxy
from ..slurm.commands import Slurm
from ..slurm.usage_pins import remove_pins
from ..systems import uses_rpm
from ..users.directory import leave_directory as leave_directory
from ..users.site_users import take_out_users as take_out_users
from ..users.ssh_trust import remove_trust as remove_trust
from .services import unit_status
from .state_file import StateFile


@dataclass(frozen=True)
class Host:
    state_file: StateFile
    slurm: Slurm
    # In check mode they are still mounted.
    unmounted: set[str] = field(default_factory=set)


def lnet_in_use(host: Host) -> str:
    return why_in_use([], live_lnet(with_settings=False), host.unmounted)


def controller_in_use(host: Host) -> str:
    if not host.slurm.is_running():
        return ""
    in_charge = next(line for line in host.slurm.run("scontrol", "ping").splitlines() if "is UP" in line)
    is_here = socket.gethostname().split(".")[0] in in_charge.split()
    has_jobs = is_here and host.slurm.run("squeue", "--all", "--noheader")
    return "its slurmctld is in charge of jobs; apply to the new controller too" if has_jobs else ""


def release_kernel(run: Run, state_file: StateFile) -> None:
    (grubby if uses_rpm() else grub).release_choice(run)


def release_driver_branch(run: Run, state_file: StateFile) -> None:
    hold_branch(run, "")


def remove_dnf_proxy(run: Run, state_file: StateFile) -> None:
    if uses_rpm():
        ensure_proxy(run, "")


def remove_usage_pins(run: Run, state_file: StateFile) -> None:
    remove_pins(run)


def keep_nginx_off(run: Run, state_file: StateFile) -> None:
    """Its package enabled it, and with its default site back it would take port 80 at the next boot."""
    status = unit_status("nginx")
    is_idle = status["UnitFileState"] == "enabled" and status["ActiveState"] == "inactive"
    if is_idle and "nginx" not in state_file.claimed("services") and run.change("disable nginx"):
        execute("systemctl", "disable", "nginx")
