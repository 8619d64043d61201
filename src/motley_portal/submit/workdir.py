"""A new working folder for a job that needs the files of an old one. gate/workdir.py does the copying."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.slurm.jobs import Job
from motley_portal.submit import editing, mentions
from motley_portal.submit.form import Form
from motley_portal.submit.options import Option

MOST_NAMED = 8


def in_new_folder(user: User, old: str, runs: Sequence[Job], form: Form) -> tuple[Form, list[str]]:
    """`runs` is the job, or each task of its array."""
    try:
        plan = _run(user, "plan", old, *_period(runs))
    except Refused as refusal:
        if type(refusal) is not Refused:
            raise
        # The old folder may still be there on the nodes.
        form = replace(form, folder="", source=editing.without(form.source, "chdir"))
        notes = [f"It runs in a new folder, without the files of the old one. {refusal}"]
    else:
        form = replace(form, folder=plan["new"], inputs=old, results=plan["period"] * bool(plan["results"]))
        notes = _of_copy(user, old, plan)
    form, notes = with_own_output(form, notes)
    job = moved(user, form)
    if mentions.may_name(f"{job.source}\n{job.arguments}".replace(form.folder or "\0", ""), user, old):
        notes.append(
            f"Check the script and the arguments: they may still name {old}, "
            "so the job can overwrite files there."
        )
    return form, notes


def _period(runs: Sequence[Job]) -> tuple[str, str, str]:
    """The earliest start, the latest end, and the output that was created at that start."""
    # A waiting job's start is only expected.
    if not (started := [job for job in runs if job.nodes and _timestamp(job.started)]):
        return "0", "0", ""
    first = min(started, key=lambda job: job.started)
    ended = max(_timestamp(job.ended) if job.is_over else time.time() for job in started)
    return str(int(_timestamp(first.started))), str(int(ended)), first.output_file


def _of_copy(user: User, old: str, plan: dict[str, Any]) -> list[str]:
    but = ", except hidden ones" if old == user.home else ""
    notes = [
        f"It runs in a new folder, with a copy of the files in {old}{but}. "
        "A file that the script names by another full path, or after ../, is still written in place."
    ]
    if plan["problem"]:
        notes = [f"{plan['problem']} Run it in the old folder, or give another one to copy."]
    if plan["results"]:
        notes.append(f"Left out, as they were created while the job ran: {_some(plan['results'])}.")
    if plan["unsure"]:
        notes.append(
            "Copied, though they may be results, as they were created in the second when the job started: "
            f"{_some(plan['unsure'])}."
        )
    if plan["links"]:
        notes.append(f"The job can still overwrite what these links lead to: {_some(plan['links'])}.")
    return notes


def settled(user: User, form: Form) -> Form:
    """Another job may have taken the proposed name since the form was shown."""
    if form.inputs and re.search(r"-again-\d+$", form.folder):
        return replace(form, folder=_run(user, "unused", form.folder))
    return form


def moved(user: User, form: Form) -> Form:
    """Where the job names the folder that is copied, it gets the copy."""
    if not (form.inputs and _can_move(user, form.inputs, form.folder)):
        return form
    source, arguments = (
        mentions.replaced(text, user, form.inputs, form.folder) for text in (form.source, form.arguments)
    )
    return replace(form, source=source, arguments=arguments)


def prepare(user: User, form: Form) -> bool:
    """Whether the working folder was made. Without one, Slurm would run the job in /tmp."""
    if form.inputs:
        _run(user, "copy", form.inputs, form.folder, "" if form.copies_results else form.results)
    return bool(form.inputs or (form.folder and _run(user, "make", form.folder)))


def has_changed(user: User, path: str, since: str) -> bool:
    return bool(_run(user, "changed", path) >= _timestamp(since) + 1)


def with_own_output(form: Form, notes: list[str]) -> tuple[Form, list[str]]:
    """Slurm empties the output's file, so one with a fixed name must be in the new folder."""
    more = []

    def inside(option: Option) -> Option:
        name, path = option.name, option.value or ""
        is_outside = os.path.normpath(path).startswith(("/", "../")) and not path.startswith("/dev/")
        # One backslash turns all replacement off.
        is_fixed = "\\" in path or not re.search("%[0-9]*[jJA]", path)
        if not (name in ("output", "error") and is_outside and is_fixed):
            return option
        more.append(f"Its {name} goes to the new folder, and not over {path}.")
        return Option(name, PurePosixPath(path).name)

    source = editing.with_changed(form.source, inside)
    return replace(form, source=source), [*notes, *dict.fromkeys(more)]


def _can_move(user: User, old: str, new: str) -> bool:
    """A path below the home need not be an input. The new one must be safe in any quoting."""
    return (
        old != user.home
        and not user.home.startswith(f"{old.rstrip('/')}/")
        and bool(re.fullmatch(r"/[\w./+@-]+", new))
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED:,} more" * (
        len(names) > MOST_NAMED
    )


def _timestamp(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp() if moment[:1].isdigit() else 0


def _run(user: User, *words: str) -> Any:
    return json.loads(user.run("workdir", *words))
