"""The names of NVIDIA's packages, from the role's table for the host's system."""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError

# From these branches on, NVIDIA's package names no longer hold the branch.
PLAIN_MANAGER_BRANCH = 580
PLAIN_DRIVER_BRANCH = 590


def _number(branch: str | int) -> int:
    return int(branch) if str(branch).isdecimal() else 0


def driver_packages(system: Mapping[str, Any], driver: str, branch: str | int, is_open: bool) -> list[str]:
    if driver == "none":
        return []
    if driver not in system["driver"]:
        raise AnsibleError(
            f"nvidia_driver cannot be {driver} on this OS; use {' or '.join(system['driver'])}"
        )
    is_plain = _number(branch) >= PLAIN_DRIVER_BRANCH
    programs = {**system["driver"], **(system["plain_driver"] if is_plain else {})}[driver]
    names = (system["open_kernel" if is_open else "closed_kernel"][driver], *programs)
    return [name.format(branch=branch, suffix="" if is_plain else f"-{branch}") for name in names]


def nvswitch_packages(managers: list[str], branch: str | int, nvswitch: str, nvlink5: list[str]) -> list[str]:
    """`managers` has Fabric Manager's name with the branch, and its later one without."""
    if not (nvswitch and managers):
        return []
    manager = managers[0 if 0 < _number(branch) < PLAIN_MANAGER_BRANCH else 1]
    return [manager.format(branch=branch), *(nvlink5 if nvswitch == "nvlink5" else [])]


def toolkit_packages(system: Mapping[str, Any], cuda: str | float) -> list[str]:
    special = {"none": [], "distribution": [system["distributions_toolkit"]]}
    return special.get(str(cuda), [f"cuda-toolkit-{cuda}".replace(".", "-")])


def dkms_packages(system: Mapping[str, Any], headers: str) -> list[str]:
    """What building the driver's modules needs, with `{kernel}` for the kernel's release."""
    return [headers.replace("%s", "{kernel}"), *system["dkms_needs"]] if headers else []


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        filters = (driver_packages, nvswitch_packages, toolkit_packages, dkms_packages)
        return {each.__name__: each for each in filters}
