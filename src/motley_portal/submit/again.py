"""The form that runs a job again, and notes on what the user should check in it."""

from __future__ import annotations

import functools
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.arrays import tasks_of
from motley_portal.slurm.jobs import Job, queue, recorded
from motley_portal.submit import editing, workdir
from motley_portal.submit.command_line import Command, read_command, read_srun
from motley_portal.submit.directives import FOREIGN, OPTIONS
from motley_portal.submit.form import LARGEST_SOURCE, Form, errors
from motley_portal.submit.offer import Offer
from motley_portal.submit.options import Option, gpus_in, options_of
from motley_portal.submit.sending import own_folder, saved_form
from motley_portal.user_files import ANYWHERE, Files

# These are about the sbatch command itself. The working folder is taken from Slurm's record.
NOT_THE_JOBS = ("parsable", "quiet", "verbose", "wait", "chdir")
FIELDS = {names[0]: field for field, names in OPTIONS.items()}
SIZES = {name for field in ("nodes", "tasks", "cores", "memory") for name in OPTIONS[field]} | {
    "ntasks-per-node"
}
WRAP_HEADING = "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n"


def form_again(
    user: User, job: Job, offer: Offer, in_place: bool = False, task: str = ""
) -> tuple[Form, list[str]]:
    """`task` is the index of the only task of its array that is to run."""
    record = _record(user, job)
    line = record.command if record else ""
    # Someone may have given the portal's job.sh to sbatch by hand.
    is_portals = not line or re.fullmatch(r"\S*sbatch --parsable /.*", line)
    if is_portals and (form := saved_form(user, job)):
        notes, own = list[str](), PurePosixPath(own_folder(user, job))
        had_folder = bool(form.folder) or PurePosixPath(job.folder).name != own.name
    else:
        # Only accounting tells the request apart from what the job was given.
        asked = job._replace(tres=record.requested or job.tres) if record else job
        (form, notes), had_folder = _from_command_line(user, asked, line, offer), True
    first = list[str]()
    if task:
        form, first = _as_one_task(form, job, task)
    if not had_folder:
        return workdir.with_own_output(form, first)
    form = replace(form, folder=job.folder, inputs="", results="", copies_results="")
    if in_place:
        more = [f"It runs in {job.folder} again, and may overwrite the results there."]
    else:
        form, more = workdir.in_new_folder(user, job.folder, _runs(user, job), form)
    return form, first + more + notes


def _runs(user: User, job: Job) -> list[Job]:
    tasks = tasks_of(user, job.array) if job.array else []
    # Older releases of accounting do not keep the output's pattern.
    return [each._replace(output=each.output or job.output) for each in tasks] or [job]


def _as_one_task(form: Form, job: Job, task: str) -> tuple[Form, list[str]]:
    source = editing.with_added(editing.without(form.source, "array"), [Option("array", task)])
    notes = [f"Only task {task} of array {job.array} runs again. The array's page runs them all again."]
    if used := re.search("SLURM_ARRAY_TASK_(?:COUNT|MIN|MAX|STEP)", source):
        notes.append(f"Check the script: {used[0]} is now that of an array with this one task.")
    return replace(form, source=source), notes


def _record(user: User, job: Job) -> Job | None:
    with suppress(Refused):
        found = recorded(user, f"--jobs={job.number}") if settings().has_accounting else []
        return next((each for each in found if each.user == user.name and each.family == job.family), None)
    return None


def _from_command_line(user: User, job: Job, line: str, offer: Offer) -> tuple[Form, list[str]]:
    kept, program = _kept_script(user, job), PurePosixPath(line.partition(" ")[0]).name
    read = functools.cache(functools.partial(_file, user, job))
    command, source = Command(), kept.removeprefix(WRAP_HEADING)
    if program == "sbatch":

        def is_script(path: str) -> bool:
            return bool((kept and job.command.endswith(f"/{PurePosixPath(path).name}")) or read(path))

        command = read_command(line, job, is_script, source.removesuffix("\n") if source != kept else "")
        source = command.wrapped or source or (command.script and read(command.script))
        notes = command.doubts + ([] if kept or command.wrapped else _of_script(user, job, command, source))
    elif line:
        command = read_srun(line, job) if program == "srun" else command
        source = command.wrapped
        notes = [
            f"It was started with {program}, and had no script. Check the script: Slurm does not keep quotes."
        ]
    else:
        notes = [
            "Slurm has no record of its command line, so its arguments and options are missing here. "
            "The sizes are those that it was given."
        ]
    if any(each.name == "dependency" for each in command.options):
        notes.append("It keeps its --dependency. Slurm refuses one on a job that it has forgotten.")
    if line:
        notes.append(f"Its command was: {line[:2000]}")
    notes.append(
        "It gets your login environment, without the variables and modules of the shell that submitted it."
    )
    first, *later = ([each for each in part if each.name not in NOT_THE_JOBS] for part in command.components)
    for component, options in enumerate(later, 1):
        source = editing.with_added(source, [*map(_on_one_line, options)], component)
    form = _with_options(
        Form.of({"source": source, "arguments": shlex.join(command.arguments)}), first, offer
    )
    named = options_of(form.source.split("\n")) | {each.name: each.value or "" for each in first}
    sizes = dict[str, str]()
    if not ((line and source) or _is_foreign(form) or SIZES & named.keys()):
        sizes, cpus = _sizes(user, job), job.resources.get("cpu", "1")
        if "ntasks" not in sizes and cpus != "1":
            notes.append(
                f"It had {cpus} cores in all. Slurm has not kept how many tasks shared them, "
                "so give Tasks and Cores per task."
            )
    return _with_record(form, job, offer, named, sizes), notes


