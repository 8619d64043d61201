"""Benchmarks: how a site runs them, the file that declares one, and the settings that `tune` found."""

import re
from typing import Annotated, Literal

from pydantic import Field, PlainValidator

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.section import Section
from motley.model.keys.software import Command, Variable

SizeName = Literal["full", "small"]
ParallelName = Literal["mpi", "threads"]
ReaderName = Literal["seconds", "lammps", "namd"]
BetterName = Literal["higher", "lower"]
# No variable: the share of a task's CPUs that get a thread.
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
    str,
    v.matching(r"\w[\w.+-]{0,62}(/\w[\w.+-]{0,62}){0,3}", "a module", "write it like lammps or namd/3.0"),
    v.STRING,
]
Script = Annotated[str, PlainValidator(v.text_of), v.STRING]
Pattern = Annotated[str, v.parsed(_pattern), v.STRING]
Setting = Annotated[str, v.matching(r"[\w.,:=/+^-]{1,200}", "a setting", "use letters, digits and .,:=/+^-")]


class Hpl(Section):
    modules: v.Words[Module] = ()
    """What has the command."""
    command: Command
    """Like xhpl. It reads HPL.dat, and is started with a rank on each core."""


class Benchmarks(Section):
    user: v.Account | None = None
    """Who runs the jobs. Default: the first local user who may."""
    folder: v.HostPath | None = None
    """Where the jobs work: a shared folder that the user can write to. Default: the user's home."""
    results: v.Text = "results"
    """Where results are kept, relative to the site folder."""
    size: Annotated[SizeName, v.OneOf(SizeName)] = "full"
    """full, or small: problems of seconds, which prove that the benchmarks run."""
    at_once: v.Count = 500
    """The most jobs in the queue at a time."""
    partition: v.Name | None = None
    """Default: one of the lowest tier that has the nodes."""
    account: v.Name | None = None
    """Default: the user's own."""
    qos: v.Name | None = None
    """Default: the user's own."""
    reservation: v.Name | None = None
    """As for nodes that are not yet open to users."""
    variables: dict[Variable, v.Text] = {}
    """For every benchmark job: the paths that benchmarks need, and MPI's settings."""
    hpl: Hpl | None = None
    """The site's own HPL, such as a vendor's. Default: that of the catalogue's hpcc."""


class Benchmark(Section):
    summary: v.Text = ""
    modules: v.Words[Module] = ()
    nodes: Annotated[v.Words[v.Count], Field(min_length=1, max_length=32)] = (1,)
    parallel: Annotated[ParallelName, v.OneOf(ParallelName)] = "threads"
    gpus: v.Number = 0
    time: v.Duration = 4 * 3600
    needs: v.Words[Variable] = ()
    variables: dict[Variable, v.Text] = {}
    small: dict[Variable, v.Text] = {}
    files: v.Words[v.Name] = ()
    prepare: Script = ""
    run: Script
    expect: v.Text = ""
    read: Annotated[ReaderName, v.OneOf(ReaderName)] = "seconds"
    figure: Pattern | None = None
    unit: v.Text = "s"
    better: Annotated[BetterName, v.OneOf(BetterName)] | None = None
    answer: Pattern | None = None
    tolerance: v.Fraction = 0.0
    against: v.Name | None = None
    tunes: v.Name | None = None
    tries: dict[Variable, v.Several[Setting]] = {}


class Tuned(Section):
    format: v.Number
    # By module, then by kind of hardware.
    modules: dict[v.Name, dict[v.Name, dict[Variable, Setting]]] = {}
