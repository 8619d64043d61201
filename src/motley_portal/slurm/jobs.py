"""Jobs in the queue and in accounting."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from motley_portal.gate_client import User, survey
from motley_portal.settings import settings
from motley_portal.slurm.cache import Shared
from motley_portal.slurm.records import known, new_divider, resources, rows

ACTIVE = ("RUNNING", "COMPLETING", "CONFIGURING", "SUSPENDED", "STOPPED", "PENDING")
ENDED = (
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
)


class Job(NamedTuple):
    # As users know it, like 12_3 or 12_[4-9] in an array.
    label: str
    number: str
    user: str
    account: str
    partition: str
    qos: str
    state: str
    reason: str
    submitted: str
    started: str
    ended: str
    elapsed: str
    limit: str
    nodes: str
    tres: str
    exit_code: str
    folder: str
    command: str
    comment: str
    name: str
    output: str = ""
    error: str = ""

    @property
    def is_over(self) -> bool:
        return self.state in ENDED

    @property
    def is_held(self) -> bool:
        return self.state == "PENDING" and self.reason.startswith(("JobHeld", "job requeued in held"))

    @property
    def resources(self) -> dict[str, str]:
        return resources(self.tres)

    @property
    def target(self) -> str:
        """The job's id for scancel and scontrol. The bare number of an array would mean all its tasks."""
        return re.sub(r"%\d+", "", self.label)

    @property
    def output_file(self) -> str:
        """The path of the job's standard output."""
        return self._path(self.output)

    @property
    def error_file(self) -> str:
        """The path of its standard error. Without `sbatch --error`, it is `output_file`."""
        return self._path(self.error or self.output)

    def _path(self, pattern: str) -> str:
        array, _, task = self.label.partition("_")
        values = {"j": self.number, "A": array, "a": task, "x": self.name, "u": self.user, "%": "%"}
        pattern = pattern or ("slurm-%A_%a.out" if task else "slurm-%j.out")
        # Slurm pads to ten places at most.
        path = re.sub(
            r"%(\d*)([jAaxu%])", lambda match: values[match[2]].zfill(min(int(match[1] or 0), 10)), pattern
        )
        return path if path.startswith("/") else f"{self.folder}/{path}"


QUEUE_FIELDS = (
    "JobArrayID JobID UserName Account Partition QOS State Reason SubmitTime StartTime EndTime TimeUsed "
    "TimeLimit NodeList tres-alloc exit_code WorkDir Command Comment Name StdOut StdErr"
)
HISTORY_FIELDS = (
    "JobID JobIDRaw User Account Partition QOS State Reason Submit Start End Elapsed "
    "Timelimit NodeList AllocTRES ExitCode WorkDir SubmitLine Comment JobName"
)
NAME_COLUMN = Job._fields.index("name")


def read_jobs(text: str, divider: str, width: int) -> Iterator[Job]:
    for row in rows(text, divider, width):
        job = Job(*map(known, row))
        # A job may really be named None, and sacct adds who cancelled it.
        yield job._replace(name=row[NAME_COLUMN], state=job.state.partition(" ")[0])


def _fetch_queue() -> dict[str, Job]:
    divider, fields = new_divider(), QUEUE_FIELDS.split()
    layout = ",".join(f"{field}:{divider}" for field in fields)
    text = survey("squeue", "--all", "--noheader", "--states=all", f"--Format={layout}")
    rank = {state: place for place, state in enumerate(ACTIVE)}
    jobs = sorted(
        (job._replace(exit_code=_exit_code(job)) for job in read_jobs(text, divider, len(fields))),
        key=lambda job: (rank.get(job.state, len(rank)), -int(job.number)),
    )
    return {job.number: job for job in jobs}


def _exit_code(job: Job) -> str:
    """Converts squeue's raw wait() status to sacct's CODE:SIGNAL."""
    if not job.exit_code.isdigit():
        return job.exit_code
    return f"{int(job.exit_code) >> 8 & 255}:{int(job.exit_code) & 127}"


# The jobs by number, including those that ended in the last few minutes.
queue = Shared(_fetch_queue, 5)


def recorded(user: User, *choice: str) -> list[Job]:
    """Queries sacct as the user. The newest job is first."""
    divider, fields = new_divider(), HISTORY_FIELDS.split()
    fields += ["StdOut", "StdErr"] if settings().slurm_version >= "24.05" else []
    layout = ("--allocations", "--noheader", "--parsable", f"--delimiter={divider}")
    text = user.run("sacct", *layout, f"--format={','.join(fields)}", *choice)
    return sorted(read_jobs(text, divider, len(fields)), key=lambda job: job.submitted, reverse=True)
