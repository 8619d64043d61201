# Managed by Motley. Changes made here are lost.
"""qstat: shows jobs in Torque's three forms."""

from __future__ import annotations

import os
import re
import signal
import socket
from collections.abc import Iterator
from datetime import datetime

from .cluster import Cluster
from .job import pbs_time, slurm_seconds
from .listing import UNKNOWN_JOB, Listed, by_array, list_jobs, named_jobs, printable
from .request import parse
from .values import Refused

USAGE = """\
usage: qstat [-f | -a] [-i | -r] [-c] [-n [-1]] [-t] [-u users] [job | queue]...
       qstat -q | -Q
A job is like 12, 12[] or 12[3]. With -t, each task of an array has its own line."""
BRIEF = {"Job id": 19, "Name": 16, "Username": 15, "Time Use": 8, "S": 1, "Queue": 15}
WIDE = {"Job id": 20, "Username": 8, "Queue": 8, "Name": 20, "SessID": 6, "NDS": 5, "TSK": 5}
WIDE |= {"Memory": 8, "Time": 9, "S": 1, "Elapsed": 9}
STATES_SHOWN = {"i": "QHW", "r": "RS", "c": "RESQWH"}
# Torque adds this to the number of the signal that ended a job.
SIGNALLED = 256
# What scontrol puts in the paths of tasks that still share one record.
NO_TASK = "4294967294"


def clock(slurm_time: str) -> str:
    return pbs_time(slurm_seconds(slurm_time))


def limit(job: Listed) -> str:
    return pbs_time(time) if (time := slurm_seconds(job.limit)) else ""


def memory(job: Listed) -> str:
    size = re.search(r"\bmem=([\d.]+[KMGTP])", job.tres)
    return f"{size[1].lower()}b" if size else ""


def date(text: str) -> str:
    return datetime.fromisoformat(text).ctime() if text[:1].isdecimal() else ""


def line(widths: dict[str, int], *cells: str) -> str:
    return " ".join((cell or "--").ljust(width) for cell, width in zip(cells, widths.values())).rstrip()


def heading(widths: dict[str, int]) -> list[str]:
    return [line(widths, *widths), line(widths, *("-" * width for width in widths.values()))]


def word(name: str, width: int) -> str:
    """Scripts count the columns by their spaces."""
    return name.replace(" ", "_")[:width]


def brief(jobs: list[Listed]) -> Iterator[str]:
    yield from heading(BRIEF)
    for job in jobs:
        name = word(job.name, BRIEF["Name"])
        yield line(BRIEF, job.label, name, job.user, clock(job.used), job.state, job.partition)


def wide(jobs: list[Listed], hosts: dict[str, str], joint: str) -> Iterator[str]:
    yield from ("", f"{socket.gethostname()}:", line(WIDE, *" " * 7, "Req'd", "Req'd"), *heading(WIDE))
    for job in jobs:
        start = (job.label, job.user, job.partition, word(job.name, WIDE["Name"]), "", job.nodes, job.cpus)
        text = line(WIDE, *start, memory(job), limit(job), job.state, clock(job.used))
        yield f"{text}{joint}{hosts[job.label] or '--'}" if hosts else text


def details(cluster: Cluster, jobs: list[Listed], are_named: bool) -> dict[str, str]:
    """What scontrol says of each job. An array as a whole has nothing."""
    single = [job for job in jobs if job.task or not job.array]
    queries = [[each] for each in dict.fromkeys(job.array or job.number for job in single)]
    texts: dict[str, str] = {}
    for query in queries if are_named else [[]]:
        text = cluster.query("scontrol", "--all", "--details", "show", "job", *query)
        texts |= dict(re.findall(r"^JobId=(\d+) (.*?)(?=^JobId=|\Z)", text, re.MULTILINE | re.DOTALL))
    return dict.fromkeys((job.label for job in jobs), "") | {
        job.label: texts.get(job.number, "") for job in single
    }


def exec_host(cluster: Cluster, detail: str) -> str:
    return "+".join(
        f"{host}/{cpus}"
        for hosts, cpus in re.findall(r"^ +Nodes=(\S+) CPU_IDs=(\S+)", detail, re.MULTILINE)
        for host in cluster.hostnames(hosts)
    )


