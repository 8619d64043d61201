"""Jobs, as accounting or the controller has them."""

import re
import secrets
from typing import NamedTuple

from motley.model.hostlist import Hostlist
from motley.slurm.accounting import IN_SECONDS, in_utc
from motley.slurm.client import Slurm
from motley.transport.connection import RemoteError

FAILURES = ("FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL")


class Record(NamedTuple):
    """One run of a job."""

    label: str
    user: str
    state: str
    # CODE:SIGNAL, of its script and of its worst step.
    exit_code: str
    steps_exit_code: str
    start: str
    end: str
    limit: str
    nodes: str
    tres: str
    reason: str
    name: str

    @property
    def hosts(self) -> list[str]:
        return [] if " " in self.nodes or self.nodes.startswith("(") else list(Hostlist.parse(self.nodes))

    @property
    def kind(self) -> str:
        """Its state, without who cancelled it."""
        return self.state.partition(" ")[0]


IN_SQUEUE = (
    "JobArrayID UserName State exit_code DerivedEC StartTime EndTime TimeLimit NodeList "
    "tres-alloc Reason Name"
)
IN_SACCT = "JobID,User,State,ExitCode,DerivedExitCode,Start,End,Timelimit,NodeList,AllocTRES,Reason,JobName"


def queued(slurm: Slurm, *choice: str) -> list[Record]:
    """It has those that ended in the last minutes too."""
    # A job's name may hold any other delimiter, and line breaks too.
    mark = secrets.token_hex(6)
    layout = ",".join(f"{name}:#{mark}" for name in IN_SQUEUE.split())
    try:
        listing = slurm.run(
            *IN_SECONDS, "squeue", "--all", "--noheader", "--states=all", f"--Format={layout}", *choice
        )
    except RemoteError as why:
        if "Invalid job id" not in str(why):
            raise
        return []
    records = _records(listing, f"#{mark}")
    return [
        each._replace(exit_code=_status(each.exit_code), steps_exit_code=_status(each.steps_exit_code))
        for each in records
    ]


def recorded(slurm: Slurm, *choice: str) -> list[Record]:
    """Empty without accounting, or while that is down."""
    if not slurm.site.database_host:
        return []
    mark = secrets.token_hex(6)
    layout = ("--noheader", "--parsable", f"--delimiter={mark}", f"--format={IN_SACCT}")
    words = ("sacct", "--allusers", "--allocations", "--duplicates", *layout, *choice)
    return _records(slurm.attempt(*IN_SECONDS, *words).stdout, mark)


def failed_on(slurm: Slurm, node: str, start: float, end: float) -> tuple[list[Record], int]:
    """The jobs that failed there, and how many ended in all."""
    period = (f"--starttime={in_utc(start)}", f"--endtime={in_utc(end + 1)}")
    found = recorded(slurm, f"--nodelist={node}", *period) or queued(slurm)
    ended = [
        each
        for each in found
        if node in each.hosts and each.end.isdigit() and start <= int(each.end) <= end + 1
    ]
    return [each for each in ended if each.kind in FAILURES], len(ended)


def _records(listing: str, mark: str) -> list[Record]:
    rows = (row.split(mark) for row in listing.split(f"{mark}\n")[:-1])
    return [Record._make(row) for row in rows if len(row) == len(Record._fields)]


def _status(text: str) -> str:
    """Older releases of squeue give the raw status of wait()."""
    return f"{int(text) >> 8 & 255}:{int(text) & 127}" if re.fullmatch("[0-9]+", text) else text
