"""Device files, peermem, persistence and MIG layouts. None of them outlives a reboot."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import nvswitch
from .bounded import run
from .nvsmi import Device, NotUnderstood, read_devices, read_slices, read_suffixes

SECONDS = 120


class SetupError(Exception):
    pass


def slice_files(file: str, position: int) -> list[str]:
    """Names for Slurm that stay the same, whichever ids the driver gives the slice."""
    return [f"/dev/motley-mig/{Path(file).name}-{part}{position}" for part in ("gi", "ci")]


def _smi(*arguments: str) -> str:
    result = run("setup", "nvidia-smi", *arguments, seconds=SECONDS)
    if result.problem:
        raise SetupError(result.problem)
    return result.output


def _present(settings: dict[str, Any]) -> list[tuple[Device, list[str], list[str]]]:
    """Each of the site's GPUs that is present, with its current and its wanted MIG profiles."""
    wanted = {each["file"]: each["mig"] for each in settings["gpus"]}
    try:
        devices = read_devices(_smi("-q", "-x"))
    except NotUnderstood as why:
        raise SetupError(f"nvidia-smi: {why}") from None
    slices = read_slices(_smi("-L")) if any(device.has_mig for device in devices) else {}
    return [
        (device, _profiles(device, slices.get(device.uuid, [])), wanted[device.file])
        for device in devices
        if device.file in wanted
    ]


def _profiles(device: Device, listed: list[str]) -> list[str]:
    """A listed device has its compute instance's name, which may lack the profile's suffix."""
    suffixes = read_suffixes(_smi("mig", "-i", device.uuid, "-lgi")) if listed else {}
    return [
        name.partition("gb")[0] + "gb" + suffixes.get(gi, "")
        for name, (gi, _) in zip(listed, device.instances)
    ]


def _is_cut_as(device: Device, has: list[str], wanted: list[str]) -> bool:
    return device.has_mig == bool(wanted) and sorted(has) == sorted(wanted)


def differences(settings: dict[str, Any]) -> Iterator[str]:
    for device, has, wanted in _present(settings):
        if settings["persistence"] and not device.is_persistent:
            yield f"make {device.file} persistent"
        if not _is_cut_as(device, has, wanted):
            yield f"cut {device.file} into {', '.join(wanted) or 'no slices'}"
        elif any(link.resolve() != target for link, target in _links(settings, device, has, wanted)):
            yield f"link the slices of {device.file}"


def set_up(settings: dict[str, Any]) -> None:
    # nvidia-smi makes the GPUs' own files. A job could not make this one, which CUDA needs.
    run("setup", "nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0", seconds=SECONDS)
    if settings.get("peermem"):
        # Jobs run without it, so a failure is left to `apply` and `verify` to report.
        run("setup", "modprobe", "nvidia-peermem", seconds=SECONDS)
    for device, has, wanted in _present(settings):
        if settings["persistence"] and not device.is_persistent:
            _smi("-i", device.uuid, "-pm", "1")
        if not _is_cut_as(device, has, wanted):
            _cut(device, wanted)
    for device, has, wanted in _present(settings):
        if not _is_cut_as(device, has, wanted):
            raise SetupError(f"{device.file} did not take its MIG layout; reboot the node")
        for link, target in _links(settings, device, has, wanted):
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
    _await_fabric(settings)


def _await_fabric(settings: dict[str, Any]) -> None:
    """GPUs join the fabric soon after Fabric Manager starts. The health check reports one that never does."""
    deadline = time.monotonic() + SECONDS
    while nvswitch.is_managed() and time.monotonic() < deadline:
        if not any(device.is_joining and device.is_persistent for device, _, _ in _present(settings)):
            return
        time.sleep(1)


def _cut(device: Device, wanted: list[str]) -> None:
    if device.has_mig:
        # Either fails where there is nothing to destroy; the result is read back.
        for flag in ("-dci", "-dgi"):
            run("setup", "nvidia-smi", "mig", "-i", device.uuid, flag, seconds=SECONDS)
    if device.has_mig != bool(wanted):
        _smi("-i", device.uuid, "-mig", "1" if wanted else "0")
    if wanted:
        # The largest first, as small ones could take the only place where it fits.
        profiles = sorted(wanted, key=lambda name: [-int(size) for size in re.findall(r"\d+", name)])
        _smi("mig", "-i", device.uuid, "-cgi", ",".join(profiles), "-C")


def _links(
    settings: dict[str, Any], device: Device, has: list[str], wanted: list[str]
) -> Iterator[tuple[Path, Path]]:
    if not wanted:
        return
    minors = dict(line.split() for line in Path(settings["mig_minors"]).read_text().splitlines())
    positions = sorted(range(len(wanted)), key=wanted.__getitem__)
    for position, (_, (gi, ci)) in zip(positions, sorted(zip(has, device.instances))):
        instance = f"gpu{device.minor}/gi{gi}"
        for link, name in zip(slice_files(device.file, position), (instance, f"{instance}/ci{ci}")):
            yield Path(link), Path(f"/dev/nvidia-caps/nvidia-cap{minors[f'{name}/access']}")
