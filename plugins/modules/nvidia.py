#!/usr/bin/python
from __future__ import annotations

import platform
import re
import shutil
from pathlib import Path
from typing import Any

from ..module_utils.archive import install_with
from ..module_utils.host import SYSTEM_PATH, HostError, Run, attempt, output_of
from ..module_utils.module import serve
from ..module_utils.own_packages import installs_for
from ..module_utils.packages import installed_versions, manager, newest_of
from ..module_utils.programs import attempt_node
from ..module_utils.services import start_unit, unit_status
from ..module_utils.slurm import OFFLINE_MARK, Slurm, has_running_steps
from ..module_utils.systems import uses_rpm

DOCUMENTATION = """
module: nvidia
short_description: Installs NVIDIA's driver and toolkit, and sets the GPUs up
description:
  - What would disturb a running job is not done, and is returned in C(pending).
  - So is the change of a driver on a node that is neither the canary nor being rolled, with C(awaits_roll).
  - C(is_broken) tells that the driver does not work.
options:
  driver: {description: The driver's packages., type: list, elements: str, default: []}
  headers: {description: The kernel headers' package; %s is the release., type: str, default: ""}
  branch: {description: What the driver's version must start with., type: str, default: ""}
  driver_components: {description: Their archive components., type: list, elements: str, default: []}
  toolkit: {description: The toolkit's packages., type: list, elements: str, default: []}
  toolkit_components: {description: The same for the toolkit., type: list, elements: str, default: []}
  has_gpus: {description: False on a host that only compiles., type: bool, default: true}
  is_held: {description: Slurm keeps this node's old GPUs for now., type: bool, default: false}
  is_canary: {description: It tries a new driver before the other nodes., type: bool, default: true}
  is_rolling: {description: The run is part of C(motley roll)., type: bool, default: false}
  pin: {description: The file that holds apt to a branch., type: str, default: ""}
  node: {description: Its name in Slurm., type: str, default: ""}
  prefix: {description: Holds Slurm's bin folder., type: str, default: /usr}
  conf_dir: {description: Holds slurm.conf., type: str, default: /etc/slurm}
"""

EXAMPLES = """
- name: The driver is installed
  motley.hpc.nvidia:
    driver: [nvidia-driver-cuda, nvidia-kernel-open-dkms]
    branch: "580"
"""

NAMES = {"type": "list", "elements": "str", "default": []}
ARGUMENTS = {
    **dict.fromkeys(("driver", "driver_components", "toolkit", "toolkit_components"), NAMES),
    "headers": {"type": "str", "default": ""},
    "branch": {"type": "str", "default": ""},
    "has_gpus": {"type": "bool", "default": True},
    "is_held": {"type": "bool", "default": False},
    "is_canary": {"type": "bool", "default": True},
    "is_rolling": {"type": "bool", "default": False},
    "pin": {"type": "str", "default": ""},
    "node": {"type": "str", "default": ""},
    "prefix": {"type": "str", "default": "/usr"},
    "conf_dir": {"type": "str", "default": "/etc/slurm"},
}

UNIT = "motley-gpus.service"
MODULES = ("nvidia_uvm", "nvidia_drm", "nvidia_modeset", "nvidia", "nouveau")
WAITS = "waits for a node without jobs"
# The health check ends a drain with this reason once the node has no fault.
UNFIT = "motley health: its new GPU driver does not work"


def keep_empty(run: Run, wanted: dict[str, Any]) -> bool:
    """Whether it has no jobs. If so, none starts until the run ends."""
    slurm = Slurm(wanted["prefix"], wanted["conf_dir"])
    if unit_status("slurmd")["ActiveState"] != "active" or not slurm.answers():
        return not has_running_steps()
    slurm.drain_idle(run, {wanted["node"]}, "its GPU driver is being changed")
    return wanted["node"] not in slurm.busy_nodes() and not has_running_steps()


def missing_headers(pattern: str, present: dict[str, str]) -> list[str]:
    """Also those that follow the kernel's upgrades, or the next kernel would boot without a driver."""
    flavours = [found[1] for name in present if (found := re.fullmatch(r"linux-image-([a-z].*)", name))]
    releases = [platform.release(), *(each for each in flavours if present[f"linux-image-{each}"])]
    names = (pattern.replace("%s", release) for release in releases)
    return [name for name in names if name and name not in present]


def install_driver(wanted: dict[str, Any]) -> None:
    if wanted["driver_components"]:
        install_with(wanted["driver_components"], "--allow-downgrades", *wanted["driver"])
    elif wanted["branch"] and uses_rpm():
        # For apt, the role pins the branch.
        manager().install(*(newest_of(name, wanted["branch"]) for name in wanted["driver"]))
    else:
        manager().install(*wanted["driver"], replaces=True)


