"""Parses nvidia-smi's output. A value that a GPU does not give is left out."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree


class NotUnderstood(Exception):
    pass


@dataclass(frozen=True)
class Device:
    name: str
    uuid: str
    # The number of its device file, which may differ from its index in nvidia-smi's list.
    minor: int
    # 0 where it is not given.
    memory_mib: int
    is_persistent: bool
    has_mig: bool
    # The ids of each MIG device's GPU instance and compute instance, by its index.
    instances: tuple[tuple[str, str], ...]
    faults: tuple[str, ...]
    # Its PCI device number; 0 where it is not given.
    model: int
    # Its state in an NVSwitch fabric, or why it failed to join. Empty without one, and before Hopper.
    fabric: str

    @property
    def is_in_fabric(self) -> bool:
        return self.fabric == "Completed"

    @property
    def is_joining(self) -> bool:
        return self.fabric in ("Not Started", "In Progress")

    @property
    def file(self) -> str:
        return f"/dev/nvidia{self.minor}"


def read_devices(text: str) -> list[Device]:
    """Parses `nvidia-smi -q -x`, and keeps its order."""
    # Warnings may stand around it. Its DTD is left out, and so are any entities.
    whole = re.search(r"<nvidia_smi_log>.*</nvidia_smi_log>", text, re.DOTALL)
    try:
        log = ElementTree.fromstring(whole[0] if whole else "")
    except ElementTree.ParseError:
        raise NotUnderstood("it is not the whole output of `nvidia-smi -q -x`") from None
    devices = [_device(gpu) for gpu in log.findall("gpu")]
    if (attached := log.findtext("attached_gpus", str(len(devices)))) != str(len(devices)):
        raise NotUnderstood(f"it counts {attached} GPUs and describes {len(devices)}")
    return devices


def _device(gpu: ElementTree.Element) -> Device:
    name, minor = gpu.findtext("product_name", "").strip(), gpu.findtext("minor_number", "").strip()
    if not minor.isdecimal():
        raise NotUnderstood(f"it gives no minor number for {name or gpu.get('id')}, and so no device file")
    instances = (
        (each.findtext("gpu_instance_id", ""), each.findtext("compute_instance_id", ""))
        for each in gpu.findall("mig_devices/mig_device")
    )
    model = re.fullmatch(r"(?i)(?:0x)?([\da-f]{4})10de", gpu.findtext("pci/pci_device_id", "").strip())
    return Device(
        name,
        gpu.findtext("uuid", ""),
        int(minor),
        int(re.sub(r"\D", "", gpu.findtext("fb_memory_usage/total", "")) or 0),
        gpu.findtext("persistence_mode") == "Enabled",
        gpu.findtext("mig_mode/current_mig") == "Enabled",
        tuple(instances),
        tuple(_faults(gpu)),
        int(model[1], 16) if model else 0,
        _fabric(gpu),
    )


def _fabric(gpu: ElementTree.Element) -> str:
    state, status = (gpu.findtext(f"fabric/{name}", "").strip() for name in ("state", "status"))
    if state == "Completed" and not re.fullmatch("(?i)|n/a|.*success|.*not.supported", status):
        return status
    return state if state in ("Not Started", "In Progress", "Completed") else ""


def _faults(gpu: ElementTree.Element) -> Iterator[str]:
    """The faults since the driver was loaded, so that a reset or a reboot clears them."""
    counts = (each for each in gpu.findall("ecc_errors/volatile/*") if "uncorrectable" in each.tag)
    texts = [each.text or "" for each in (*counts, *gpu.findall("ecc_errors/volatile/double_bit/total"))]
    if errors := sum(int(text) for text in texts if text.isdecimal()):
        yield f"has {errors} uncorrected ECC errors"
    if gpu.findtext("remapped_rows/remapped_row_failure") == "Yes":
        yield "has failed to remap a memory row"
    action = re.search("(?i)reset|reboot|drain", gpu.findtext("gpu_recovery_action", ""))
    if gpu.findtext("gpu_reset_status/reset_required") == "Yes" or action:
        yield "needs a reset"


def read_slices(text: str) -> dict[str, list[str]]:
    """Parses `nvidia-smi -L`: the profiles of each GPU's MIG devices, by its UUID."""
    slices: dict[str, list[str]] = {}
    profiles: list[str] = []
    for line in text.splitlines():
        if gpu := re.match(r"\s*GPU \d+: .*\(UUID: (\S+)\)", line):
            profiles = slices[gpu[1]] = []
        elif piece := re.match(r"\s*MIG (\S+)\s+Device", line):
            profiles.append(piece[1])
    return slices


def read_suffixes(text: str) -> dict[str, str]:
    """Parses `nvidia-smi mig -lgi`: what follows a profile's size, like +me, by its GPU instance's id."""
    return {gi: suffix for suffix, gi in re.findall(r"MIG \d+g\.\d+gb(\S+) +\d+ +(\d+) +\d+:\d+", text)}


def read_affinity(text: str) -> dict[int, str]:
    """Parses `nvidia-smi topo -m`: the CPUs near each GPU, by its place in the list."""
    rows = re.findall(r"^GPU(\d+)(?:\s+[A-Z][A-Z\d#]*)+\s+(\d[\d,-]*)(?!\S)", text, re.MULTILINE)
    return {int(index): cpus for index, cpus in rows}


def read_query(text: str) -> list[dict[str, str]]:
    """Parses `nvidia-smi --query-gpu=... --format=csv`, by field and without units."""
    lines = [line for line in text.splitlines() if line.count(",") > 1]
    header, *rows = list(csv.reader(lines, skipinitialspace=True)) or [[]]
    # Drivers from 535 on answer with the newer name.
    fields = [field.partition(" [")[0].replace("clocks_event_", "clocks_throttle_") for field in header]
    return [
        {field: value for field, value in zip(fields, row) if value != "N/A" and not value.startswith("[")}
        for row in rows
        if len(row) == len(fields)
    ]
