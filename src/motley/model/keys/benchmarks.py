"""Benchmarks: how a site runs them, the file that declares one, and the settings that `tune` found."""

import re
from typing import Annotated, Literal

from pydantic import Field, PlainValidator

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.section import Section
from motley.model.keys.software import Command, Variable

# A key of `tries` that is not a variable: the share of a task's CPUs that get a thread.
THREADS = "threads"
THREAD_SHARE = re.compile(r"1/[1-9][0-9]?")


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except re.error as error:
        raise BadValue(f"{quoted(text)} is not a regular expression ({error})", "correct it") from None
    if groups != 1:
        raise BadValue(f"{quoted(text)} has {groups} groups", r"put one around the number: Speed: (\S+)")
    return text


Module = Annotated[
    str, v.matching(r"\w[\w.+-]{0,62}(/\w[\w.+-]{0,62}){0,3}", "a module", "write it like lammps or namd/3.0")
]
Script = Annotated[str, PlainValidator(v.text_of), v.schema("string")]
Pattern = Annotated[str, v.parsed(_pattern)]
Setting = Annotated[str, v.matching(r"[\w.,:=/+^-]{1,200}", "a setting", "use letters, digits and .,:=/+^-")]


class Hpl(Section):
    modules: v.Words[Module] = ()
    """The modules that provide `command`."""
    command: Command
    """The HPL program, like xhpl. It reads HPL.dat, and is started with a rank on each core."""


class Benchmarks(Section):
    user: v.Account | None = None
    """The user who runs the jobs. Default: the first local user who may run jobs."""
    folder: v.HostPath | None = None
    """Where the jobs work: a shared folder that the user can write to. Default: the user's home."""
    results: v.Text = "results"
    """Where results are kept, relative to the site folder."""
    size: v.Choice[Literal["full", "small"]] = "full"
    """full, or small: problems that take seconds, only to prove that the benchmarks run."""
    at_once: v.Count = 500
    """The most jobs in the queue at a time."""
    partition: v.Name | None = None
    """The partition of the jobs. Default: one of the lowest tier that has the nodes."""
    account: v.Name | None = None
    """The account of the jobs. Default: the user's own."""
    qos: v.Name | None = None
    """The QOS of the jobs. Default: the user's own."""
    reservation: v.Name | None = None
    """A reservation to run in, such as one for nodes that are not yet open to users."""
    variables: dict[Variable, v.Text] = {}
    """Environment variables for every benchmark job, such as paths and MPI's settings."""
    hpl: Hpl | None = None
    """The site's own HPL, such as a vendor's. Default: that of the catalogue's hpcc."""


class Benchmark(Section):
    summary: v.Text = ""
    modules: v.Words[Module] = ()
    nodes: Annotated[v.Words[v.Count], Field(min_length=1, max_length=32)] = (1,)
    parallel: v.Choice[Literal["mpi", "threads"]] = "threads"
    gpus: v.Number = 0
    time: v.Duration = 4 * 3600
    needs: v.Words[Variable] = ()
    variables: dict[Variable, v.Text] = {}
    small: dict[Variable, v.Text] = {}
    files: v.Words[v.Name] = ()
    prepare: Script = ""
    run: Script
    expect: v.Text = ""
    read: v.Choice[Literal["seconds", "lammps", "namd"]] = "seconds"
    figure: Pattern | None = None
    unit: v.Text = "s"
    better: v.Choice[Literal["higher", "lower"]] | None = None
    answer: Pattern | None = None
    tolerance: v.Fraction = 0.0
    against: v.Name | None = None
    tunes: v.Name | None = None
    tries: dict[Variable, v.Several[Setting]] = {}


class Tuned(Section):
    format: v.Number
    # By module, then by node type.
    modules: dict[v.Name, dict[v.Name, dict[Variable, Setting]]] = {}