def stale_packages(wanted: dict[str, Any], present: dict[str, str]) -> list[str]:
    branch = wanted["branch"]
    return [
        name
        for name in wanted["driver"]
        if name not in present or (branch and present[name] and not present[name].startswith(f"{branch}."))
    ]


def has_driver(wanted: dict[str, Any], present: dict[str, str]) -> bool:
    """From any source. A node without one has nothing to lose."""
    return bool(shutil.which("nvidia-smi", path=SYSTEM_PATH) or present.keys() & wanted["driver"])


def pins_another(wanted: dict[str, Any]) -> bool:
    pin, branch = Path(wanted["pin"]), wanted["branch"]
    return bool(wanted["driver"] and branch) and pin.is_file() and f" {branch}." not in pin.read_text()


def ensure_packages(run: Run, wanted: dict[str, Any], present: dict[str, str]) -> bool:
    """False if they have to wait."""
    stale, branch = stale_packages(wanted, present), wanted["branch"]
    toolkit = [name for name in wanted["toolkit"] if name not in present]
    # A running job would lose the libraries that fit the loaded driver. The distribution's toolkit has some.
    if (stale or (toolkit and wanted["toolkit_components"])) and not keep_empty(run, wanted):
        run.pending.append(f"installing {' '.join(stale + toolkit)} {branch and f'({branch}) '}{WAITS}")
        return False
    headers = missing_headers(wanted["headers"], present) if wanted["driver"] else []
    if headers and run.change(f"install {' '.join(headers)}"):
        manager().install(*headers)
    if stale and run.change(f"install {' '.join(wanted['driver'])} {branch}".strip()):
        install_driver(wanted)
        if branch and not (found := installed_versions()[stale[0]]).startswith(f"{branch}."):
            raise HostError(f"the host's sources have {stale[0]} {found}, and none of the branch {branch}")
        attempt("systemctl", "stop", UNIT, "nvidia-persistenced.service")
        for name in MODULES:
            attempt("modprobe", "--remove", name)
    if toolkit and run.change(f"install {' '.join(toolkit)}"):
        if wanted["toolkit_components"]:
            install_with(wanted["toolkit_components"], *toolkit)
        else:
            manager().install(*toolkit)
    return True


def require_working(wanted: dict[str, Any]) -> None:
    """Of the canary, after its driver was replaced. Failing keeps the end of the run from resuming it."""
    if not (found := attempt_node("gpu-differences")).returncode:
        return
    slurm = Slurm(wanted["prefix"], wanted["conf_dir"])
    reason = attempt(slurm.program("sinfo"), "-hN", "-n", wanted["node"], "-o", "%E", SLURM_CONF=slurm.conf)
    if reason.stdout.startswith(OFFLINE_MARK):
        slurm.ask("scontrol", "update", f"nodename={wanted['node']}", "state=drain", f"reason={UNFIT}")
    raise HostError(
        f"its new GPU driver does not work ({output_of(found)}), and the other nodes keep theirs; "
        "`motley roll` reboots it and goes on if that helps, or else put the old driver back in the site"
    )


def ensure_setup(run: Run, wanted: dict[str, Any]) -> bool:
    """Whether the driver works."""
    found = attempt_node("gpu-differences")
    if found.returncode:
        cure = (
            "reboot the node once it has no jobs"
            if wanted["driver"]
            else "install one, or set `nvidia.driver`"
        )
        # What check mode has left undone may be the cause.
        if not (run.check_mode and (run.changes or run.rewritten)):
            run.pending.append(f"the GPU driver does not work ({output_of(found)}); {cure}")
        return False
    differences = [*filter(None, found.stdout.splitlines())]
    if wanted["is_held"]:
        run.pending.append(f"the change to its GPUs {WAITS}, and a run that has the controller too")
    elif any(each.startswith("cut") for each in differences) and has_running_steps():
        run.pending.append(f"its MIG layout {WAITS}")
    elif differences or unit_status(UNIT)["ActiveState"] != "active":
        run.changes += differences
        start_unit(run, UNIT, "restart")
    return True


@installs_for("nvidia")
def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    present = installed_versions()
    is_change = bool(stale_packages(params, present)) and has_driver(params, present)
    awaits_roll = (is_change or pins_another(params)) and not (params["is_canary"] or params["is_rolling"])
    if awaits_roll:
        what = " ".join(filter(None, (*params["driver"], params["branch"])))
        run.pending.append(f"installing {what} waits for `motley roll`, which proves it on one node first")
    elif ensure_packages(run, params, present) and is_change and not (run.check_mode or params["is_rolling"]):
        require_working(params)
    is_broken = params["has_gpus"] and not ensure_setup(run, params)
    return {"awaits_roll": awaits_roll, "is_broken": is_broken}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
