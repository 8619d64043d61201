"""Compares a node with what the site says of it, and drains or resumes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import amd, nvswitch
from .bounded import mount_problem, run, run_slurm
from .nvsmi import NotUnderstood, read_devices

MARK = "motley health: "
MOST_LETTERS = 250
# Slurm ends the check after 60 s, and two calls to the controller follow.
GPU_SECONDS = 30
SYS = Path("/sys/class")


def faults(node: dict[str, Any], gpus: dict[str, Any]) -> list[str]:
    checks: dict[str, list[Iterator[str]]] = {
        "gpus": [_gpu_cards(node["gpu_cards"]), *([gpu_faults(gpus)] if gpus.get("gpus") else [])],
        "memory": [_memory(node["memory_mib"])],
        "mounts": [map(mount_problem, [path]) for path in node["mounts"]],
        "links": [_links(node["links"], node["fabric_ports"]), _fabric_cards(node["fabric_cards"])],
        "disks": [_disk(path, node["min_free_mib"]) for path in node["disks"]],
    }
    checks["gpus"] += [amd.faults(node["amd_gpus"])] if node.get("amd_gpus") else []
    chosen = [check for name, each in checks.items() if name not in node["skip"] for check in each]
    # Side by side, so that many dead mounts take no longer than one.
    with ThreadPoolExecutor(len(chosen) or 1) as pool:
        return [fault for found in pool.map(lambda check: [*check], chosen) for fault in found if fault]


def _gpu_cards(least: int) -> Iterator[str]:
    devices = SYS.parent.glob("bus/pci/devices/*") if least else ()
    kinds = [(_state(each / "vendor"), _state(each / "class")[:4]) for each in devices]
    if (fitted := kinds.count(("0x10de", "0x03"))) < least:
        yield f"{fitted} of {least} GPUs are on the PCI bus"


def _fabric_cards(least: int) -> Iterator[str]:
    if (fitted := len([*SYS.glob("infiniband/*")])) < least:
        yield f"{fitted} of {least} fabric cards"


def gpu_faults(settings: dict[str, Any]) -> Iterator[str]:
    result = run("health-gpus", "nvidia-smi", "-q", "-x", seconds=GPU_SECONDS)
    if result.problem:
        yield result.problem
        return
    try:
        found = {device.file: device for device in read_devices(result.output)}
    except NotUnderstood as why:
        yield f"nvidia-smi: {why}"
        return
    wanted = [each["file"] for each in settings["gpus"]]
    unseen = {file for file in wanted if file.startswith("/dev/nvidia")} - found.keys()
    if lost := [file for file in wanted if file in unseen or not Path(file).exists()]:
        yield f"{len(wanted) - len(lost)} of {len(wanted)} GPUs, without {', '.join(lost)}"
    yield from (f"{file} {fault}" for file in wanted if file in found for fault in found[file].faults)
    yield from nvswitch.faults(found[file] for file in wanted if file in found)


def _memory(least: int) -> Iterator[str]:
    total = int(Path("/proc/meminfo").read_text().split()[1]) // 1024
    if total < least:
        yield f"{total} MiB of memory, and at least {least} are expected"


def _state(file: Path) -> str:
    try:
        return file.read_text().split()[-1].lower()
    except OSError:
        return "missing"


def _links(devices: list[str], fabric_ports: int) -> Iterator[str]:
    for device in devices:
        if (state := _state(SYS / "net" / device / "operstate")) not in ("up", "unknown"):
            yield f"link {device} is {state}"
    active = [*map(_state, SYS.glob("infiniband/*/ports/*/state"))].count("active") if fabric_ports else 0
    if active < fabric_ports:
        yield f"{active} of {fabric_ports} fabric ports are active"


def _disk(path: str, least: int) -> Iterator[str]:
    result = run(f"disk{path}", "stat", "--file-system", "--format=%a %S %d %c", path)
    if result.problem:
        yield f"{path} {'does not answer' if result.is_hung else 'cannot be read'}"
        return
    blocks, block_size, free_inodes, inodes = map(int, result.output.split())
    # The reason omits the free space, so that it stays the same while the fault lasts.
    if blocks * block_size >> 20 < least:
        yield f"{path} has under {least} MiB free"
    elif inodes and not free_inodes:
        yield f"{path} has no free inode"


def change(shown: str, found: list[str]) -> list[str]:
    """The arguments of `scontrol update`, given `scontrol show node`. It leaves others' drains alone."""
    state = re.search(r"^\s*State=(\S+)", shown, re.MULTILINE)
    reason = re.search(r"^\s*Reason=(.*?)(?: \[[^\[]*\])?$", shown, re.MULTILINE)
    flags = set(state[1].replace("*", "").split("+")) if state else {"DOWN"}
    is_ours = "DRAIN" in flags and bool(reason and reason[1].startswith(MARK))
    if flags & {"DOWN", "FAIL"} or ("DRAIN" in flags and not is_ours):
        return []
    if not found:
        return ["state=undrain"] if is_ours else []
    # scontrol drops a closing quote.
    wanted = (MARK + "; ".join(found)).replace('"', "'")[:MOST_LETTERS].strip()
    return [] if is_ours and reason and reason[1] == wanted else ["state=drain", f"reason={wanted}"]


def report(node: dict[str, Any], found: list[str]) -> None:
    result = run_slurm(node, "scontrol", "show", "node", node["name"])
    if not result.problem and (update := change(result.output, found)):
        print(f"drained the node: {'; '.join(found)}" if found else "found no fault, and resumed the node")
        result = run_slurm(node, "scontrol", "update", f"nodename={node['name']}", *update)
    if result.problem:
        print(result.problem)
