"""A new working folder for a job that needs the files of an old one. gate/workdir.py does the copying."""

from __future__ import annotations

import json
import re
import time
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.slurm.jobs import Job
from motley_portal.submit.form import Form
from motley_portal.submit.options import Option, heading_length, options_of

MOST_NAMED = 8


def in_new_folder(user: User, job: Job, form: Form) -> tuple[Form, list[str]]:
    old, ended = job.folder, _timestamp(job.ended) if job.is_over else time.time()
    # A waiting job's start is only expected.
    started = _timestamp(job.started) if job.nodes else 0
    try:
        plan = _run(user, "plan", old, str(int(started)), str(int(ended)), job.output_file)
    except Refused as refusal:
        if type(refusal) is not Refused:
            raise
        return replace(form, folder=""), [
            f"It runs in a new folder, without the files of the old one. {refusal}"
        ]
    but = ", except hidden ones" if old == user.home else ""
    notes = [
        f"It runs in a new folder, with a copy of the files in {old}{but}. "
        "A file that the script names by another full path, or after ../, is still written in place."
    ]
    if plan["problem"]:
        notes = [f"{plan['problem']} Run it in the old folder, or give a smaller one to copy."]
    if plan["results"]:
        notes.append(f"Left out, as they were created while the job ran: {_some(plan['results'])}.")
    if plan["links"]:
        notes.append(f"The job can still overwrite what these links lead to: {_some(plan['links'])}.")
    if re.search(_mention(old, user.home), f"{form.source}\n{form.arguments}") and not _can_move(
        user, old, plan["new"]
    ):
        notes.append(
            f"Check the script and the arguments: they name {old}, so the job can overwrite files there."
        )
    form = replace(form, folder=plan["new"], inputs=old, results=plan["period"] if plan["results"] else "")
    return with_own_output(form, notes)


def settled(user: User, form: Form) -> Form:
    """Another job may have taken the proposed name since the form was shown."""
    if form.inputs and re.search(r"-again-\d+$", form.folder):
        return replace(form, folder=_run(user, "unused", form.folder))
    return form


def moved(user: User, form: Form) -> Form:
    """Where the job names the folder that is copied, it gets the copy."""
    if not (form.inputs and _can_move(user, form.inputs, form.folder)):
        return form
    old = re.compile(_mention(form.inputs, user.home))
    return replace(
        form, source=old.sub(form.folder, form.source), arguments=old.sub(form.folder, form.arguments)
    )


def prepare(user: User, form: Form) -> bool:
    """Whether the working folder was made. Without one, Slurm would run the job in /tmp."""
    if form.inputs:
        _run(user, "copy", form.inputs, form.folder, "" if form.copies_results else form.results)
    return bool(form.inputs or (form.folder and _run(user, "make", form.folder)))


def has_changed(user: User, path: str, since: str) -> bool:
    return bool(_run(user, "changed", path) >= _timestamp(since) + 1)


def with_own_output(form: Form, notes: list[str]) -> tuple[Form, list[str]]:
    """Slurm empties the output's file, so one with a fixed name must be in the new folder."""
    lines = form.source.split("\n")
    for name, path in options_of(lines).items():
        is_outside = path.startswith(("/", "../")) and not path.startswith("/dev/")
        if name in ("output", "error") and is_outside and not re.search("%[0-9]*[jJA]", path):
            own = [at for at in range(heading_length(lines)) if lines[at].startswith("#SBATCH")]
            lines.insert(own[-1] + 1, Option(name, PurePosixPath(path).name).directive)
            notes.append(f"Its {name} goes to the new folder, and not over {path}.")
    return replace(form, source="\n".join(lines)), notes


def _can_move(user: User, old: str, new: str) -> bool:
    """A path below the home need not be an input. The new one must be safe in any quoting."""
    return (
        old != user.home
        and not user.home.startswith(f"{old.rstrip('/')}/")
        and bool(re.fullmatch(r"/[\w./+@-]+", new))
    )


def _mention(folder: str, home: str) -> str:
    is_in_home = f"{folder}/".startswith(f"{home}/")
    start = rf"(?:{re.escape(home)}|~|\$HOME|\$\{{HOME\}})" if is_in_home else ""
    return rf"(?<![\w./$}}]){start}{re.escape(folder.removeprefix(home if is_in_home else ''))}(?![\w.+@-])"


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED:,} more" * (
        len(names) > MOST_NAMED
    )


def _timestamp(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp() if moment[:1].isdigit() else 0


def _run(user: User, *words: str) -> Any:
    return json.loads(user.run("workdir", *words))
