#!/usr/bin/python
from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from ..module_utils.host import SYSTEM_PATH, HostError, Run, output_of
from ..module_utils.kernel.headers import ensure_headers
from ..module_utils.module import argument_spec, serve
from ..module_utils.nvidia.daemons import (
    SETUP,
    WAITS,
    enable_fabric_manager,
    ensure_peermem,
    start_fabric_manager,
)
from ..module_utils.nvidia.packages import (
    daemons_of,
    ensure_nvlink5,
    fabric_manager_of,
    is_behind,
    replace_packages,
    stale_packages,
)
from ..module_utils.nvidia.versions import hold_branch
from ..module_utils.packages.archive import install_with
from ..module_utils.packages.manager import installed_versions, manager
from ..module_utils.packages.own_packages import installs_for
from ..module_utils.programs import attempt_node
from ..module_utils.slurm.commands import OFFLINE_MARK, Slurm, has_running_steps
from ..module_utils.state.services import start_unit, unit_status
from ..module_utils.systems import uses_rpm

DOCUMENTATION = """
module: nvidia
short_description: Installs NVIDIA's driver, Fabric Manager and toolkit, and sets the GPUs up
description:
  - What would disturb a running job is not done, and is returned in C(pending).
  - A driver changes only on the canary or during a roll. Other nodes return C(awaits_roll).
  - C(is_broken) means that the driver does not work.
options:
  driver: {description: The driver's packages., type: list, elements: str, default: []}
  headers: {description: The kernel headers' package; %s is the release., type: str, default: ""}
  branch: {description: What the driver's version must start with., type: str, default: ""}
  driver_components: {description: Their archive components., type: list, elements: str, default: []}
  fabric_manager: {description: Its package before and from 580., type: list, elements: str, default: []}
  imex: {description: The same for IMEX if it is installed., type: list, elements: str, default: []}
  nvlink5: {description: What Fabric Manager needs for NVLink 5., type: list, elements: str, default: []}
  nvswitch: {description: Assumed if the host shows none; pci or nvlink5., type: str, default: ""}
  peermem: {description: Loads nvidia-peermem., type: bool, default: false}
  toolkit: {description: The toolkit's packages., type: list, elements: str, default: []}
  toolkit_components: {description: The same for the toolkit., type: list, elements: str, default: []}
  has_gpus: {description: False on a host that only compiles., type: bool, default: true}
  is_held: {description: Slurm keeps this node's old GPUs for now., type: bool, default: false}
  is_canary: {description: It tries a new driver before the other nodes., type: bool, default: true}
  is_rolling: {description: The run is part of C(motley roll)., type: bool, default: false}
  pin: {description: The file that pins apt to a branch., type: str, default: ""}
  node: {description: Its name in Slurm., type: str, default: ""}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# The health check ends a drain with this reason once the node has no fault.
UNFIT = "motley health: its new GPU driver does not work"


def keep_empty(run: Run, wanted: dict[str, Any]) -> bool:
    """Returns whether the node has no jobs. If so, it stays drained until the run ends."""
    slurm = Slurm.of(wanted)
    if unit_status("slurmd")["ActiveState"] != "active" or not slurm.responds():
        return not has_running_steps()
    slurm.drain_idle(run, {wanted["node"]}, "its GPU driver is being changed")
    return wanted["node"] not in slurm.busy_nodes() and not has_running_steps()


def has_driver(wanted: dict[str, Any], present: dict[str, str]) -> bool:
    """Whether a driver from any source is installed. A node without one has nothing to lose."""
    return bool(shutil.which("nvidia-smi", path=SYSTEM_PATH) or present.keys() & wanted["driver"])


def pins_another(wanted: dict[str, Any]) -> bool:
    pin, branch = Path(wanted["pin"]), wanted["branch"]
    return bool(wanted["driver"] and branch) and pin.is_file() and f" {branch}." not in pin.read_text()


def find_nvswitch(wanted: dict[str, Any]) -> str:
    """The NVSwitch type, read here as the host may be undiscovered. Empty if the site runs the manager."""
    return (attempt_node("nvswitch").stdout.strip() or wanted["nvswitch"]) if wanted["fabric_manager"] else ""


def ensure_packages(run: Run, wanted: dict[str, Any], present: dict[str, str]) -> bool:
    """Returns false if the packages have to wait for running jobs."""
    stale, branch = stale_packages(wanted, present), wanted["branch"]
    behind = [each.title for each in daemons_of(wanted, present) if stale or is_behind(each, wanted, present)]
    toolkit = [name for name in wanted["toolkit"] if name not in present]
    # A running job would lose the libraries that fit the loaded driver. The distribution's toolkit has some.
    if (stale or behind or (toolkit and wanted["toolkit_components"])) and not keep_empty(run, wanted):
        what = " ".join([*stale, *toolkit, *[f"({branch})"] * bool(branch)])
        run.pending.append(f"installing {' and '.join([*behind, *[what] * bool(stale or toolkit)])} {WAITS}")
        return False
    ensure_headers(run, wanted["headers"] if wanted["driver"] else "", present)
    ensure_nvlink5(run, wanted, present)
    if stale:
        run.change(f"install {' '.join(wanted['driver'])} {branch}".strip())
    run.changes += [f"install {title} at the driver's version" for title in behind]
    if (stale or behind) and not run.check_mode:
        replace_packages(run, wanted, present, bool(stale))
    hold_branch(run, branch if uses_rpm() and wanted["driver"] else "")
    if toolkit and run.change(f"install {' '.join(toolkit)}"):
        if wanted["toolkit_components"]:
            install_with(wanted["toolkit_components"], *toolkit)
        else:
            manager().install(*toolkit)
    return True


def require_working(run: Run, wanted: dict[str, Any]) -> None:
    """Checks the canary's new driver. On failure the node stays drained after the run."""
    try:
        if (found := attempt_node("gpu-differences")).returncode:
            raise HostError(output_of(found))
        if wanted["nvswitch"]:
            start_fabric_manager(run)
        return
    except HostError as error:
        problem = str(error)
    slurm = Slurm.of(wanted)
    reason = slurm.attempt("sinfo", "-hN", "-n", wanted["node"], "-o", "%E")
    if reason.stdout.startswith(OFFLINE_MARK):
        slurm.run("scontrol", "update", f"nodename={wanted['node']}", "state=drain", f"reason={UNFIT}")
    raise HostError(
        f"its new GPU driver does not work ({problem}), and the other nodes keep theirs; "
        "`motley roll` reboots it and goes on if that helps, or else put the old driver back in the site"
    )


