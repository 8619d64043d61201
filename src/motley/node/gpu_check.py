"""`gpu-check`: tries Motley's GPU code on this machine. It needs no site or root, and changes nothing."""

from __future__ import annotations

import json
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import bounded, cuda_kernel, gpu_metrics, health, nvswitch
from .collector import Collector
from .nvsmi import Device, NotUnderstood, read_devices
from .reports import SCRIPT, split_reports

SUMMARY = "summary.json"
DISCOVERY_SECONDS, KERNEL_SECONDS = 240, 120
ROUNDS, INTERVAL_SECONDS = 10, 20
# A container finds its driver by these, and a job its GPUs.
PASSED_ON = ("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
PRIVATE = re.compile(r"<(serial|chassis_serial_number|process_name)>[^<]*")
Part = dict[str, Any]


class BadFolder(Exception):
    pass


def check(folder: Path) -> dict[str, Any]:
    """Returns the summary, and saves it in the folder with the programs' output."""
    _prepare(folder)
    before = bounded.RUN, bounded.PATH, bounded.VARIABLES
    with tempfile.TemporaryDirectory() as scratch:
        bounded.RUN, bounded.PATH = Path(scratch), f"{os.environ.get('PATH', os.defpath)}:{bounded.PATH}"
        bounded.VARIABLES = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        try:
            parts = _parts(lambda name, text: (folder / name).write_text(text, encoding="utf-8"))
        finally:
            bounded.RUN, bounded.PATH, bounded.VARIABLES = before
    summary = {"ok": not any(part["problems"] for part in parts.values()), **parts}
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not {SUMMARY, "discovery.txt"} <= {*os.listdir(folder)}:
            raise BadFolder(f"--save: {folder} holds other files; name a new folder")
        for name in (SUMMARY, "discovery.txt", "query.csv", "metrics.prom"):
            (folder / name).write_text("")
    except OSError as error:
        raise BadFolder(f"--save: {folder}: {error.strerror}; name a folder that you may write") from None


def _parts(save: Callable[[str, str], object]) -> dict[str, Part]:
    result = bounded.run("discover", "sh", "-c", SCRIPT, seconds=DISCOVERY_SECONDS)
    save("discovery.txt", PRIVATE.sub(r"<\1>N/A", result.output))
    reports = split_reports(result.output)
    report, devices, problem = reports.get("gpus", "").strip(), [], result.problem
    try:
        devices = read_devices(report)
    except NotUnderstood as why:
        message = str(why) if "<nvidia_smi_log" in report else report.partition("\n")[0]
        problem = problem or (
            f"nvidia-smi: {message}"
            if message
            else "there is no nvidia-smi; if the machine has an NVIDIA GPU, install the driver"
        )
    if not devices:
        return {"discovery": {"problems": [problem or "nvidia-smi lists no GPU"], "lines": []}}
    gpus = {"gpus": [{"file": device.file, "mig": []} for device in devices]}
    faults = list(health.gpu_faults(gpus))
    return {
        "discovery": _discovery(devices, report),
        "health": {"problems": faults, "lines": []},
        "collector": _collector(gpus, save),
        "kernel": _kernel(devices, reports.get("slices", "")),
    }


def _discovery(devices: list[Device], report: str) -> Part:
    version = re.search(r"<driver_version>([^<]*)", report)
    lines = [f"driver {version[1] if version else 'unknown'}", *["NVSwitch"] * bool(nvswitch.fitted())]
    for each in sorted(devices, key=lambda device: device.minor):
        more = [f"{len(each.instances)} MIG slices"] if each.has_mig else []
        more += [f"fabric {each.fabric}"] if each.fabric else []
        lines.append(", ".join([f"{each.file}: {each.name}", f"{each.memory_mib} MiB", *more]))
    return {"problems": [], "lines": lines, "files": sorted(device.file for device in devices)}


def _cpu_seconds() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)


def _collector(gpus: dict[str, Any], save: Callable[[str, str], object]) -> Part:
    query = bounded.run("query", *gpu_metrics.QUERY)
    save("query.csv", query.output)
    if query.problem:
        return {"problems": [query.problem], "lines": []}
    file = bounded.RUN / "metrics.prom"
    settings = {"sources": ["gpus"], "lustre_mounts": {}, "interval": INTERVAL_SECONDS, "ganglia": None}
    collector = Collector({}, settings | {"textfile": str(file)})
    # The first round also learns the GPUs' numbers.
    collector.collect(gpus)
    started, used = time.monotonic(), _cpu_seconds()
    for _ in range(ROUNDS):
        collector.collect(gpus)
    wall, cpu = (time.monotonic() - started) / ROUNDS, (_cpu_seconds() - used) / ROUNDS
    save(file.name, text := file.read_text())
    measured = {f"/dev/nvidia{minor}" for minor in re.findall(r'gpu_temperature\w*\{gpu="(\d+)"', text)}
    values = sum(not line.startswith("#") for line in text.splitlines())
    cost = f"{cpu / INTERVAL_SECONDS:.2%} of a core at one round in {INTERVAL_SECONDS} s"
    return {
        "problems": [
            f"no readings of {each['file']}" for each in gpus["gpus"] if each["file"] not in measured
        ],
        "lines": [f"{values} values a round, in {wall * 1000:.0f} ms and {cpu * 1000:.0f} ms of CPU: {cost}"],
        "seconds": round(wall, 4),
        "cpu_seconds": round(cpu, 4),
    }


def _kernel(devices: list[Device], listing: str) -> Part:
    chosen = bounded.VARIABLES.get("CUDA_VISIBLE_DEVICES")
    runs: list[tuple[dict[str, str], int]] = [({}, len(chosen.split(",")) if chosen else len(devices))]
    if not chosen and any(device.has_mig for device in devices):
        # A process that sees a MIG slice sees nothing else, so each gets its own.
        names = [each.uuid for each in devices if not each.has_mig]
        names += re.findall(r"UUID: (MIG-[^)]+)", listing)
        runs = [({"CUDA_VISIBLE_DEVICES": name}, 1) for name in names] or runs
    part: Part = {"problems": [], "lines": [], "results": []}
    for variables, expected in runs:
        words = (sys.executable, "-I", cuda_kernel.__file__)
        result = bounded.run("kernel", *words, seconds=KERNEL_SECONDS, **variables)
        # The driver may print too.
        printed = re.search(r'(?m)^\{"problem".*', result.output)
        failure = {"problem": result.problem or "no answer", "gpus": []}
        outcome: Part = json.loads(printed[0]) if printed else failure
        part["results"].append(outcome)
        part["problems"] += cuda_kernel.problems(outcome, expected)
        part["lines"] += [
            f"right on {gpu['name']} {gpu['uuid']}" for gpu in outcome["gpus"] if not gpu["problem"]
        ]
    return part


def main(folder: str, as_json: bool) -> int:
    try:
        summary = check(Path(folder).expanduser())
    except BadFolder as error:
        print(json.dumps({"ok": False, "error": str(error)}) + "\n" if as_json else "", end="")
        print(error, file=sys.stderr)
        return 2
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        for name, part in ((name, part) for name, part in summary.items() if name != "ok"):
            print(f"{name}: {'FAILED' if part['problems'] else 'passed'}")
            print("".join(f"  {line}\n" for line in (*part["lines"], *part["problems"])), end="")
        print(f"The programs' output is in {folder}")
    return 0 if summary["ok"] else 1
