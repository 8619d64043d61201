"""What a benchmark measured, and the folder that keeps each run."""

import math
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from motley.bench import stream
from motley.bench.hpl_problem import SMALL_N
from motley.model.discovered import store
from motley.model.site import Site

RESULTS_FILE = "results.json"
# `custom` is HPL with --order or --memory. Results of earlier releases may have none.
Size = Literal["full", "small", "custom", ""]


class Result(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    benchmark: str
    kind: str
    arch: str
    nodes: int
    hosts: str = ""
    # Whether it is of these hosts, and not of any that Slurm chose.
    is_pinned: bool = False
    status: Literal["passed", "failed", "skipped"] = "passed"
    message: str = ""
    # Figures can be compared only where these two are the same.
    size: Size = ""
    problem: str = ""
    value: float | None = None
    unit: str = ""
    is_lower_better: bool = False
    is_emulated: bool = False
    details: dict[str, float] = {}
    settings: dict[str, str] = {}
    log: str = ""

    @property
    def speed(self) -> float | None:
        """Higher is better. None where there is nothing to go by."""
        if self.status != "passed" or self.is_emulated or not self.value:
            return None
        return 1 / self.value if self.is_lower_better else self.value


class Run(BaseModel):
    format: Literal[1] = 1
    ok: bool = True
    command: str
    name: str
    started: datetime
    results: list[Result] = []
    # What is wrong, beside failed results.
    findings: list[str] = []
    notes: list[str] = []


def results_folder(site: Site) -> Path:
    return site.path(site.description.benchmarks.results)


def begin(command: str) -> Run:
    now = datetime.now(UTC).replace(microsecond=0)
    return Run(command=command, name=f"{now:%Y%m%d-%H%M%S}-{command}-{secrets.token_hex(2)}", started=now)


def keep(site: Site, run: Run) -> None:
    run.ok = not run.findings and all(each.status != "failed" for each in run.results)
    (folder := results_folder(site) / run.name).mkdir(parents=True, exist_ok=True)
    store(folder / RESULTS_FILE, run.model_dump_json(indent=1) + "\n")


def kept_runs(site: Site) -> tuple[list[Run], list[str]]:
    """The oldest first, and a sentence for each file that cannot be read."""
    runs, faults = [], []
    for file in sorted(results_folder(site).glob(f"*/{RESULTS_FILE}")):
        try:
            runs.append(Run.model_validate_json(file.read_text(encoding="utf-8-sig", errors="replace")))
        except ValidationError as failure:
            first = failure.errors()[0]
            faults.append(f"{file} is left out: {' '.join((*map(str, first['loc']), first['msg'].lower()))}")
    for result in (each for run in runs if run.command == "hpl" for each in run.results if not each.size):
        _judge_size(result)
    return sorted(runs, key=lambda run: run.started.timestamp()), faults


def _judge_size(result: Result) -> None:
    """Earlier releases kept only N, and called any STREAM run the memory's bandwidth."""
    if found := re.match(r"N=(\d{1,9})\b", result.problem):
        n = int(found[1])
        result.size = "small" if n <= SMALL_N * math.sqrt(result.nodes) else ""
        if result.benchmark == stream.MEMORY:
            result.benchmark = stream.bandwidth_name(n, None, result.size == "small")
            result.details["array_bytes"] = stream.array_bytes(n)
