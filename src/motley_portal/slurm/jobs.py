"""Jobs in the queue and in accounting."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from motley_portal.errors import Refused
from motley_portal.gate_client import User, survey
from motley_portal.settings import settings
from motley_portal.slurm.cache import Shared
from motley_portal.slurm.records import UNSET, new_divider, ranges, resources, rows

WAITING = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
ACTIVE = ("RUNNING", "COMPLETING", "CONFIGURING", "SUSPENDED", "STOPPED", *WAITING)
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
# The task id that Slurm puts in a file's name where the job is no array.
NO_TASK = 2**32 - 2


class Job(NamedTuple):
    # As users know it: 12, or 12_3 and 12_[4-9] in an array, or 12+1 in a heterogeneous job.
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
    # The patterns of its streams' files.
    output: str = ""
    error: str = ""
    # The node that runs its script.
    host: str = ""
    restarts: str = ""
    # Only the queue knows this.
    dependency: str = ""
    # Only accounting knows these.
    requested: str = ""
    steps_exit_code: str = ""
    cancelled_by: str = ""
    sluid: str = ""
    # Where it stands for a whole array: how many tasks are in each `condition`.
    counts: tuple[tuple[str, int], ...] = ()

    @property
    def is_over(self) -> bool:
        return self.state in ENDED

    @property
    def is_recorded(self) -> bool:
        """Whether it was read from accounting, and not from the queue."""
        return bool(self.requested)

    @property
    def is_waiting(self) -> bool:
        return self.state in WAITING

    @property
    def is_held(self) -> bool:
        # squeue joins the reasons of an array's waiting tasks.
        return self.is_waiting and all(re.search("(?i)held|hold", each) for each in self.reason.split(","))

    @property
    def condition(self) -> str:
        return "HELD" if self.is_held else self.state

    @property
    def resources(self) -> dict[str, str]:
        return resources(self.tres or self.requested)

    @property
    def array(self) -> str:
        """The id of its array, if it is in one."""
        return self.label.partition("_")[0] if "_" in self.label else ""

    @property
    def task(self) -> str:
        """Its index in its array, or a list of them in brackets."""
        return self.label.partition("_")[2]

    @property
    def family(self) -> str:
        """The id of its array or heterogeneous job, or else its own."""
        return self.array or self.label.partition("+")[0]

    @property
    def ran_out_of_memory(self) -> bool:
        """When only a step did, Slurm gives the job the state of its script."""
        return self.state == "OUT_OF_MEMORY" or (self.is_over and self.steps_exit_code == "0:125")

    @property
    def address(self) -> str:
        """Its page is /jobs/ADDRESS. Waiting tasks, and the last to start, have their array's number."""
        return self.label if self.task.isdigit() else self.number

    @property
    def output_file(self) -> str:
        """The path of the job's standard output."""
        return self._path(self.output)

    @property
    def error_file(self) -> str:
        """The path of its standard error. Without `sbatch --error`, it is `output_file`."""
        return self._path(self.error or self.output)

    def _path(self, pattern: str) -> str:
        # Older releases of squeue give the second as the default, also for a task.
        defaults = ("slurm-%A_%a.out" if self.array else "slurm-%j.out", f"slurm-{self.number}.out")
        if not pattern or pattern.removeprefix(f"{self.folder}/") in defaults:
            pattern = self._expanded(defaults[0])
        elif "\\" in pattern:
            # One backslash turns all replacement off.
            pattern = re.sub(r"\\(\\?)", r"\1", pattern)
        else:
            pattern = self._expanded(pattern)
        return pattern if pattern.startswith("/") else f"{self.folder}/{pattern}"

    def _expanded(self, pattern: str) -> str:
        """Replaces the symbols as slurmstepd does for a batch script."""
        task = int(self.task) if self.task.isdigit() else NO_TASK
        numbers = {"j": self.number, "J": self.number, "A": self.array or self.number, "a": str(task)}
        numbers |= {"b": str(task % 10), "n": "0", "t": "0"}
        texts = {"x": self.name, "u": self.user, "N": self.host, "s": "batch"}
        if re.search("%[0-9]*[rS]", pattern) and settings().slurm_version >= "25.05":
            numbers["r"], texts["S"] = self.restarts or "0", self.sluid

        def replaced(match: re.Match[str]) -> str:
            width, letter = match[1] or "", match[2]
            if letter in numbers:
                return numbers[letter].zfill(min(int(width or 0), 10))
            return "%" if match[0] == "%%" else texts.get(letter, width[-1:] + letter if width else match[0])

        return re.sub(r"%%|%([0-9]*)([A-Za-z])", replaced, pattern)


