# Managed by Motley. Changes made here are lost.
"""qsub: hands a request to sbatch, or to salloc."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import job as on_node
from .cluster import Cluster
from .job import SOURCE, WRAPPED, Job, given_environment
from .options import array_letter, check_options, group, is_interactive, scheduling_flags, umask
from .paths import missing_folders, output_files, pattern, stated_path
from .request import Request, parse, read_request, read_script
from .resources import allocate
from .values import Refused, about, is_true

PYTHON = ("/usr/bin/python3", "-IS")
KEPT = ("HOME", "USER", "LOGNAME", "SHELL", "LANG", "TZ", "SLURM_CONF", "SLURM_CONF_SERVER")
OF_THE_TERMINAL = ("TERM", "DISPLAY", "XAUTHORITY")
USAGE = """\
usage: qsub [-a time] [-A account] [-C prefix] [-d folder] [-e path] [-f] [-F arguments] [-h] [-I [-x] [-X]]
    [-j oe|eo|n] [-J range] [-l resources] [-L tasks] [-m abe] [-M addresses] [-n] [-N name] [-o path]
    [-q queue] [-r y|n] [-S shell] [-t range] [-v variables] [-V] [-w folder] [-W attributes] [-z]
    [script | - | -- program [arguments]]
Submits a script of Torque or PBS Pro to Slurm. -b -c -i -k -K -p -P -R -T are passed over with a notice."""


class Submission(NamedTuple):
    request: Request
    job: Job
    flags: list[str]
    environment: dict[str, str]
    folders: list[Path]
    umask: int | None
    group: str


def job_environment(request: Request, own: dict[str, str], folder: Path) -> dict[str, str]:
    """The environment for sbatch, which hands it to the job, so that no value is on a command line."""
    kept = KEPT + OF_THE_TERMINAL * is_interactive(request)
    # A job that submits the next must not pass on what describes itself.
    inherited = {
        key: value
        for key, value in own.items()
        if key in kept or ("V" in request.options and not key.startswith(("SLURM", "PBS_")))
    }
    names = ("HOME", "LANG", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ")
    origin = {f"PBS_O_{key}": own.get(key, "") for key in names} | {
        "PBS_O_WORKDIR": str(folder),
        "PBS_O_HOST": socket.gethostname(),
        "PBS_O_SYSTEM": os.uname().sysname,
    }
    return {"PATH": "/usr/local/bin:/usr/bin:/bin", **inherited, **request.variables, **origin}


def read_operands(words: list[str]) -> tuple[Request, str, str, list[str]]:
    """The request, the name that the job has by default, the script, and the arguments or the command."""
    place = words.index("--") if "--" in words else len(words)
    (typed, files), command = parse(words[:place]), words[place + 1 :]
    bare = read_request("", typed)
    if is_interactive(bare) and "x" in bare.options:
        if not (operands := files + command):
            raise Refused("-x needs the command to run")
        return bare, Path(operands[0].strip().partition(" ")[0]).name, "", ["-c", " ".join(operands)]
    if len(files) + bool(command) > 1:
        raise Refused('give one script; its arguments go in -F "..."')
    if command:
        return bare, "STDIN", "", ["-c", shlex.join(command)] if is_interactive(bare) else command
    if files and files != ["-"]:
        name, script = Path(files[0]).name, read_script(Path(files[0]).read_bytes())
    else:
        name, script = "STDIN", "" if is_interactive(bare) else read_script(sys.stdin.buffer.read())
    request = read_request(script, typed)
    if is_interactive(request):
        return request, name, "", []
    if not script.strip():
        request.notices.append("the script is empty, so the job will do nothing")
    try:
        return request, name, script or "\n", shlex.split(request.options.get("F", ""))
    except ValueError as error:
        raise Refused(f"-F: {error}") from None


def prepare(words: list[str], cluster: Cluster, own: dict[str, str]) -> Submission:
    """Works out the job and its flags from qsub's arguments. Changes nothing."""
    request, name, script, arguments = read_operands(words)
    check_options(request)
    options, resources, name = request.options, request.resources, request.options.get("N") or name
    allocation = allocate(request, cluster)
    flags = [*scheduling_flags(request, allocation), f"--job-name={name}"]
    # By the name that the user came by, which may be the only one that the nodes have.
    is_current = os.path.realpath(own.get("PWD", "/")) == os.getcwd() and os.path.isabs(own.get("PWD", ""))
    here, user = Path(own["PWD"]) if is_current else Path.cwd(), pwd.getpwuid(os.getuid())
    known = {"HOME": user.pw_dir, "USER": user.pw_name, **own, **job_environment(request, own, here)}
    stated = {key: stated_path(f"-{key}", options[key], known) for key in "dw" if key in options}
    for letter, path in stated.items():
        if not path.is_dir():
            raise Refused(f"-{letter} {options[letter]}: there is no folder {path}")
    environment = job_environment(
        request, own, Path(os.path.normpath(stated.get("w", stated.get("d", here))))
    )
    with about("-l wd"):
        start = stated.get("d", here if is_true(resources.get("wd", "false")) else Path(known["HOME"]))
    if "d" in stated:
        environment["PBS_O_INITDIR"] = os.path.normpath(start)
    hooks = {
        key: stated_path(f"-l {key}", resources[key], known)
        for key in ("prologue", "epilogue")
        if key in resources
    }
    for key, path in hooks.items():
        if not os.access(path, os.X_OK):
            request.notices.append(
                f"-l {key}: {path} is no program here; a node that lacks it goes on without"
            )
    files = []
    if not is_interactive(request):
        known |= environment
        if "_QUEUE" in options.get("o", "") + options.get("e", ""):
            queues = (node.partition for node in cluster.nodes_of(allocation.flags["partition"]))
            known |= dict.fromkeys(("PBS_QUEUE", "PBS_O_QUEUE"), next(queues, ""))
        files = output_files(request, name, known, cluster)
        flags += [f"--chdir={start}", f"--output={pattern(files[0])}", f"--error={pattern(files[1])}"]
    job = Job(
        programs=cluster.programs,
        name=name,
        layout=allocation.layout,
        folder=os.path.normpath(start),
        login_shell=user.pw_shell or "/bin/sh",
        shells=options.get("S", ""),
        # With a least time, Slurm settles the limit when the job starts.
        walltime=0 if allocation.flags.get("time-min") else allocation.walltime,
        array_letter=array_letter(request),
        is_interactive=is_interactive(request),
        has_sandbox=request.attributes.get("sandbox", "").upper() == "PRIVATE",
        warning_signal=allocation.warning_signal,
        prologue=str(hooks.get("prologue", "")),
        epilogue=str(hooks.get("epilogue", "")),
        resources=",".join(f"{key}={value}" for key, value in resources.items()),
        arguments=tuple(arguments),
        script=script,
    )
    folders = missing_folders(files, request, cluster)
    return Submission(request, job, flags, environment, folders, umask(request), group(request))


