"""CPU hours by month, partition and application, from Slurm's accounting."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from motley.derive.nodes import node_types
from motley.grouping import grouped
from motley.model.catalogue import listed
from motley.model.site import Site
from motley.slurm.accounting import first_job_start, first_registered
from motley.slurm.client import Slurm

# Steps that Slurm makes, and programs that only start another.
NAMELESS = {"batch", "extern", "interactive", "wrap", "sbatch"}
NAMELESS |= {"sh", "bash", "env", "orted", "prted", "hydra_bstrap_proxy"}
UNNAMED = "(unnamed)"
# The number of a job in a series, like sweep-12. It is set apart from a word, as in x86_64 it is not.
NUMBER = re.compile(r"(?:^|(?<=[^\d_. -])[_. -])[\d_. -]*$")
# Fewer names that differ only in their last digits, like namd2 and namd3, may be different programs.
LEAST_SERIES = 3


@dataclass(frozen=True)
class Month:
    name: str
    # Those that have passed, since accounting began.
    hours: float
    partitions: Counter[str] = field(default_factory=Counter)
    applications: Counter[str] = field(default_factory=Counter)


def months_to(now: datetime, count: int) -> Iterator[tuple[datetime, datetime]]:
    following = now.year * 12 + now.month
    starts = (datetime(n // 12, n % 12 + 1, 1, tzinfo=UTC) for n in range(following - count, following + 1))
    return ((start, min(end, now)) for start, end in itertools.pairwise(starts))


def read_usage(site: Site, slurm: Slurm, count: int) -> list[Month]:
    """From the first of the last `count` months that has a job."""
    months = list[Month]()
    for start, end in months_to(datetime.now(UTC), count):
        month = Month(f"{start:%Y-%m}", (end - start).total_seconds() / 3600)
        add_jobs(month, slurm.usage(start, end), application_names(site))
        if months:
            months.append(month)
        elif month.partitions:
            months.append(replace(month, hours=(end - _began(slurm, start, end)).total_seconds() / 3600))
    return months


def _began(slurm: Slurm, start: datetime, end: datetime) -> datetime:
    """When accounting began, if that was in this month."""
    registered = first_registered(slurm)
    if not registered or not start < registered < end:
        return start
    # Events may have been purged sooner than jobs.
    return min(registered, first_job_start(slurm, start, end) or registered)


def application_names(site: Site) -> dict[str, str]:
    """By command, and by their own name. A command that several have, like python, is of none."""
    entries = listed(site.description.software) if site.description.software else []
    pairs = {
        (word.lower(), entry.name)
        for entry in entries
        for word in (entry.name, f"{entry.name}-exec", *entry.application.commands)
    }
    owners = Counter(word for word, _ in pairs)
    return {word: name for word, name in pairs if owners[word] == 1}


def add_jobs(month: Month, rows: list[list[str]], known: Mapping[str, str]) -> None:
    """Each job's row is followed by those of its steps."""
    jobs: list[tuple[str, int, str, Counter[str]]] = []
    for job, partition, seconds, name in rows:
        if "." not in job:
            jobs.append((partition, int(seconds), name, Counter()))
        elif jobs and name not in NAMELESS:
            jobs[-1][3][name] += int(seconds)
    used_by = Counter[str]()
    for partition, used, name, steps in (job for job in jobs if job[1]):
        month.partitions[partition] += used
        used_by[_application(name, steps, known)] += used
    for stem, names in grouped(used_by, lambda name: name.rstrip("0123456789_.- ")).items():
        series = [name for name in names if name != stem and name not in known.values()]
        for name in names:
            is_in_series = len(series) >= LEAST_SERIES and name in series
            month.applications[f"{stem}*" if is_in_series else name] += used_by[name]


def _application(name: str, steps: Counter[str], known: Mapping[str, str]) -> str:
    if name.startswith("motley-"):
        return name
    programs = [step for step, _ in steps.most_common()]
    words = (word.lower() for word in (*programs, name, *re.split(r"[\W_]+", name)))
    own = NUMBER.sub("", re.sub(r"\.(sh|slurm|sbatch|pbs|job)$", "", next(iter(programs), name)))
    otherwise = own if own and own not in NAMELESS else UNNAMED
    return next((known[word] for word in words if word in known), otherwise)


def capacities(site: Site) -> dict[str, int]:
    """The CPUs that each partition has now."""
    cpus = {name: each.number("CPUs") for each in node_types(site) for name in each.names}
    return {name: sum(cpus[node] for node in nodes) for name, nodes in site.partitions.items()}
