"""A declared benchmark as a job, and its output as a figure."""

import re
import string
from dataclasses import dataclass, replace
from pathlib import Path

from motley.bench.files import text_beside
from motley.bench.jobs import Job, Outcome
from motley.bench.logs import read_lammps, read_namd
from motley.bench.pools import Place, Pool
from motley.bench.results import Size
from motley.model.errors import Unreadable, quoted
from motley.model.keys.benchmarks import Benchmark
from motley.model.saved import number_in


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str
    is_lower_better: bool
    answer: float | None


@dataclass(frozen=True)
class Sized:
    name: str
    benchmark: Benchmark
    is_small: bool
    site_folder: Path

    @property
    def variables(self) -> dict[str, str]:
        return self.benchmark.variables | (self.benchmark.small if self.is_small else {})

    @property
    def size(self) -> Size:
        """A benchmark without a small problem runs its full one."""
        return "small" if self.is_small and self.benchmark.small else "full"

    def problem(self, supplied: dict[str, str]) -> str:
        values = {name: supplied[name] for name in self.benchmark.needs} | self.variables
        return " ".join(f"{name}={value}" for name, value in values.items())

    def job(self, title: str, pool: Pool, place: Place, nodes: int) -> Job:
        benchmark = self.benchmark
        tasks = pool.cores if benchmark.parallel == "mpi" else 1
        files = {name: text_beside(self.site_folder, name) for name in benchmark.files}
        files |= {"prepare.sh": f"{benchmark.prepare}\n", "run.sh": f"{benchmark.run}\n"}
        job = Job(title, pool, place, nodes, tasks, benchmark.modules, files)
        return replace(job, variables=self.variables, gpus=benchmark.gpus)

    def figure(self, job: Job, outcome: Outcome, trial: int = 0) -> Figure:
        """Raises Unreadable."""
        benchmark, (text, seconds) = self.benchmark, outcome.trial(trial)
        if (expected := string.Template(benchmark.expect).safe_substitute(self.variables)) not in text:
            raise Unreadable(f"it did not print {quoted(expected)}")
        answer = _last(benchmark.answer, text, "answer") if benchmark.answer else None
        if benchmark.figure:
            value = _last(benchmark.figure, text, "figure")
            return Figure(value, benchmark.unit, benchmark.better == "lower", answer)
        if benchmark.read == "seconds":
            return Figure(seconds, "s", True, answer)
        last = read_lammps(text)[-1] if benchmark.read == "lammps" else read_namd(text)
        # Without PMIx, each rank would run the whole problem by itself.
        if last.cores < (ranks := job.nodes * job.tasks):
            raise Unreadable(f"it ran on {last.cores} of {ranks} ranks; MPI did not join them")
        return Figure(last.speed, last.unit, False, last.energy if answer is None else answer)


def _last(pattern: str, text: str, what: str) -> float:
    if not (found := re.findall(pattern, text, re.MULTILINE)):
        raise Unreadable(f"it printed no {what}: nothing matches {quoted(pattern)}")
    return number_in(found[-1], f"its {what}", is_positive=what == "figure")
