"""The logs of LAMMPS and NAMD."""

import re
import statistics
from dataclasses import dataclass

from motley.model.errors import Unreadable
from motley.model.saved import number_in

LOOP = re.compile(
    r"^ *Loop time of (\S+) on (\d{1,9}) procs for (\d{1,12}) steps with (\d{1,15}) atoms", re.MULTILINE
)


@dataclass(frozen=True)
class Simulation:
    speed: float
    unit: str
    atoms: int
    cores: int
    # The total, at the last step. None where the input did not print it.
    energy: float | None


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
