"""The stand-ins for the GPUs' drivers: NVIDIA's nvidia-smi and libcuda, and amdgpu's files in sysfs."""

import itertools
import platform
from collections.abc import Callable
from pathlib import Path

from motley.lab import machine
from motley.lab.places import STAND_INS
from motley.lab.process import execute
from motley.model.units import DEBIAN_ARCHES, Arch

NVIDIA_SMI, LIBCUDA = STAND_INS / "nvidia-smi", STAND_INS / "libcuda.c"
AMD_FOLDER = "/var/lib/standin-drm"
# An Instinct MI210, in the formats of the kernel's Documentation/gpu/amdgpu.
AMD_FILES = {
    "vendor": "0x1002",
    "device": "0x740f",
    "local_cpulist": "0-1",
    "gpu_busy_percent": "0",
    "mem_info_vram_total": "68702699520",
    "mem_info_vram_used": "10964992",
    "ras/umc_err_count": "ue: 0\nce: 0",
    "hwmon/hwmon0/temp1_input": "38000",
    "hwmon/hwmon0/power1_average": "42000000",
}
# No folder can be made in sysfs, so /sys/class becomes a copy with one more.
AMD_UNIT = f"""\
[Unit]
Description=A stand-in for amdgpu
Before=ssh.service slurmd.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -ec 'cd /sys/class; for c in *; do mount --mkdir --bind $$c /run/standin-class/$$c; done'
ExecStart=mount --mkdir --bind {AMD_FOLDER} /run/standin-class/drm
ExecStart=mount --rbind /run/standin-class /sys/class
"""


def install_compiler(arch: Arch, say: Callable[[str], None]) -> None:
    foreign = (f"gcc-{arch.replace('_', '-')}-linux-gnu", f"libc6-dev-{DEBIAN_ARCHES[arch]}-cross")
    machine.install_programs(say, ("gcc", "libc6-dev") if arch == platform.machine() else foreign)


def install_stand_ins(root: Path, arch: str) -> None:
    execute("install", "-D", NVIDIA_SMI, root / "usr/local/bin/nvidia-smi")
    # Where the loader looks by default.
    folder = root / ("usr/lib64" if (root / "usr/lib64/libc.so.6").exists() else "usr/lib")
    folder.mkdir(exist_ok=True)
    # A newer standard would need a newer C library than an older host has.
    execute(f"{arch}-linux-gnu-gcc", "-std=gnu11", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", LIBCUDA)
    (folder / "libcuda.so.1").chmod(0o644)


def install_amd_stand_in(root: Path, devices: list[str]) -> None:
    for device, (name, text) in itertools.product(devices, AMD_FILES.items()):
        file = root / AMD_FOLDER.lstrip("/") / Path(device).name / "device" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    (units := root / "etc/systemd/system").joinpath("lab-amdgpu.service").write_text(AMD_UNIT)
    execute("ln", "-sf", "../lab-amdgpu.service", units / "multi-user.target.wants")
