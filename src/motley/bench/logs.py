"""The output of HPL (Netlib's or Intel's), of hpcc, which has HPL in it, of LAMMPS and of NAMD."""

import math
import re
import statistics
from dataclasses import dataclass

from motley.model.errors import Unreadable
from motley.model.saved import number_in

ROW = re.compile(
    r"^ *W[RC]\w{6,8} +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) +(\S+) +(\S+) *$", re.MULTILINE
)
RESIDUAL = re.compile(r"^ *\|\|Ax-b\|\|.*= *(\S+) \.+ (PASSED|FAILED)", re.MULTILINE)
# HPL's own limit, which a line in HPL.dat could raise.
LARGEST_RESIDUAL = 16
LOOP = re.compile(
    r"^ *Loop time of (\S+) on (\d{1,9}) procs for (\d{1,12}) steps with (\d{1,15}) atoms", re.MULTILINE
)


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


@dataclass(frozen=True)
class Simulation:
    speed: float
    unit: str
    atoms: int
    cores: int
    # The total, at the last step. None where the input did not print it.
    energy: float | None


def read_log(text: str) -> tuple[str, list[Solve | Challenge | Simulation]]:
    """The program, and its figures. Raises Unreadable."""
    if "HPC Challenge Benchmark" in text:
        return "hpcc", [*read_hpl(text), read_hpcc(text)]
    if "HPLinpack" in text:
        return "HPL", [*read_hpl(text)]
    if re.search(r"^ *LAMMPS \(", text, re.MULTILINE):
        return "LAMMPS", [*read_lammps(text)]
    if "Info: NAMD" in text:
        return "NAMD", [read_namd(text)]
    raise Unreadable("it is not the whole output of HPL, hpcc, LAMMPS or NAMD")


def read_hpl(text: str) -> list[Solve]:
    """Raises Unreadable, also for a solution that is wrong."""
    _, *parts = ROW.split(text)
    solves = []
    for n, nb, p, q, seconds, gflops, after in zip(*[iter(parts)] * 7, strict=True):
        if not (checks := RESIDUAL.findall(after)):
            raise Unreadable(f"HPL did not check its solution for N={n}")
        for residual, verdict in checks:
            is_number = re.fullmatch(r"\d+\.\d+([eE][+-]\d+)?", residual)
            if verdict != "PASSED" or not is_number or float(residual) >= LARGEST_RESIDUAL:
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


def read_lammps(text: str) -> list[Simulation]:
    """Each run that took steps. Raises Unreadable."""
    if error := re.search(r"^ *ERROR.*", text, re.MULTILINE):
        raise Unreadable(f"LAMMPS stopped: {error[0].strip()[:200]}")
    *parts, end = LOOP.split(text)
    runs = [
        Simulation(
            int(steps) / number_in(seconds, "LAMMPS's loop time", is_positive=True),
            "timesteps/s",
            int(atoms),
            int(cores),
            _total_energy(before),
        )
        for before, seconds, cores, steps, atoms in zip(*[iter(parts)] * 5, strict=True)
        if int(steps)
    ]
    if not runs:
        raise Unreadable("LAMMPS finished no run with steps")
    if "Total wall time" not in end:
        raise Unreadable("the log stops before LAMMPS ended")
    return runs


def _total_energy(thermo: str) -> float | None:
    """From a table, or from the blocks of `thermo_style multi`."""
    if blocks := re.findall(r"^ *TotEng += +(\S+)", thermo, re.MULTILINE):
        return number_in(blocks[-1], "the total energy")
    lines = [line.split() for line in thermo.splitlines()]
    heading = next((words for words in reversed(lines) if words[:1] == ["Step"]), [])
    rows = [words for words in lines if len(words) == len(heading) > 0 and words[0].isdecimal()]
    if "TotEng" not in heading or not rows:
        return None
    return number_in(rows[-1][heading.index("TotEng")], "the total energy")


def read_namd(text: str) -> Simulation:
    """The speed is the median of NAMD's own timings after load balancing. Raises Unreadable."""
    if error := re.search(r"^ *FATAL ERROR.*", text, re.MULTILINE):
        raise Unreadable(f"NAMD stopped: {error[0].strip()[:200]}")
    timings = re.findall(r"Benchmark time: (\d{1,9}) CPUs \S+ s/step (\S+) (days/ns|ns/day)", text)
    atoms = re.search(r"^ *Info: (\d{1,15}) ATOMS *$", text, re.MULTILINE)
    if not timings or not atoms:
        raise Unreadable("NAMD printed no benchmark time; it needs some hundred steps")
    if "WallClock:" not in text:
        raise Unreadable("the log stops before NAMD ended")
    speeds = [
        number_in(figure, "NAMD's speed", is_positive=True) ** (1 if unit == "ns/day" else -1)
        for _, figure, unit in timings
    ]
    titles, rows = (re.findall(rf"^ *{word}:(.*)", text, re.MULTILINE) for word in ("ETITLE", "ENERGY"))
    columns = zip(titles[-1].split(), rows[-1].split(), strict=False) if titles and rows else ()
    total = dict(columns).get("TOTAL")
    energy = number_in(total, "the total energy") if total else None
    return Simulation(statistics.median(speeds), "ns/day", int(atoms[1]), int(timings[-1][0]), energy)
