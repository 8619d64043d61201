# Managed by Motley. Changes made here are lost.
"""Runs on the job's first node, and gives the script what Torque gave it.

qsub copies this file into each job, so that a queued job outlives an upgrade. It imports no neighbour.
"""

from __future__ import annotations

import contextlib
import grp
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

# Slurm sends this for -l signal, and the script gets the one that it asked for.
WARNING = signal.SIGURG
PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
# Variables travel as NAME=VALUE under this prefix where a setuid program would drop them.
WRAPPED = "MOTLEY_VARIABLE_"
SOURCE = "MOTLEY_JOB"


class Share(NamedTuple):
    """What each of some nodes was asked for. With no `hosts`, they are any."""

    nodes: int
    ranks: int
    gpus: int
    hosts: list[str]


class Layout(NamedTuple):
    """With no `shares`, Slurm chose how many tasks each node has."""

    shares: list[Share]
    ranks_per_task: int
    threads: int


class Job(NamedTuple):
    programs: str
    name: str
    layout: Layout
    folder: str
    login_shell: str
    shells: str = ""
    walltime: int = 0
    array_letter: str = ""
    is_interactive: bool = False
    has_sandbox: bool = False
    warning_signal: int = 0
    prologue: str = ""
    epilogue: str = ""
    resources: str = ""
    arguments: tuple[str, ...] = ()
    script: str = ""


def given_environment() -> dict[str, str]:
    """Not os.environ, to which Python adds a locale."""
    items = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    found = dict(item.split("=", 1) for item in items if "=" in item)
    found.pop(SOURCE, None)
    wrapped = dict(found.pop(key).split("=", 1) for key in list(found) if key.startswith(WRAPPED))
    return wrapped | found


def query(job: Job, program: str, *words: str) -> str:
    return subprocess.run([f"{job.programs}/{program}", *words], stdout=subprocess.PIPE, text=True).stdout


def per_node(text: str) -> list[int]:
    """Slurm writes counts like 2(x3),1."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", text)
    return [int(tasks) for tasks, times in runs for _ in range(int(times or 1))]


def assign(layout: Layout, hosts: list[str], slurm: dict[str, str]) -> dict[str, Share]:
    """Each host's share, with this host first."""
    here = slurm["SLURMD_NODENAME"]
    free = dict.fromkeys(sorted(hosts, key=lambda host: host != here))
    if not layout.shares:
        tasks = dict(zip(hosts, per_node(slurm["SLURM_TASKS_PER_NODE"])))
        return {host: Share(1, tasks[host] * layout.ranks_per_task, 0, []) for host in free}
    found = {}
    # Shares with the fewest eligible hosts choose first. Slurm has allocated enough nodes of each type.
    for share in sorted(layout.shares, key=lambda share: len(share.hosts) or sys.maxsize):
        eligible = set(share.hosts)
        for host in sorted(free, key=lambda host: host not in eligible)[: share.nodes]:
            found[host] = share
            del free[host]
    return dict(sorted(found.items(), key=lambda item: (item[0] != here, layout.shares.index(item[1]))))


def gpu_lines(shares: dict[str, Share], slurm: dict[str, str]) -> list[str]:
    """PBS_GPUFILE, with CUDA's numbers. Where Slurm confines a job, its GPUs count from 0 on every node."""
    lines = []
    for host, share in shares.items():
        numbers = [str(number) for number in range(share.gpus)]
        if host == slurm["SLURMD_NODENAME"]:
            wanted = share.gpus or int(slurm.get("SLURM_GPUS_ON_NODE", 0))
            visible = re.findall(r"(?:^|,)(\d+)(?=,|$)", slurm.get("CUDA_VISIBLE_DEVICES", ""))
            numbers = (visible or [str(number) for number in range(wanted)])[:wanted]
        lines += [f"{host}-gpu{number}" for number in numbers]
    return lines


def slurm_seconds(text: str) -> int:
    """Parses a time like 1-02:00:00. No limit is 0; backfill gives such a job one of a year."""
    parts = re.findall(r"\d+", text)
    time = sum(int(part) * unit for part, unit in zip(reversed(parts), (1, 60, 3600, 86400)))
    return 0 if time == 365 * 86400 else time


