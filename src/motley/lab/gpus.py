"""The stand-ins for NVIDIA's driver: nvidia-smi and libcuda."""

import platform
from collections.abc import Callable
from pathlib import Path

from motley.lab import machine
from motley.lab.places import STAND_INS
from motley.lab.process import execute
from motley.model.units import DEBIAN_ARCHES, Arch

NVIDIA_SMI, LIBCUDA = STAND_INS / "nvidia-smi", STAND_INS / "libcuda.c"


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