def exit_status(job: Listed, detail: str) -> str:
    ended = re.search(r"^ +Requeue=.* ExitCode=(\d+):(\d+)", detail, re.MULTILINE)
    if job.state != "C" or not ended:
        return ""
    code, killer = int(ended[1]), int(ended[2])
    # A shell reports a signal as 128 plus its number, and a job that was cancelled before it ran has 0.
    if job.slurm_state not in ("COMPLETED", "FAILED") and (code > 128 or not code):
        killer = killer or max(code - 128, 0) or signal.SIGTERM
    elif job.slurm_state == "FAILED" and not (code or killer):
        code = 1
    return str(SIGNALLED + killer if killer else code)


def full(cluster: Cluster, job: Listed, detail: str) -> str:
    paths = dict(re.findall(r"^ +Std(Out|Err)=(.*)", detail.replace(NO_TASK, job.task), re.MULTILINE))
    attributes = {
        "Job_Name": job.name,
        "Job_Owner": f"{job.user}@{job.origin}",
        "resources_used.walltime": clock(job.used) if job.used and job.state in "RESC" else "",
        "job_state": job.state,
        "queue": job.partition,
        "Account_Name": job.account.replace("(null)", ""),
        "ctime": date(job.submitted),
        "Error_Path": printable(paths.get("Err", "")),
        "exec_host": exec_host(cluster, detail),
        "interactive": "True" * (job.is_batch == "0"),
        "Output_Path": printable(paths.get("Out", "")),
        "Priority": job.priority,
        "qtime": date(job.submitted),
        "Resource_List.mem": memory(job),
        "Resource_List.ncpus": job.cpus,
        "Resource_List.nodect": job.nodes,
        "Resource_List.walltime": limit(job),
        "euser": job.user,
        "egroup": job.group,
        "comment": job.reason * (job.reason != "None"),
        "exit_status": exit_status(job, detail),
        "start_time": date(job.start) if job.state in "RESC" else "",
        "comp_time": date(job.end) if job.state == "C" else "",
    }
    lines = (f"    {key} = {value}\n" for key, value in attributes.items() if value)
    return f"Job Id: {job.label}\n{''.join(lines)}"


def chosen(cluster: Cluster, options: dict[str, str], operands: list[str]) -> list[Listed]:
    """The jobs of the named queues, or of all, that the options select."""
    queues = {each.partition("@")[0] for each in operands} - {""}
    for queue in queues:
        if not cluster.nodes_of(queue):
            raise Refused(f"there is no queue {queue}; `sinfo` lists them")
    users = {each.partition("@")[0] for each in options.get("u", "").split(",")} - {"", "*"}
    jobs = list_jobs(cluster, *["--array"] * ("t" in options))
    return [
        job
        for job in (jobs if "t" in options else by_array(jobs))
        if (not queues or queues.intersection(job.partition.split(",")))
        and (not users or job.user in users)
        and all(job.state in states for letter, states in STATES_SHOWN.items() if letter in options)
    ]


def main(programs: str, words: list[str]) -> int:
    found, operands = parse(words, "1aBcefGiMnqQrRstu:wW:x", "qstat")
    cluster, options = Cluster(programs), dict(found)
    if "x" in options:
        raise Refused("-x: there is no XML, and `sacct` has the jobs that ended long ago")
    if options.keys() & set("BqQ"):
        # There, this command has taken the place of Slurm's.
        if programs == "/usr/local/bin" or not os.path.exists(f"{programs}/qstat"):
            raise Refused("this needs Slurm's own qstat; `sinfo` lists the queues")
        os.execv(f"{programs}/qstat", ["qstat", *words])
    queues = [each for each in operands if each and not each[0].isdecimal()]
    named = named_jobs(cluster, "qstat", [each for each in operands if each not in queues])
    jobs = [
        job
        for name, tasks in named.items()
        for job in (by_array(tasks) if "t" not in options and tasks and tasks[0].array == name else tasks)
    ]
    if queues or not named:
        jobs += chosen(cluster, options, queues)
    shown = details(cluster, jobs, bool(named)) if options.keys() & set("fn") else {}
    if "f" in options:
        lines = [full(cluster, job, shown[job.label]) for job in jobs]
    elif options.keys() & set("aGiMnrRsu"):
        hosts = {label: exec_host(cluster, detail) for label, detail in shown.items()}
        lines = list(wide(jobs, hosts, "   " if "1" in options else "\n   "))
    else:
        lines = list(brief(jobs))
    if jobs:
        print(*lines, sep="\n", flush=True)
    return 0 if all(named.values()) else UNKNOWN_JOB