def pbs_time(time: int) -> str:
    return f"{time // 3600:02}:{time // 60 % 60:02}:{time % 60:02}"


def walltime(job: Job, slurm: dict[str, str]) -> int:
    if job.walltime:
        return job.walltime
    task = slurm.get("SLURM_ARRAY_TASK_ID") if job.array_letter else None
    number = f"{slurm['SLURM_ARRAY_JOB_ID']}_{task}" if task else slurm["SLURM_JOB_ID"]
    return slurm_seconds(query(job, "squeue", "--noheader", f"--jobs={number}", "--format=%l"))


def job_variables(job: Job, slurm: dict[str, str], folder: Path) -> dict[str, str]:
    hosts = query(job, "scontrol", "show", "hostnames", slurm["SLURM_JOB_NODELIST"]).split()
    shares = assign(job.layout, hosts, slurm)
    lines = [host for host, share in shares.items() for _ in range(share.ranks)]
    files = {"PBS_NODEFILE": lines, "PBS_GPUFILE": gpu_lines(shares, slurm), "PBS_MICFILE": []}
    for name, content in files.items():
        (folder / name.lower()).write_text("".join(f"{line}\n" for line in content))
    found = {name: str(folder / name.lower()) for name in files} | {
        "PBS_ENVIRONMENT": "PBS_INTERACTIVE" if job.is_interactive else "PBS_BATCH",
        "PBS_JOBID": slurm["SLURM_JOB_ID"],
        "PBS_JOBNAME": job.name,
        "PBS_JOBCOOKIE": os.urandom(16).hex().upper(),
        "PBS_QUEUE": slurm["SLURM_JOB_PARTITION"],
        "PBS_O_QUEUE": slurm["SLURM_JOB_PARTITION"],
        "PBS_SERVER": slurm["SLURM_CLUSTER_NAME"],
        "PBS_O_SERVER": slurm["SLURM_CLUSTER_NAME"],
        "PBS_NUM_NODES": str(len(hosts)),
        "PBS_NUM_PPN": str((job.layout.shares or list(shares.values()))[0].ranks),
        "PBS_NP": str(len(lines)),
        "PBS_NODENUM": "0",
        "PBS_VNODENUM": "0",
        "PBS_TASKNUM": "1",
        "PBS_WALLTIME": str(walltime(job, slurm) or ""),
        "NCPUS": str(job.layout.threads or ""),
        "OMP_NUM_THREADS": str(job.layout.threads or ""),
    }
    if job.array_letter:
        array, index = slurm["SLURM_ARRAY_JOB_ID"], slurm["SLURM_ARRAY_TASK_ID"]
        found |= {"PBS_JOBID": f"{array}[{index}]", "PBS_ARRAY_ID": f"{array}[]"}
        found |= {"PBS_ARRAYID": index, "PBS_ARRAY_INDEX": index}
        found["PBS_JOBNAME"] += f"-{index}" * (job.array_letter == "t")
    ranks = [shares[host].ranks for host in hosts]
    # mpirun and srun count by these, and must start what the node file lists.
    if all(ranks) and ranks != per_node(slurm["SLURM_TASKS_PER_NODE"]):
        found |= dict.fromkeys(("SLURM_NTASKS", "SLURM_NPROCS"), str(len(lines)))
        found["SLURM_TASKS_PER_NODE"] = ",".join(map(str, ranks))
        found["SLURM_OVERCOMMIT"] = "1" * (len(lines) > sum(per_node(slurm["SLURM_JOB_CPUS_PER_NODE"])))
        for name in ("SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"):
            slurm.pop(name, None)
    return {name: value for name, value in found.items() if value}


def shells(job: Job, host: str) -> tuple[str, str]:
    """The login shell, and what reads a script that names no interpreter."""
    stated = {
        at.partition(".")[0]: path for path, _, at in (item.partition("@") for item in job.shells.split(","))
    }
    chosen = stated.get(host) or stated.get("") or job.login_shell
    return chosen if chosen.endswith("sh") else job.login_shell, chosen


