"""The forms that a site offers its users to start from, in the portal."""

import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.scheduling import Amount
from motley.model.keys.section import Section

# The form's own limits.
LONGEST_LINE, LONGEST_NAME, LONGEST_PATTERN = 1000, 60, 200


def _line(text: str, longest: int = LONGEST_LINE) -> str:
    if len(text) > longest:
        raise BadValue(f"is over {longest:,} characters long", "shorten it")
    return text


def _name(text: str) -> str:
    if not 0 < len(text) <= LONGEST_NAME:
        raise BadValue(f"{quoted(text)} is not a template's name", f"use 1 to {LONGEST_NAME} characters")
    return text


def _words(text: str) -> str:
    try:
        shlex.split(text)
    except ValueError:
        raise BadValue(f"{quoted(text)} has a quote that is not closed", "close it") from None
    return _line(text)


def _source(value: Any) -> str:
    text = v.text_of(value)
    if "\n" not in text and re.match(r"#(!|SBATCH|PBS).* ", text):
        raise BadValue(
            "is one line that starts with #, so it would run nothing", "write `source: |` above its lines"
        )
    if found := re.search("[\0\xa0]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise BadValue(f"has a no-break space or a null character in its line {line}", "type a plain space")
    return text


Line = Annotated[str, v.parsed(_line), v.SCALAR]
ShellWords = Annotated[str, v.parsed(_words), v.SCALAR]
TemplateName = Annotated[str, v.parsed(_name), v.SCALAR]


class JobTemplate(Section):
    """Each key but `description` fills in a field of the form, where the user can still change it."""

    description: Line = ""
    """What users see beside the template's name."""
    name: Line = ""
    """The job's name."""
    kind: v.Choice[Literal["script", "python", "mpi", "openmp", "sycl"]] = "script"
    """script, python, mpi, openmp or sycl."""
    language: v.Choice[Literal["c", "c++", "fortran"]] = "c"
    """With mpi or openmp: c, c++ or fortran."""
    module: Line = ""
    """A module of `software`, with or without its version."""
    source: Annotated[str, PlainValidator(_source), v.schema("string")] = ""
    """The script or the source code."""
    arguments: ShellWords = ""
    """The program's arguments."""
    flags: ShellWords = ""
    """The compiler's flags."""
    folder: Line = ""
    """The working folder, like ~/cases/wing. Default: a new one."""
    partition: v.PartitionName | None = None
    """The partition."""
    arch: v.Arch | None = None
    """The architecture."""
    time: v.Duration | None = None
    """The time limit."""
    nodes: v.Count | None = None
    """The number of nodes."""
    tasks: v.Count | None = None
    """The number of tasks."""
    cores: v.Count | None = None
    """Cores per task."""
    memory: v.Size | None = None
    """Memory per node."""
    gpus: Amount | None = None
    """GPUs per node."""
    gpu_type: v.Name | None = None
    """The type of its GPUs."""
    account: v.Name | None = None
    """The account to charge."""
    qos: v.Name | None = None
    """The QOS."""
    licences: dict[v.Name, Amount] = {}
    """Numbers of licences, by name."""
    plot: Annotated[str, v.parsed(lambda text: _line(text, LONGEST_PATTERN)), v.SCALAR] = ""
    """What the job's page plots from the output: lammps, openfoam, or a regular expression."""
