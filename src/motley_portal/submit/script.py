"""The files of a job: job.sh, and the user's program where that is not part of it."""

import re
import shlex
from collections.abc import Mapping

from motley_portal.errors import Refused
from motley_portal.submit.form import SUFFIXES, Form, architectures, slurm_memory, slurm_time
from motley_portal.submit.offer import KINDS, Offer

SCRIPT = "job.sh"
FILE_NAMES = {"script": "program", "python": "main.py"}


def job_files(form: Form, offer: Offer) -> dict[str, str]:
    """The text of each file, by name. The form must have no errors."""
    lines = form.source.rstrip("\n").split("\n")
    # sbatch reads no further than the first command.
    heading = next((at for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), len(lines))
    own = [line for line in lines[:heading] if line.startswith("#SBATCH")]
    is_bash = not lines[0].startswith("#!") or re.fullmatch(r"#!.*[/ ](ba)?sh( -l| --login)?\s*", lines[0])
    files = {}
    if form.kind == "script" and is_bash:
        kept = [
            line for at, line in enumerate(lines) if at >= heading or not line.startswith(("#!", "#SBATCH"))
        ]
        body = [f"set -- {_words(form.arguments)}"] * bool(form.arguments) + kept
    else:
        file = FILE_NAMES.get(form.kind) or f"main{SUFFIXES[form.compiled_language]}"
        files[file], body = "\n".join([*lines, ""]), _running(form, f'"$SLURM_SUBMIT_DIR/{file}"')
    loading = [f"module load {shlex.join(form.modules)} || exit"] if form.modules else []
    head = ["#!/bin/bash -l", *own, *directives(options(form, offer))]
    return {SCRIPT: "\n".join([*head, "", *loading, *body, ""])} | files


def options(form: Form, offer: Offer) -> dict[str, str]:
    able = architectures(form, offer)
    is_bound = form.arch or (len(able) == 1 and form.modules and len(offer.architectures) > 1)
    return {
        "job-name": form.name,
        "chdir": form.folder,
        "partition": form.partition,
        "constraint": able[0] if is_bound else "",
        "account": form.account,
        "qos": form.qos,
        "nodes": form.nodes,
        "ntasks": form.tasks,
        "cpus-per-task": form.cores,
        "mem": form.memory and slurm_memory(form.memory),
        "gres": ":".join(filter(None, ["gpu", form.gpu_type, form.gpus])) if int(form.gpus or 0) else "",
        "time": form.time and slurm_time(form.time),
        "licenses": form.licences,
    }


def directives(given: Mapping[str, str]) -> list[str]:
    """sbatch has its own quoting: a backslash keeps the next character, also between quotes."""

    def quoted(value: str) -> str:
        return (
            value if re.fullmatch(r"[\w@:,./+-]+", value) else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'
        )

    return [f"#SBATCH --{key}={quoted(value)}" for key, value in given.items() if value]


def _running(form: Form, file: str) -> list[str]:
    arguments = _words(form.arguments)
    if form.kind == "script":
        return [f"chmod +x {file}", f"exec {file} {arguments}".strip()]
    if form.kind == "python":
        # A ready environment brings its own, under the short name.
        return [f'srun "$(command -v python || echo python3)" -u {file} {arguments}'.strip()]
    program, compiler = '"$SLURM_SUBMIT_DIR/main"', KINDS[form.kind].compilers[form.compiled_language]
    return [
        " ".join(filter(None, [compiler, "-O2 -o", program, file, _words(form.flags), "-lm || exit"])),
        f"srun {program} {arguments}".strip(),
    ]


def _words(typed: str) -> str:
    try:
        return shlex.join(shlex.split(typed))
    except ValueError:
        raise Refused(f"A quote is not closed in: {typed}") from None
