"""The problem that HPL is given, and the peak that it is held against."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from motley.bench.pools import Pool

BLOCK_SIZES = (64, 96, 128, 192, 256)
SWEPT_BLOCK_SIZES = (128, 192, 256, 384)
SWEPT_SHARES = (0.25, 0.5, 0.75, 1)
# With fewer, the last columns' ranks wait for much of the run.
BLOCKS_A_COLUMN = 16
# MPI's buffers, and the image's own processes.
MIB_A_RANK = 128
SMALL_N = 1536
USUAL_SHARE = 0.8
# Double precision, for each core. By implementer and part, as /proc/cpuinfo gives them.
ARM_FLOPS = {
    ("0x48", "0xd01"): 4,  # Kunpeng 920
    ("0x41", "0xd0c"): 8,  # Neoverse N1
    ("0x41", "0xd49"): 8,  # Neoverse N2
    ("0x41", "0xd40"): 16,  # Neoverse V1
    ("0x41", "0xd4f"): 16,  # Neoverse V2
    ("0x43", "0x0af"): 8,  # ThunderX2
    ("0x46", "0x001"): 32,  # A64FX
}
ONE_AVX512_UNIT = re.compile(r"Bronze|Silver|Gold 5[12](?!22)\d\d|\bD-\d|Core\(TM\)")


@dataclass(frozen=True)
class Problem:
    sizes: tuple[int, ...]
    blocks: tuple[int, ...]
    p: int
    q: int

    @property
    def gigaflops(self) -> float:
        return sum(2 / 3 * n**3 for n in self.sizes) * len(self.blocks) / 1e9


@dataclass(frozen=True)
class Wishes:
    memory_share: float = USUAL_SHARE
    is_small: bool = False
    n: int | None = None
    nb: int | None = None

    @property
    def size(self) -> Literal["full", "small", "custom"]:
        if self.is_small and not self.n:
            return "small"
        return "custom" if self.n or self.memory_share != USUAL_SHARE else "full"


def grid(ranks: int) -> tuple[int, int]:
    """As square as it can be, and never taller than wide."""
    rows = max(p for p in range(1, math.isqrt(ranks) + 1) if ranks % p == 0)
    return rows, ranks // rows


def largest_n(pool: Pool, nodes: int, share: float) -> int:
    free = max(pool.memory - MIB_A_RANK * pool.cores, pool.memory // 4)
    return math.isqrt(int(free * 2**20 * nodes * share / 8))


def problem(pool: Pool, nodes: int, wishes: Wishes, is_swept: bool = False) -> Problem:
    """`wishes.n` is for one node, and grows with the nodes' memory."""
    p, q = grid(pool.cores * nodes)
    n = largest_n(pool, nodes, wishes.memory_share)
    if wishes.n or wishes.is_small:
        n = math.isqrt((wishes.n or min(SMALL_N, n)) ** 2 * nodes)
    fitting = [nb for nb in BLOCK_SIZES if n >= nb * q * BLOCKS_A_COLUMN]
    nb = wishes.nb or max(fitting, default=BLOCK_SIZES[0])
    if is_swept:
        sizes = (max(int(n * share) // nb, 1) * nb for share in SWEPT_SHARES)
        return Problem(tuple(dict.fromkeys(sizes)), (nb,) if wishes.nb else SWEPT_BLOCK_SIZES, p, q)
    return Problem((n if wishes.n and nodes == 1 else max(n // nb, 1) * nb,), (nb,), p, q)


def peak(pool: Pool, cpu: Mapping[str, str]) -> float | None:
    """Of a node, in Gflop/s. What the site does not state is taken from what the node said of its CPU."""
    clock, flops = pool.clock or _clock(cpu), pool.flops_per_cycle or _flops_per_cycle(cpu)
    return pool.cores * clock * flops if clock and flops else None


def _clock(cpu: Mapping[str, str]) -> float | None:
    """The base clock, in GHz."""
    if named := re.search(r"@ (\d\.\d+)GHz", cpu.get("model name", "")):
        return float(named[1])
    # An x86's highest and present clocks are its turbo's, except in a guest, which sees a fixed one.
    sources = {"base_frequency": 1e6, "nominal_freq": 1e3}
    sources |= {"cpuinfo_max_freq": 1e6} if "CPU part" in cpu else {}
    sources |= {"cpu MHz": 1e3} if "hypervisor" in cpu.get("flags", "").split() else {}
    found = (
        float(cpu[key]) / unit for key, unit in sources.items() if re.fullmatch(r"[\d.]+", cpu.get(key, ""))
    )
    return next((round(clock, 2) for clock in found if clock), None)


def _flops_per_cycle(cpu: Mapping[str, str]) -> int | None:
    if not (flags := cpu.get("flags", "").split()):
        return ARM_FLOPS.get((cpu.get("CPU implementer", ""), cpu.get("CPU part", "")))
    if cpu.get("vendor_id") == "AuthenticAMD":
        # Zen 1 has half the width of Zen 2, and Zen 4 takes two cycles for AVX-512.
        made = (int(cpu.get("cpu family", 0)), int(cpu.get("model", 0)))
        return None if made < (23, 0) else 8 if made < (23, 48) else 16 if made < (26, 0) else 32
    if "avx512f" in flags and not ONE_AVX512_UNIT.search(cpu.get("model name", "")):
        return 32
    return 16 if "fma" in flags else 8 if "avx" in flags else 4
