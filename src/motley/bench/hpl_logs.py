"""The output of HPL, Netlib's or Intel's, and of the HPC Challenge suite, which has HPL in it."""

import math
import re
from dataclasses import dataclass

from motley.model.errors import Unreadable
from motley.model.saved import number_in

ROW = re.compile(
    r"^ *W[RC]\w{6,8} +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) +(\S+) +(\S+) *$", re.MULTILINE
)
RESIDUAL = re.compile(r"^ *\|\|Ax-b\|\|.*= *(\S+) \.+ (PASSED|FAILED)", re.MULTILINE)
# HPL's own limit, which a line in HPL.dat could raise.
LARGEST_RESIDUAL = 16


@dataclass(frozen=True)
class Solve:
    n: int
    nb: int
    p: int
    q: int
    seconds: float
    gflops: float
    residual: float


@dataclass(frozen=True)
class Challenge:
    ranks: int
    # STREAM's triad on all ranks at once, summed. GB/s.
    memory_bandwidth: float
    # Ping-pong, in µs and GB/s. None with one rank.
    latency: float | None
    bandwidth: float | None


def read_hpl(text: str) -> list[Solve]:
    """Raises Unreadable, also for a solution that is wrong."""
    _, *parts = ROW.split(text)
    solves = []
    for n, nb, p, q, seconds, gflops, after in zip(*[iter(parts)] * 7, strict=True):
        if not (checks := RESIDUAL.findall(after)):
            raise Unreadable(f"HPL did not check its solution for N={n}")
        for residual, verdict in checks:
            is_small = (
                re.fullmatch(r"\d+\.\d+([eE][+-]\d+)?", residual) and float(residual) < LARGEST_RESIDUAL
            )
            if verdict != "PASSED" or not is_small:
                raise Unreadable(f"the residual check failed for N={n}: {residual}, where under 16 passes")
        speed = number_in(gflops, "HPL's Gflop/s", is_positive=True)
        worst = max(float(residual) for residual, _ in checks)
        solves.append(Solve(int(n), int(nb), int(p), int(q), number_in(seconds, "HPL's time"), speed, worst))
    if not solves:
        raise Unreadable("HPL printed no result")
    return solves


def read_hpcc(text: str) -> Challenge:
    """The last run, as hpcc appends to its file. Raises Unreadable."""
    _, began, summary = text.rpartition("Begin of Summary section.")
    if not began or "End of Summary section." not in summary:
        raise Unreadable("hpcc did not get to its summary")
    fields = dict(re.findall(r"^ *(\w+)=(\S+)", summary, re.MULTILINE))
    if fields.get("Success") != "1":
        raise Unreadable("one of hpcc's own checks failed")

    def figure(key: str) -> float:
        return number_in(fields.get(key, ""), f"hpcc's {key}", is_positive=True)

    ranks = math.floor(figure("CommWorldProcs"))
    latency, bandwidth = (
        figure(f"AvgPingPong{key}") if ranks > 1 else None for key in ("Latency_usec", "Bandwidth_GBytes")
    )
    return Challenge(ranks, figure("StarSTREAM_Triad") * ranks, latency, bandwidth)
