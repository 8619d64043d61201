"""NVSwitch joins the GPUs of an HGX or DGX machine. CUDA starts only once Fabric Manager has set it up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from .nvsmi import Device

PCI, PROCESSES = Path("/sys/bus/pci/devices"), Path("/proc")
NVIDIA, MELLANOX, OTHER_BRIDGE = "0x10de", "0x15b3", "0x0680"
# nForce chipsets have such bridges too, with lower numbers.
FIRST_SWITCH = 0x1AC0
# The kernel keeps 15 letters of a program's name.
MANAGER = "nv-fabricmanager"[:15]


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""


def is_switch(vendor: str, kind: str, device: str) -> bool:
    """Whether a PCI device with these sysfs attributes is an NVSwitch."""
    return (vendor, kind[:6]) == (NVIDIA, OTHER_BRIDGE) and int(device, 16) >= FIRST_SWITCH


def _is_on_the_bus() -> bool:
    ours = (each for each in PCI.glob("*") if _text(each / "vendor") == NVIDIA)
    return any(is_switch(NVIDIA, _text(each / "class"), _text(each / "device")) for each in ours)


def fitted() -> str:
    """pci, nvlink5 or nothing. NVLink 5 is behind a ConnectX card, whose data only root may read."""
    if _is_on_the_bus():
        return "pci"
    cards = (each for each in PCI.glob("*") if _text(each / "vendor") == MELLANOX)
    return "nvlink5" if any("SW_MNG" in _text(each / "vpd") for each in cards) else ""


def is_managed() -> bool:
    return any(_text(file) == MANAGER for file in PROCESSES.glob("[0-9]*/comm"))


def faults(devices: Iterable[Device]) -> Iterator[str]:
    """From Hopper on, a GPU reports whether it is in the fabric, which a hypervisor or a rack may manage."""
    reporting = [device for device in devices if device.fabric]
    if not reporting and _is_on_the_bus() and not is_managed():
        yield "it has NVSwitch, and Fabric Manager does not run"
    out = [device for device in reporting if not device.is_in_fabric]
    is_running = bool(out) and is_managed()
    # Without persistence a GPU joins anew for each query.
    states = {each.fabric for each in out if each.is_persistent or not (is_running and each.is_joining)}
    if states:
        cause = "" if is_running else ", and Fabric Manager does not run"
        yield f"the NVSwitch fabric is not up ({', '.join(sorted(states))}){cause}"
