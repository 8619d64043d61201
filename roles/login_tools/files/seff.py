"""seff.py SACCT JOB...: how much of its cores and memory a job used. The labels are those of Slurm's seff."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from typing import NamedTuple

UNITS = "KMGTP"
UNFINISHED = ("RUNNING", "SUSPENDED", "COMPLETING")
# JobAcctGatherFrequency's default. A shorter job may end before its memory is first sampled.
SAMPLE_SECONDS = 30


class Record(NamedTuple):
    """A job or one of its steps. The fields are sacct's."""

    JobID: str
    JobIDRaw: str
    Cluster: str
    User: str
    Group: str
    State: str
    ExitCode: str
    NNodes: str
    AllocCPUS: str
    AllocTRES: str
    ElapsedRaw: str
    TotalCPU: str
    TRESUsageInTot: str
    Start: str
    End: str


class NoReport(Exception):
    pass


def query(sacct: str, job: str) -> list[Record]:
    command = [sacct, "--noheader", "--parsable2", "--noconvert", f"--format={','.join(Record._fields)}"]
    variables = os.environ | {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}
    try:
        result = subprocess.run([*command, f"--jobs={job}"], env=variables, capture_output=True, text=True)
    except OSError as error:
        raise NoReport(f"cannot run {sacct}: {error.strerror}") from None
    if "accounting storage is disabled" in result.stderr:
        raise NoReport("this cluster has no job accounting, so nothing is known of what a job used")
    if result.returncode:
        raise NoReport(result.stderr.strip())
    if not result.stdout:
        raise NoReport(f"job {job} not found")
    return [Record(*line.split("|")) for line in result.stdout.splitlines()]


def seconds(duration: str) -> float:
    days, _, clock = duration.rpartition("-")
    parts = enumerate(reversed(clock.split(":")))
    return int(days or 0) * 86400 + sum(float(part) * 60.0**place for place, part in parts)


def memory(tres: str) -> float:
    """In bytes."""
    found = re.search(rf"(?:^|,)mem=([\d.]+)([{UNITS}]?)", tres)
    return float(found[1]) * 1024.0 ** (UNITS.index(found[2]) + 1 if found[2] else 0) if found else 0


def duration_text(total: float) -> str:
    days, rest = divmod(round(total), 86400)
    return f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def size_text(size: float) -> str:
    power = max((power for power in range(1, len(UNITS) + 1) if size >= 1024**power), default=1)
    return f"{size / 1024**power:.2f} {UNITS[power - 1]}B"


def memory_side_by_side(steps: list[Record]) -> float:
    """The largest sum of the peaks of srun's steps that ran at the same time."""
    changes = []
    for step in steps:
        if step.JobIDRaw.rpartition(".")[2][:1].isdigit() and step.Start.isdigit() and step.End.isdigit():
            peak = memory(step.TRESUsageInTot)
            changes += [(int(step.Start), peak), (int(step.End), -peak)]
    most = level = 0.0
    # Within one second, a step that ends comes before one that starts.
    for _, change in sorted(changes):
        level += change
        most = max(most, level)
    return most


def memory_lines(job: Record, steps: list[Record]) -> list[str]:
    # The sum over a step's tasks. MaxRSS is only that of its largest task.
    used = max((memory(step.TRESUsageInTot) for step in steps), default=0)
    given, nodes = memory(job.AllocTRES), int(job.NNodes)
    lines = [f"Memory Utilized: {size_text(used) if used else 'not recorded'}"]
    if used and given:
        share = f"{size_text(given)} ({size_text(given / nodes)}/node)"
        lines.append(f"Memory Efficiency: {used / given:.2%} of {share}")
    if (together := memory_side_by_side(steps)) > used:
        lines.append(f"Note: steps ran side by side, and together used up to {size_text(together)}.")
    if int(job.ElapsedRaw) < SAMPLE_SECONDS:
        lines.append("Note: Slurm samples memory, so a job this short may have used more.")
    return lines


def report(job: Record, steps: list[Record]) -> list[str]:
    state, cores, nodes = job.State.split()[0], int(job.AllocCPUS), int(job.NNodes.partition("-")[0])
    is_running = state in UNFINISHED
    has_ended = not is_running and state != "PENDING"
    lines = [f"Job ID: {job.JobIDRaw}"]
    if job.JobID != job.JobIDRaw:
        lines.append(f"{'Heterogeneous' if '+' in job.JobID else 'Array'} Job ID: {job.JobID}")
    lines += [f"Cluster: {job.Cluster}", f"User/Group: {job.User}/{job.Group}"]
    code, _, signal = job.ExitCode.partition(":")
    end = f"exit code {code}" + f", signal {signal}" * (signal not in ("", "0"))
    lines.append(f"State: {state}" + f" ({end})" * has_ended)
    if not job.AllocTRES or state == "PENDING":
        return [*lines, "Efficiency not available for a job that has not run."]
    lines += ["Cores: 1"] if cores == 1 else [f"Nodes: {nodes}", f"Cores per node: {cores / nodes:g}"]
    if is_running:
        return [*lines, "Efficiency not available until the job has ended."]
    used, elapsed = seconds(job.TotalCPU), int(job.ElapsedRaw)
    # From the seconds as they are shown, so that the percentage follows from them.
    share = round(used) / (cores * elapsed) if elapsed else 0
    return [
        *lines,
        f"CPU Utilized: {duration_text(used)}",
        f"CPU Efficiency: {share:.2%} of {duration_text(cores * elapsed)} core-walltime",
        f"Job Wall-clock time: {duration_text(elapsed)}",
        *memory_lines(job, steps),
    ]


def reports(records: list[Record]) -> list[str]:
    """One for each task of an array, and for each part of a heterogeneous job."""
    jobs: list[tuple[Record, list[Record]]] = []
    for record in records:
        if "." not in record.JobIDRaw:
            jobs.append((record, []))
        elif jobs:
            jobs[-1][1].append(record)
    return ["\n".join(report(job, steps)) for job, steps in jobs]


def job_id(text: str) -> str:
    if not re.fullmatch(r"0*[1-9][0-9]*([_+][0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a job's id, like 1234 or 1234_7")
    return text


def main(sacct: str, *words: str) -> int:
    parser = argparse.ArgumentParser("seff", description="Show how well a job used its cores and memory.")
    parser.add_argument(
        "jobs", nargs="+", type=job_id, metavar="JOB", help="like 1234, or 1234_7 in an array"
    )
    status, gap = 0, ""
    for job in parser.parse_args(words).jobs:
        try:
            print(gap + "\n\n".join(reports(query(sacct, job))))
            gap = "\n"
        except NoReport as error:
            print(f"seff: {error}", file=sys.stderr)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