def ensure_setup(run: Run, wanted: dict[str, Any]) -> bool:
    """Returns whether the driver works."""
    found = attempt_node("gpu-differences")
    if found.returncode:
        hint = (
            "reboot the node once it has no jobs"
            if wanted["driver"]
            else "install one, or set `nvidia.driver`"
        )
        # What check mode has left undone may be the cause.
        if not (run.check_mode and (run.changes or run.rewritten)):
            run.pending.append(f"the GPU driver does not work ({output_of(found)}); {hint}")
        return False
    differences = [*filter(None, found.stdout.splitlines())]
    if wanted["peermem"]:
        ensure_peermem(run)
    has_manager = wanted["nvswitch"] and fabric_manager_of(wanted).installed(installed_versions())
    # The set-up waits until the GPUs have joined the fabric.
    is_joining = has_manager and start_fabric_manager(run)
    if wanted["is_held"]:
        run.pending.append(f"the change to its GPUs {WAITS}, and a run that has the controller too")
    elif any(each.startswith("cut") for each in differences) and has_running_steps():
        run.pending.append(f"its MIG layout {WAITS}")
    elif differences or is_joining or unit_status(SETUP)["ActiveState"] != "active":
        run.changes += differences
        start_unit(run, SETUP, "restart")
    return True


@installs_for("nvidia")
def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    present, params = installed_versions(), params | {"nvswitch": find_nvswitch(params)}
    is_change = bool(stale_packages(params, present)) and has_driver(params, present)
    awaits_roll = (is_change or pins_another(params)) and not (params["is_canary"] or params["is_rolling"])
    if awaits_roll:
        what = " ".join(filter(None, (*params["driver"], params["branch"])))
        run.pending.append(f"installing {what} waits for `motley roll`, which proves it on one node first")
    is_installed = not awaits_roll and ensure_packages(run, params, present)
    if params["nvswitch"]:
        enable_fabric_manager(run)
    if is_installed and is_change and not (run.check_mode or params["is_rolling"]):
        require_working(run, params)
    is_broken = params["has_gpus"] and not ensure_setup(run, params)
    return {"awaits_roll": awaits_roll, "is_broken": is_broken}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
