"""One benchmark job: the script that Slurm gets, and what is read from its output."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from motley.bench.pools import Place, Pool
from motley.derive.software import KIND_FILE
from motley.model.errors import Unreadable
from motley.model.hostlist import fold
from motley.model.keys.benchmarks import Benchmarks
from motley.printing import templates_in

TEMPLATES = templates_in(Path(__file__).with_name("templates"))
PART = re.compile(r"^@motley (\w+) ?(.*)\n", re.MULTILINE)
JOB_NAME = "motley-bench"
A_RANK_A_CORE = {"OMP_NUM_THREADS": "1", "SLURM_CPU_BIND": "cores"}


@dataclass(frozen=True)
class Trial:
    script: str = "run.sh"
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Job:
    title: str
    pool: Pool
    place: Place
    nodes: int
    # On each node. They share its cores.
    tasks: int
    modules: Sequence[str]
    files: Mapping[str, str]
    trials: Sequence[Trial] = (Trial(),)
    variables: Mapping[str, str] = field(default_factory=dict)
    over_modules: Mapping[str, str] = field(default_factory=dict)
    gpus: int = 0
    needs_true_times: bool = False

    @property
    def cpus_a_task(self) -> int:
        return self.pool.cores // self.tasks * self.pool.cpus_a_core

    def script(self, settings: Benchmarks) -> str:
        place = self.place
        options = {
            "job-name": JOB_NAME,
            "output": "job.log",
            "partition": place.partition,
            "nodes": self.nodes,
            # Not every Slurm takes a --nodelist that is longer than the job.
            "nodelist": fold(place.nodes) if len(place.nodes) == self.nodes else "",
            "exclude": fold(place.others),
            "ntasks-per-node": self.tasks,
            "cpus-per-task": self.cpus_a_task,
            "mem": "0",
            "gres": f"gpu:{self.gpus}" if self.gpus else "",
            "time": "UNLIMITED" if math.isinf(place.longest) else math.ceil(place.longest / 60),
            "account": settings.account or place.account,
            "qos": settings.qos or place.qos,
            "reservation": settings.reservation,
        }
        words = ["--exclusive", "--no-requeue", *(f"--{key}={word}" for key, word in options.items() if word)]
        variables, template = {**settings.variables, **self.variables}, TEMPLATES.get_template("job.sh.j2")
        return template.render(job=self, options=words, variables=variables, kind_file=KIND_FILE)


@dataclass(frozen=True)
class Outcome:
    # Why Slurm did not run it to its end.
    trouble: str = ""
    output: str = ""
    # The file that keeps the output, in its run's folder.
    log: str = ""

    def _parts(self) -> list[tuple[str, str, str]]:
        return list(zip(*[iter(PART.split(self.output)[1:])] * 3, strict=True))

    def said(self, part: str) -> str | None:
        return next((words for name, words, _ in self._parts() if name == part), None)

    @property
    def is_emulated(self) -> bool:
        return self.said("emulated") is not None

    @property
    def cache_bytes(self) -> int | None:
        """Of all the data caches of the job's first node."""
        kibibytes = self.said("cache") or ""
        return int(kibibytes) * 1024 or None if kibibytes.isdecimal() else None

    @property
    def cpu(self) -> dict[str, str]:
        text = next((text for name, _, text in self._parts() if name == "cpu"), "")
        return dict(re.findall(r"^([^:\n]+?)\s*: ?(.*)$", text, re.MULTILINE))

    def trial(self, index: int = 0) -> tuple[str, float]:
        """What it printed, and its seconds. Raises Unreadable unless it ended well."""
        parts = self._parts()
        for (name, words, text), (following, end, _) in zip(parts, [*parts[1:], ("", "", "")], strict=False):
            if (name, words, following) == ("trial", str(index), "ended"):
                status, began, ended = end.split()
                if status != "0":
                    raise Unreadable(f"{self.trouble or f'exit status {status}'}{_last_lines(text)}")
                return text, float(ended) - float(began)
        if self.trouble or parts:
            last = parts[-1][2] if parts else ""
            raise Unreadable(f"{self.trouble or 'it ended early'}{_last_lines(last)}")
        raise Unreadable("the job left no output")


def _last_lines(text: str) -> str:
    return "".join(f"\n{line.strip()[:200]}" for line in [*filter(str.strip, text.splitlines())][-6:])