def source_of(job: Job) -> str:
    """Holds the user's script, as Torque runs it as it was when submitted."""
    return f"#!{' '.join(PYTHON)}\n{Path(on_node.__file__).read_text()}\n\nsys.exit(run({job!a}))\n"


def in_group(name: str, words: list[str], environment: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """A job has the group of the process that submits it."""
    if not name:
        return words, environment
    wrapped = {f"{WRAPPED}{number}": "=".join(item) for number, item in enumerate(environment.items())}
    return ["/usr/bin/sg", name, "-c", f"exec {shlex.join(words)}"], environment | wrapped


def causes(submission: Submission, cluster: Cluster) -> Iterator[str]:
    """Likely reasons why Slurm refused the job, which its own message leaves out."""
    flags = dict(flag[2:].split("=", 1) for flag in submission.flags if "=" in flag)
    queues = sorted({node.partition for node in cluster.nodes})
    if unknown := set(flags.get("partition", "").split(",")) - {"", *queues}:
        yield f"there is no queue {min(unknown)}; these are: {', '.join(queues)}"
    if unknown := set(re.findall(r"(?<![*\w])\w[\w.=-]*", flags.get("constraint", ""))) - cluster.features:
        yield f"no node has the property {min(unknown)}; these are: {', '.join(sorted(cluster.features))}"
    requested = (flag for flag in submission.flags if not re.match("--(job-name|chdir|output|error)=", flag))
    yield f"Slurm was asked for {' '.join(requested)}"


def submit(submission: Submission) -> int:
    job, programs = submission.job, submission.job.programs
    if submission.umask is not None:
        os.umask(submission.umask)
    if job.is_interactive:
        # Asked for by name, this step needs no use_interactive_step. It leaves all CPUs to those that follow.
        step = [f"{programs}/srun", "--interactive", "--preserve-env", *["--pty"] * sys.stdin.isatty()]
        words = [f"{programs}/salloc", *submission.flags, *step, *PYTHON, "-c"]
        words.append(f"import os; exec(os.environ['{SOURCE}'])")
        words, environment = in_group(submission.group, words, submission.environment)
        os.execve(words[0], words, environment | {SOURCE: source_of(job)})
    words = [f"{programs}/sbatch", "--parsable", "--ignore-pbs", *submission.flags]
    words, environment = in_group(submission.group, words, submission.environment)
    for folder in submission.folders:
        folder.mkdir(exist_ok=True)
    quiet = subprocess.DEVNULL if "z" in submission.request.options else None
    status = subprocess.run(words, input=source_of(job).encode(), env=environment, stdout=quiet).returncode
    for folder in reversed(submission.folders) if status else ():
        with contextlib.suppress(OSError):
            folder.rmdir()
    return status


def main(programs: str, words: list[str]) -> int:
    cluster = Cluster(programs)
    if words in (["--version"], ["--about"]):
        print(f"qsub of Motley, for {cluster.query('sbatch', '--version').strip()}")
        return 0
    submission = prepare(words, cluster, given_environment())
    for notice in dict.fromkeys(submission.request.notices):
        print(f"qsub: {notice}", file=sys.stderr, flush=True)
    # With --wait, the status is the job's own.
    if (status := submit(submission)) and "--wait" not in submission.flags:
        with contextlib.suppress(Refused, OSError):
            for cause in causes(submission, cluster):
                print(f"qsub: {cause}", file=sys.stderr)
    return status
