"""Puts a job's files in a folder of its own and submits them; and finds them again."""

from __future__ import annotations

import json
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import PurePosixPath

from motley_portal.errors import Forbidden, Missing, Refused
from motley_portal.gate_client import User
from motley_portal.slurm.jobs import Job, queue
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
            return job.label.partition("_")[0]
    files = Files(user)
    folder = f"{user.home}/{FOLDER}/{time.strftime('%Y%m%d-%H%M%S')}-{tag}"
    files.make_folder(folder)
    saved = {FORM_FILE: json.dumps({"format": 1, **asdict(form)}, indent=1)} if form else {}
    for name, text in (saved | dict(contents)).items():
        files.write(f"{folder}/{name}", text)
    try:
        answer = user.run("sbatch", "--parsable", f"{folder}/{SCRIPT}", folder=folder)
    except Refused as refusal:
        # Where Slurm did not answer, it may still have taken the job.
        if type(refusal) is Refused and "timed out" not in str(refusal):
            files.remove_folder(folder)
        raise
    finally:
        queue.invalidate()
    return answer.strip().partition(";")[0]


def saved_form(user: User, job: Job) -> Form | None:
    """The form that one of the user's jobs was submitted with, while the job's folder is there."""
    # squeue gives the script's path, and sacct the whole command.
    found = re.search(rf"/({FOLDER}/[^/]+)/{re.escape(SCRIPT)}$", job.command)
    if found and job.user == user.name:
        with suppress(Missing, Forbidden, ValueError, TypeError):
            text = Files(user, ANYWHERE).text(f"{user.home}/{found[1]}/{FORM_FILE}", 8 * LARGEST_SOURCE)
            return Form.of(json.loads(text))
    return None


def form_of(user: User, job: Job) -> Form:
    """The form that a job was submitted with. For one from the command line, it is filled in from Slurm."""
    if saved := saved_form(user, job):
        return saved
    files = Files(user, ANYWHERE)
    form = Form(
        name=job.name,
        source=_script_of(user, job, files),
        folder=job.folder,
        partition=job.partition if "," not in job.partition else "",
        account=job.account,
        qos=job.qos,
        time=job.limit if job.limit[:1].isdigit() else "",
    )
    if "#SBATCH" in form.source:
        return form
    had = job.resources
    nodes = int(had["node"]) if had.get("node", "").isdigit() else 1
    gpus = str(int(had.get("gres/gpu", 0)) // nodes or "")
    memory = had.get("mem", "") if nodes == 1 else ""
    return replace(form, nodes=str(nodes), tasks=had.get("cpu", ""), gpus=gpus, memory=memory)


def _script_of(user: User, job: Job, files: Files) -> str:
    with suppress(Refused):
        if job.number in queue.get() and (
            text := user.run("scontrol", "write", "batch_script", job.number, "-")
        ):
            return text
    if wrapped := re.search(r"(?s) --wrap[= ](.*)", job.command):
        return wrapped[1]
    for word in (word for word in job.command.split()[1:] if not word.startswith("-")):
        with suppress(Refused):
            if (text := files.text(str(PurePosixPath(job.folder, word)), LARGEST_SOURCE)).startswith("#!"):
                return text
    raise Missing(f"Job {job.label} has no script, or its script is gone.")