def _sizes(user: User, job: Job) -> dict[str, str]:
    """Only slurmctld knows how the job's CPUs were divided into tasks."""
    nodes = _nodes(job)
    sizes = {"nodes": str(nodes), "mem": job.resources.get("mem", "") * (nodes == 1)}
    with suppress(Refused):
        shown = user.run("scontrol", "show", "job", job.address) if job.number in queue.get() else ""
        if found := re.search(r"(?m)^ +NumNodes=.* NumTasks=([1-9][0-9]*) CPUs/Task=([1-9][0-9]*)", shown):
            sizes |= {"ntasks": found[1], "cpus-per-task": found[2]}
    return sizes


def _nodes(job: Job) -> int:
    return int(count) if (count := job.resources.get("node", "")).isdecimal() else 1


def _is_foreign(form: Form) -> bool:
    return any(line.startswith(FOREIGN) for line in form.source.split("\n"))


def _kept_script(user: User, job: Job) -> str:
    """The script as it was submitted. Accounting has it only with AccountingStoreFlags=job_script."""
    with suppress(Refused):
        if job.number in queue.get() and (
            text := user.run("scontrol", "write", "batch_script", job.number, "-")
        ):
            return text
    with suppress(Refused):
        text = (
            user.run("sacct", "--batch-script", f"--jobs={job.family}") if settings().has_accounting else ""
        )
        if found := re.search(r"(?s)\n-{20,}\n(#!.*?\n)\n?(?:Batch Script for \d|\Z)", text):
            return found[1]
    return ""


def _file(user: User, job: Job, path: str) -> str:
    with suppress(Refused):
        text = Files(user, ANYWHERE).text(str(PurePosixPath(job.folder, path)), LARGEST_SOURCE)
        return text if text.startswith("#!") else ""
    return ""


def _of_script(user: User, job: Job, command: Command, source: str) -> list[str]:
    path = str(PurePosixPath(job.folder, command.script))
    if not source:
        where = f"{path} is gone or cannot be read" if command.script else "It came on standard input"
        return [f"Slurm has not kept the script. {where}. Type it, or choose its file."]
    if workdir.has_changed(user, path, job.submitted):
        return [f"{path} has changed since the job was submitted. This is its present text."]
    if not command.script.startswith("/") and any(each.name == "chdir" for each in command.options):
        return [f"Check the script: it is {path}, but sbatch may have been run in another folder."]
    return []


def _with_options(form: Form, options: list[Option], offer: Offer) -> Form:
    """An option goes into its field. One that has none becomes a line after the script's own."""
    added = []
    for option in {each.name: each for each in options}.values():
        values = _as_fields(option)
        if values and not errors(Form.of(values | {"source": "true"}), offer):
            form = Form.of(vars(form) | values)
        else:
            added.append(_on_one_line(option))
    return replace(form, source=editing.with_added(form.source, added))


def _on_one_line(option: Option) -> Option:
    return option._replace(value=option.value and option.value.replace("\n", " "))


def _as_fields(option: Option) -> dict[str, str]:
    name, value = option.name, option.value or ""
    if name == "gres" and "," not in value and (gpus := gpus_in({name: value})):
        return {"gpus": str(gpus[0].number), "gpu_type": gpus[0].type}
    if name == "mem" and value.isdecimal():
        return {"memory": f"{value}M"} if value.strip("0") else {}
    return {FIELDS[name]: value} if name in FIELDS else {}


def _with_record(form: Form, job: Job, offer: Offer, named: dict[str, str], sizes: dict[str, str]) -> Form:
    """Fills in what nothing else names. A variable such as SBATCH_ACCOUNT may have asked for it."""
    had, nodes, is_foreign = job.resources, _nodes(job), _is_foreign(form)
    facts = {"job-name": re.sub(r"[\x00-\x1f\x7f]", " ", job.name), "partition": job.partition}
    facts |= {"account": job.account, "qos": job.qos, "time": job.limit if job.limit[:1].isdigit() else ""}
    facts |= sizes
    if had.get("gres/gpu", "").isdecimal() and not gpus_in(named) and not is_foreign:
        kind = next((key.removeprefix("gres/") for key in had if key.startswith("gres/gpu:")), "gpu")
        facts["gres"] = f"{kind}:{-(-int(had['gres/gpu']) // nodes)}"
    first = cluster.nodes.get().get(re.sub(r"\[([0-9]+).*|,.*", r"\1", job.nodes))
    # A job follows the architecture of the host that submits it, which is now the portal's.
    if first and len(offer.architectures) > 1 and "constraint" not in named and not is_foreign:
        form = replace(form, arch=first.arch)
    for name, value in facts.items():
        values = _as_fields(Option(name, value)) if value and name not in named else {}
        if not errors(Form.of(values | {"source": "true"}), offer):
            form = Form.of(vars(form) | values)
    return form