# By field of Job: its name in squeue, and in sacct.
COLUMNS = {
    "label": ("JobArrayID", "JobID"),
    "number": ("JobID", "JobIDRaw"),
    "user": ("UserName", "User"),
    "account": ("Account", "Account"),
    "partition": ("Partition", "Partition"),
    "qos": ("QOS", "QOS"),
    "state": ("State", "State"),
    "reason": ("Reason", "Reason"),
    "submitted": ("SubmitTime", "Submit"),
    "started": ("StartTime", "Start"),
    "ended": ("EndTime", "End"),
    "elapsed": ("TimeUsed", "Elapsed"),
    "limit": ("TimeLimit", "Timelimit"),
    "nodes": ("NodeList", "NodeList"),
    "tres": ("tres-alloc", "AllocTRES"),
    "exit_code": ("exit_code", "ExitCode"),
    "folder": ("WorkDir", "WorkDir"),
    "command": ("Command", "SubmitLine"),
    "comment": ("Comment", "Comment"),
    "name": ("Name", "JobName"),
    "output": ("StdOut", "StdOut"),
    "error": ("StdErr", "StdErr"),
    "host": ("BatchHost", ""),
    "restarts": ("RestartCnt", "Restarts"),
    "dependency": ("Dependency", ""),
    "requested": ("", "ReqTRES"),
    "steps_exit_code": ("", "DerivedExitCode"),
    "sluid": ("", "SLUID"),
}
# The release from which sacct has a field.
SINCE = {"StdOut": "24.05", "StdErr": "24.05", "Restarts": "24.11", "SLUID": "24.11"}
NAME, STATE, EXIT_CODE, CANCELLED_BY = map(Job._fields.index, ("name", "state", "exit_code", "cancelled_by"))
RANK = {state: place for place, state in enumerate(ACTIVE)}


def read_jobs(text: str, divider: str, fields: Sequence[str]) -> Iterator[Job]:
    """`fields` names each column's field of Job."""
    in_order = itemgetter(*(fields.index(name) if name in fields else -1 for name in Job._fields[:-1]))
    for row in rows(text, divider, len(fields)):
        given = in_order([*row, ""])
        values = ["" if each in UNSET else each for each in given]
        # A job may really be named None.
        values[NAME] = given[NAME]
        values[STATE], _, values[CANCELLED_BY] = values[STATE].partition(" by ")
        # Older releases of squeue give wait()'s raw status, and sacct CODE:SIGNAL.
        if (status := values[EXIT_CODE]).isdigit():
            values[EXIT_CODE] = f"{int(status) >> 8 & 255}:{int(status) & 127}"
        yield Job._make([*values, ()])


def _from_squeue(*choice: str) -> Iterator[Job]:
    divider, columns = new_divider(), {field: name for field, (name, _) in COLUMNS.items() if name}
    layout = ",".join(f"{name}:{divider}" for name in columns.values())
    text = survey("squeue", "--all", "--noheader", "--states=all", f"--Format={layout}", *choice)
    return read_jobs(text, divider, list(columns))


def _fetch_queue() -> dict[str, Job]:
    jobs = sorted(_from_squeue(), key=lambda job: (RANK.get(job.state, len(RANK)), -int(job.number)))
    return {job.number: job for job in jobs}


# The jobs by number, including those that ended in the last few minutes. An array's waiting tasks are one.
queue = Shared(_fetch_queue, 5)


def queued(number: str) -> list[Job]:
    """Asks slurmctld now for one job: each task of an array, or each component of a heterogeneous job."""
    try:
        jobs = {job.label: job for job in _from_squeue("--array", f"--jobs={number}")}
        # squeue --array leaves out the last task of a list with steps, such as 1-99:2.
        if rest := next((job for job in jobs.values() if job.array == job.number), None):
            for listed in (job for job in _from_squeue(f"--jobs={number}") if job.array == rest.array):
                like = listed if listed.task.isdigit() else rest
                for label in (f"{rest.array}_{index}" for index in chain(*ranges(listed.task))):
                    jobs[label] = jobs.get(label) or like._replace(label=label)
        return list(jobs.values())
    except Refused as refusal:
        if "Invalid job id" in str(refusal):
            return []
        raise


def recorded(user: User, *choice: str) -> list[Job]:
    """Queries sacct as the user. The newest job is first."""
    divider, version = new_divider(), settings().slurm_version
    columns = {field: name for field, (_, name) in COLUMNS.items() if name and version >= SINCE.get(name, "")}
    layout = ("--allocations", "--noheader", "--parsable", f"--delimiter={divider}")
    text = user.run("sacct", *layout, f"--format={','.join(columns.values())}", *choice)
    return sorted(read_jobs(text, divider, list(columns)), key=lambda job: job.submitted, reverse=True)
