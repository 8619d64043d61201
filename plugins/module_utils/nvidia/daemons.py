"""The daemons that use NVIDIA's driver, and so must stop before it can be unloaded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..host import Run, attempt, execute, output_of
from ..slurm.commands import has_running_steps
from ..state.services import start_unit, unit_status

SETUP, FABRIC_MANAGER = "motley-gpus.service", "nvidia-fabricmanager.service"
# Each unit may use those after it. Fabric Manager's unit also runs nvlsm.
UNITS = (
    "motley-collector.service",
    "nvidia-dcgm-exporter.service",
    "nvidia-dcgm.service",
    "nvidia-imex.service",
    FABRIC_MANAGER,
    "nvidia-persistenced.service",
)
MODULES = ("nvidia_peermem", "nvidia_uvm", "nvidia_drm", "nvidia_modeset", "nvidia", "nouveau")
PEERMEM = Path("/sys/module/nvidia_peermem")
WAITS = "waits for a node without jobs"


def is_active(unit: str) -> bool:
    return unit_status(unit)["ActiveState"] in ("active", "activating")


@contextmanager
def daemons_stopped(unloads: bool) -> Iterator[None]:
    """Afterwards it restarts the daemons that were running. The caller checks that the driver works."""
    running, had_peermem = [unit for unit in UNITS if is_active(unit)], PEERMEM.exists()
    for unit in (SETUP, *running):
        attempt("systemctl", "stop", unit)
    for name in MODULES if unloads else ():
        attempt("modprobe", "--remove", name)
    try:
        yield
    finally:
        attempt("systemctl", "daemon-reload")
        if had_peermem:
            attempt("modprobe", "nvidia-peermem")
        for unit in reversed(running):
            attempt("systemctl", "start", unit)


def enable_fabric_manager(run: Run) -> None:
    if unit_status(FABRIC_MANAGER)["UnitFileState"] == "disabled" and run.change(f"enable {FABRIC_MANAGER}"):
        execute("systemctl", "enable", FABRIC_MANAGER)


def start_fabric_manager(run: Run) -> bool:
    """Returns whether it started it. A start resets the switches, which a GPU job may not survive."""
    if is_active(FABRIC_MANAGER):
        return False
    if has_running_steps():
        run.pending.append(f"starting Fabric Manager {WAITS}")
        return False
    start_unit(run, FABRIC_MANAGER)
    return True


def ensure_peermem(run: Run) -> None:
    if PEERMEM.exists():
        return
    if run.check_mode or not (result := attempt("modprobe", "nvidia-peermem")).returncode:
        run.change("load nvidia-peermem")
    else:
        run.pending.append(
            f"nvidia-peermem does not load ({output_of(result)}); if the driver was compiled before the "
            "vendor's RDMA stack came, rebuild it with dkms, or else set `nvidia.peermem: false`"
        )
