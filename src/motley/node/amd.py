"""AMD's GPUs, as the kernel's driver amdgpu shows them in sysfs. No program of ROCm's is needed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import metrics as m
from .bounded import run

FIRST_MINOR = 128
# A line for each file: its path, a colon, and its text. grep, because a read of a failing GPU may hang.
FILES = (
    *("vendor", "device", "product_name", "local_cpulist", "mem_info_vram_total", "mem_info_vram_used"),
    *("gpu_busy_percent", "ras/umc_err_count"),
    *("hwmon/*/temp[12]_input", "hwmon/*/power1_average", "hwmon/*/power1_input"),
)
REPORT = f"cd /sys/class/drm && grep -sH . {' '.join(f'renderD*/device/{name}' for name in FILES)}; true"
VENDOR = "0x1002"
# By PCI device id. Few cards give their product's name.
INSTINCT = {
    "0x66a1": "mi50",
    "0x738c": "mi100",
    "0x7408": "mi250x",
    "0x740c": "mi250",
    "0x740f": "mi210",
    "0x74a0": "mi300a",
    "0x74a1": "mi300x",
    "0x74a5": "mi325x",
    "0x75a0": "mi350x",
    "0x75a3": "mi355x",
}
# A processor's own graphics has less.
LEAST_MIB = 4096


class Card(NamedTuple):
    minor: int
    # By file.
    texts: dict[str, str]

    @property
    def file(self) -> str:
        return f"/dev/dri/renderD{self.minor}"

    @property
    def type(self) -> str:
        named = re.search(r"\bMI\d+[AX]?", self.texts.get("product_name", ""))
        model = self.texts.get("device", "")
        return named[0].lower() if named else INSTINCT.get(model, f"amd{model.removeprefix('0x')}")

    def number(self, pattern: str) -> int | None:
        found = (text for name, text in sorted(self.texts.items()) if re.fullmatch(pattern, name))
        return next((int(text) for text in found if text.isdigit()), None)

    def errors(self, kind: str) -> int | None:
        """ue for the uncorrected ones, and ce for the corrected."""
        found = re.search(rf"\b{kind}: (\d+)", self.texts.get("ras/umc_err_count", ""))
        return int(found[1]) if found else None

    @property
    def memory_mib(self) -> int:
        return (self.number("mem_info_vram_total") or 0) // m.MIB


def read_cards(report: str) -> list[Card]:
    """Those that compute, in the order of their device files."""
    found: dict[int, dict[str, str]] = {}
    for minor, name, text in re.findall(r"(?m)^renderD(\d+)/device/([^:]+):(.*)$", report):
        texts = found.setdefault(int(minor), {})
        texts[name] = f"{texts.get(name, '')} {text}".strip()
    cards = (Card(*each) for each in sorted(found.items()))
    return [card for card in cards if card.texts.get("vendor") == VENDOR and card.memory_mib >= LEAST_MIB]


def faults(files: list[str]) -> Iterator[str]:
    if (result := run("health-amd", "sh", "-c", REPORT)).problem:
        yield "the driver amdgpu does not answer"
        return
    cards = {card.file: card for card in read_cards(result.output)}
    if lost := [file for file in files if file not in cards or not Path(file).exists()]:
        yield f"{len(files) - len(lost)} of {len(files)} GPUs, without {', '.join(lost)}"
    for file in (file for file in files if file in cards and cards[file].errors("ue")):
        yield f"{file} has uncorrected ECC errors"


def samples(files: list[str], jobs: dict[str, dict[str, str]]) -> Iterator[m.Sample]:
    """Each GPU is numbered by its device file, from 0. `jobs` is as `gpu_jobs` gives it."""
    result = run("collect-amd", "sh", "-c", REPORT)
    cards = [card for card in read_cards(result.output) if card.file in files]
    yield m.GPU_QUERY_HUNG.of(int(result.is_hung))
    yield m.GPU_DRIVER_MISSING.of(int(not cards and not result.is_hung))
    yield m.GPUS.of(len(cards))
    for card in cards:
        gpu, own = card.minor - FIRST_MINOR, jobs.get(card.file, {})
        readings = {
            "utilization.gpu": (card.number("gpu_busy_percent"), 1),
            "memory.used": (card.number("mem_info_vram_used"), m.MIB),
            "memory.total": (card.number("mem_info_vram_total"), m.MIB),
            "temperature.gpu": (card.number(r"hwmon/.*/temp\d_input"), 1000),
            "power.draw": (card.number("hwmon/.*/power1_.*"), 10**6),
            "ecc.errors.corrected.volatile.total": (card.errors("ce"), 1),
            "ecc.errors.uncorrected.volatile.total": (card.errors("ue"), 1),
        }
        for field, (value, unit) in readings.items():
            yield from [] if value is None else [m.GPU_FIELDS[field].of(round(value / unit, 1), gpu=gpu)]
        yield m.GPU_JOB.of(",".join(sorted(own)) or "none", gpu=gpu)
        yield m.GPU_USER.of(",".join(sorted({*own.values()})) or "none", gpu=gpu)
