# Managed by Motley. Changes made here are lost.
"""Where the output goes. Variables in a path are expanded here, and no shell sees it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from .cluster import Cluster
from .options import array_indices, array_letter
from .request import Request
from .values import Refused

# What only the running job knows. Each is one character, which trimming cannot cut in two.
JOB, ARRAY, INDEX, NODE = "\ue000\ue001\ue002\ue003"
PATTERNS = str.maketrans({"%": "%%", JOB: "%j", ARRAY: "%A", INDEX: "%a", NODE: "%N"})
VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:?-|%%?|##?)([^}]*))?})")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Expands as a shell would, but runs no command. Raises KeyError for a variable that is not set."""

    def value_of(match: re.Match[str]) -> str:
        name, operator, operand = match[1] or match[2], match[3] or "", match[4]
        if operator.endswith("-"):
            return variables.get(name) or operand
        value = variables[name]
        cuts = [(value[:place], value[place:]) for place in range(len(value) + 1)]
        if operator.startswith("%"):
            left = [head for head, tail in cuts if fnmatchcase(tail, operand.replace("\\", ""))]
        else:
            left = [tail for head, tail in cuts if operator and fnmatchcase(head, operand.replace("\\", ""))]
        return (min if len(operator) == 2 else max)(left, key=len, default=value)

    return VARIABLE.sub(value_of, os.path.expanduser(text))


def stated_path(what: str, text: str, variables: Mapping[str, str]) -> Path:
    try:
        return Path(variables["PBS_O_WORKDIR"], expand(text, variables))
    except KeyError as name:
        raise Refused(f"{what} {text}: the variable {name} is not set") from None


def output_files(request: Request, name: str, variables: Mapping[str, str], cluster: Cluster) -> list[Path]:
    """The paths of the job's standard output and error."""
    array = array_letter(request)
    known = {
        **variables,
        "HOSTNAME": NODE,
        "PBS_JOBID": f"{ARRAY}[{INDEX}]" if array else JOB,
        "PBS_JOBNAME": f"{name}-{INDEX}" if array == "t" else name,
        "PBS_ARRAY_ID": f"{ARRAY}[]" if array else "",
        **dict.fromkeys(("PBS_ARRAYID", "PBS_ARRAY_INDEX"), INDEX if array else ""),
    }
    streams = {"oe": "oo", "eo": "ee"}.get(request.options.get("j", ""), "oe")
    files = {letter: _output_file(request, letter, name, known, cluster) for letter in dict.fromkeys(streams)}
    return [files[letter] for letter in streams]


def _output_file(
    request: Request, letter: str, name: str, variables: dict[str, str], cluster: Cluster
) -> Path:
    array, stated = array_letter(request), request.options.get(letter, "")
    suffix = {"t": f"-{INDEX}", "J": f".{INDEX}", "": ""}[array]
    default = f"{name.replace('/', '_')}.{letter}{ARRAY if array else JOB}{suffix}"
    fallback = Path(variables["PBS_O_WORKDIR"], default)
    host, text = re.findall(r"^((?:[\w.-]+|\$\w+|\$\{\w+}):)?(.*)", stated, re.DOTALL)[0]
    try:
        text = expand(text.replace("^array_index^", variables["PBS_ARRAY_INDEX"]), variables)
        path = Path(variables["HOME" if host else "PBS_O_WORKDIR"], text)
        if text.endswith("/") or os.path.isdir(path):
            path /= default
        elif path.parent != Path("/dev") and (array == "t" or INDEX not in text):
            path = Path(f"{path}{suffix}")
        problem = _problem(path)
        if set(str(path.parent)) & {JOB, ARRAY, NODE} and not cluster.makes_folders:
            problem = "this Slurm cannot make a folder that is named for the job"
    except KeyError as variable:
        problem = f"the variable {variable} is not set"
    if not problem:
        return path
    # Slurm would end the job before its first line, and report nothing.
    if reason := _problem(fallback):
        raise Refused(f"the job's output has no place, as {reason}; give -{letter} another")
    request.pass_over(f"-{letter} {stated}", f"{problem}, so the file is made in {fallback.parent}")
    return fallback


def _problem(path: Path) -> str:
    if "\\" in str(path):
        return "Slurm cannot take a backslash in a path"
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
    can_write = os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir())
    return "" if can_write else f"{nearest} cannot be written"


def missing_folders(files: list[Path], request: Request, cluster: Cluster) -> list[Path]:
    """The folders to create for the output, parents first."""
    if any(INDEX in str(file.parent) for file in files) and not cluster.makes_folders:
        indices = array_indices(request)
        files = [Path(str(file).replace(INDEX, str(index))) for file in files for index in indices]
    folders = {folder for file in files for folder in file.parents if not os.path.exists(folder)}
    return sorted(folder for folder in folders if not set(str(folder)) & {JOB, ARRAY, INDEX, NODE})


def pattern(path: Path) -> str:
    return str(path).translate(PATTERNS)
