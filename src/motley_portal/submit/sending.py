"""Puts a job's files in a folder of its own and submits them; and finds its form again."""

from __future__ import annotations

import json
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict

from motley_portal.errors import Refused, SignedOut, Unavailable
from motley_portal.gate_client import User
from motley_portal.slurm import recent
from motley_portal.slurm.jobs import Job, queue
from motley_portal.submit import workdir
from motley_portal.submit.form import LARGEST_SOURCE, Form
from motley_portal.submit.script import SCRIPT
from motley_portal.user_files import ANYWHERE, Files

FOLDER = "portal-jobs"
FORM_FILE = "form.json"


def submit(user: User, contents: Mapping[str, str], form: Form | None = None, tag: str = "") -> str:
    """Returns the job's number. The tag ends the folder's name, and the queue holds one job with it."""
    tag = tag or secrets.token_hex(4)
    for job in queue.get().values():
        if job.user == user.name and job.command.endswith(f"-{tag}/{SCRIPT}"):
            return job.family
    files = Files(user)
    folder = f"{user.home}/{FOLDER}/{time.strftime('%Y%m%d-%H%M%S')}-{tag}"
    with ExitStack() as clean_up:
        files.make_folder(folder)
        clean_up.callback(files.remove_folder, folder)
        for name, text in (({FORM_FILE: form_text(form)} if form else {}) | dict(contents)).items():
            files.write(f"{folder}/{name}", text)
        if form and workdir.prepare(user, form):
            clean_up.callback(Files(user, ANYWHERE).remove_folder, form.folder)
        try:
            answer = user.run("sbatch", "--parsable", f"{folder}/{SCRIPT}", folder=folder)
        except Refused as refusal:
            # Where Slurm did not answer, it may still have taken the job.
            if type(refusal) is not Refused or "timed out" in str(refusal):
                clean_up.pop_all()
            raise
        finally:
            queue.invalidate()
        if not (number := answer.strip().partition(";")[0]).isdecimal():
            raise Refused("sbatch made no job. Take options such as --test-only out of the script.")
        clean_up.pop_all()
    recent.forget({number})
    return number


def own_folder(user: User, job: Job) -> str:
    """Where the portal put the files of one of the user's jobs. Empty for a job from elsewhere."""
    # squeue gives the script's path, and sacct the whole command.
    found = re.search(rf"/({FOLDER}/[^/]+)/{re.escape(SCRIPT)}$", job.command)
    return f"{user.home}/{found[1]}" if found and job.user == user.name else ""


def saved_form(user: User, job: Job) -> Form | None:
    """The form that one of the user's jobs was submitted with, while the job's folder is there."""
    try:
        return form_in(user, f"{folder}/{FORM_FILE}") if (folder := own_folder(user, job)) else None
    except (SignedOut, Unavailable):
        raise
    except Refused:
        return None


def form_text(form: Form) -> str:
    return json.dumps({"format": 1, **asdict(form)}, indent=1)


def form_in(user: User, path: str) -> Form:
    try:
        saved = json.loads(Files(user, ANYWHERE).text(path, 8 * LARGEST_SOURCE).encode())
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path} is not JSON: {error}.") from None
    if not isinstance(saved, dict):
        raise Refused(f"{path} is not a saved form.")
    return Form.of(saved)
