"""A benchmark's log, whichever program wrote it."""

import re

from motley.bench.hpl_logs import Challenge, Solve, read_hpcc, read_hpl
from motley.bench.md_logs import Simulation, read_lammps, read_namd
from motley.model.errors import Unreadable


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