def command_line(job: Job, folder: Path, shell: str, interpreter: str) -> str:
    """The script is read by its interpreter, as /tmp may forbid running a file."""
    words = list(job.arguments)
    if job.script or not words:
        (folder / "script").write_bytes(job.script.encode("utf-8", "surrogateescape"))
        named = job.script.partition("\n")[0][2:].partition(" #")[0].split() if job.script[:2] == "#!" else []
        words = [*(named or [interpreter]), str(folder / "script"), *words]
    line = shlex.join(words)
    return re.sub("[!\n]", r"\\\g<0>", line) if shell.endswith("csh") else line


def signal_all(child: subprocess.Popen[bytes], number: int) -> None:
    """Slurm signals only this process, and Torque all. srun is spared: it would kill its tasks at once."""
    children: dict[int, list[int]] = {}
    for process in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            start, _, fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")
            if not start.endswith(b"(srun"):
                children.setdefault(int(fields.split()[1]), []).append(process)
    family = [child.pid] if child.returncode is None else []
    for process in family:
        family += children.pop(process, [])
        with contextlib.suppress(OSError):
            os.kill(process, number)


def run_shell(job: Job, environment: dict[str, str], folder: Path) -> int:
    shell, interpreter = shells(job, environment["SLURMD_NODENAME"])
    environment["SHELL"] = shell
    # The dash makes a login shell of any, csh too.
    words = [f"-{Path(shell).name}"]
    if job.is_interactive:
        child = subprocess.Popen([*words, *job.arguments], executable=shell, env=environment)
    else:
        line = f"exec {command_line(job, folder, shell, interpreter)} </dev/null\n"
        (folder / "start").write_bytes(os.fsencode(line))
        with (folder / "start").open() as start:
            child = subprocess.Popen(words, executable=shell, env=environment, stdin=start)
    for number in PASSED_ON:
        # A terminal signals the shell itself.
        signal.signal(number, lambda number, _: None if job.is_interactive else child.send_signal(number))
    for_all: dict[int, int] = {signal.SIGTERM: signal.SIGTERM, WARNING: job.warning_signal}
    for caught in for_all:
        signal.signal(caught, lambda got, _: signal_all(child, for_all[got]))
    status = child.wait()
    return status if status >= 0 else 128 - status


def group_name() -> str:
    try:
        return grp.getgrgid(os.getgid()).gr_name
    except KeyError:
        return str(os.getgid())


def run_hook(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    """Runs a prologue or epilogue. As under Torque, the job goes on if it cannot be started."""
    try:
        return subprocess.call([path, *arguments], env=environment, stdin=subprocess.DEVNULL) if path else 0
    except OSError as error:
        print(f"qsub: {path} was not run: {error.strerror}", file=sys.stderr)
        return 0


def run_in(job: Job, folder: Path) -> int:
    environment = given_environment()
    environment |= job_variables(job, environment, folder)
    place = tempfile.mkdtemp(prefix="pbs.", dir=job.folder) if job.has_sandbox else job.folder
    os.chdir(place)
    environment["PBS_JOBDIR"] = environment["PWD"] = place
    owner = [environment["PBS_JOBID"], environment.get("USER", ""), group_name(), environment["PBS_JOBNAME"]]
    charged = [environment["PBS_QUEUE"], environment.get("SLURM_JOB_ACCOUNT", "")]
    if status := run_hook(job.prologue, [*owner, job.resources, *charged], environment):
        print(f"qsub: the job was not run, as its prologue failed with {status}", file=sys.stderr)
        return 1
    start = os.times().elapsed
    status, times = run_shell(job, environment, folder), os.times()
    spent = {
        "cput": round(times.children_user + times.children_system),
        "walltime": round(times.elapsed - start),
    }
    used = ",".join(f"{key}={pbs_time(time)}" for key, time in spent.items())
    run_hook(
        job.epilogue, [*owner, str(os.getsid(0)), job.resources, used, *charged, str(status)], environment
    )
    if job.has_sandbox:
        # Nothing was staged out, so what the script left there stays.
        with contextlib.suppress(OSError):
            os.rmdir(place)
    return status


def run(job: Job) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    folder = Path(tempfile.mkdtemp(prefix="pbs."))
    try:
        return run_in(job, folder)
    except OSError as error:
        print(f"qsub: the job could not start: {error}", file=sys.stderr)
        return 1
    finally:
        shutil.rmtree(folder, ignore_errors=True)
