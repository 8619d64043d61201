"""The files of a job: job.sh, and the user's program where that is not part of it."""

import re
import shlex

from motley_portal.errors import Refused
from motley_portal.submit.directives import FOREIGN, directives
from motley_portal.submit.form import SUFFIXES, Form, architectures
from motley_portal.submit.offer import KINDS, Offer
from motley_portal.submit.options import heading_length

SCRIPT = "job.sh"
FILE_NAMES = {"script": "program", "python": "main.py"}
# sbatch looks for #PBS lines until it has passed so many commands.
FOREIGN_REACH = 100
# Beyond the shell's own rule, a tilde also counts in -I~/include and --in=~/data.
TILDE = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)~(?P<user>[\w.-]*)(?=[/\s]|$)|(?P<before>(?<!\S)-[A-Za-z]+|[=:,])~(?=/)"""
)


def job_files(form: Form, offer: Offer) -> dict[str, str]:
    """The text of each file, by name. The form must have no errors."""
    lines = form.source.rstrip("\n").split("\n")
    heading = heading_length(lines)
    own = [line for line in lines[:heading] if line.startswith(("#SBATCH", *FOREIGN))]
    body_in_reach = lines[heading : foreign_length(lines)] if form.kind == "script" else []
    late = [line for line in body_in_reach if line.startswith(FOREIGN)]
    is_bash = not lines[0].startswith("#!") or re.fullmatch(r"#!.*[/ ](ba)?sh( -l| --login)?\s*", lines[0])
    files = {}
    # Late directives may be a part of a command, so they are neither changed nor left where sbatch reads.
    if form.kind == "script" and is_bash and not late:
        kept = [line for line in lines[:heading] if not line.startswith(("#!", "#SBATCH", *FOREIGN))]
        body = [f"set -- {_words(form.arguments)}"] * bool(form.arguments) + kept + lines[heading:]
    else:
        file = FILE_NAMES.get(form.kind) or f"main{SUFFIXES[form.compiled_language]}"
        files[file] = "\n".join([*lines, ""])
        body = _running(form, "$job_files" if form.folder else "$SLURM_SUBMIT_DIR", file)
    # A script that goes to where it was submitted from expects its inputs there.
    if form.folder and (files or "SLURM_SUBMIT_DIR" in form.source or form.inputs):
        body.insert(0, "job_files=$SLURM_SUBMIT_DIR; " * bool(files) + "SLURM_SUBMIT_DIR=$PWD")
    loading = [f"module load {shlex.join(form.modules)} || exit"] if form.modules else []
    head = ["#!/bin/bash -l", *directives(own + late, form, _bound_architecture(form, offer))]
    return {SCRIPT: "\n".join([*head, "", *loading, *body, ""])} | files


def foreign_length(lines: list[str]) -> int:
    """How many lines sbatch searches for #PBS and #BSUB."""
    commands = [at for at, line in enumerate(lines) if not line.startswith("#")]
    return commands[FOREIGN_REACH] if len(commands) > FOREIGN_REACH else len(lines)


def _bound_architecture(form: Form, offer: Offer) -> str:
    able = architectures(form, offer)
    return able[0] if form.arch or (len(able) == 1 and form.modules and len(offer.architectures) > 1) else ""


def _running(form: Form, folder: str, name: str) -> list[str]:
    file, arguments = f'"{folder}/{name}"', _words(form.arguments)
    if form.kind == "script":
        return [f"chmod +x {file}", f"exec {file} {arguments}".strip()]
    if form.kind == "python":
        # A ready environment brings its own, under the short name.
        return [f'srun "$(command -v python || echo python3)" -u {file} {arguments}'.strip()]
    program, compiler = f'"{folder}/main"', KINDS[form.kind].compilers[form.compiled_language]
    return [
        " ".join(filter(None, [compiler, "-O2 -o", program, file, _words(form.flags), "-lm || exit"])),
        f"srun {program} {arguments}".strip(),
    ]


def _words(typed: str) -> str:
    """Quotes each word for the shell. Only a tilde that is outside quotes keeps its meaning."""

    def marked(match: re.Match[str]) -> str:
        return match[0] if match.lastgroup is None else f"{match['before'] or ''}\0{match['user'] or ''}\0"

    try:
        return " ".join(map(_word, shlex.split(TILDE.sub(marked, typed))))
    except ValueError:
        raise Refused(f"A quote is not closed in: {typed}") from None


def _word(marked: str) -> str:
    if "\0" not in marked:
        return shlex.quote(marked)
    # The shell knows another user's home only at a word's start, and before a slash without quotes.
    start = (
        other[0].replace("\0", "~", 1).replace("\0", "")
        if (other := re.match("\0[^\0]+\0/?", marked))
        else ""
    )
    rest = marked[other.end() :] if other else marked
    return start + '"$HOME"'.join(part and shlex.quote(part) for part in rest.split("\0\0"))
