"""Since when the accounting database knows the cluster."""

import re
from datetime import UTC, datetime

from motley.slurm.client import SACCT_SECONDS, Slurm

IN_SECONDS = ("env", "TZ=UTC", "SLURM_TIME_FORMAT=%s")


def first_registered(slurm: Slurm) -> datetime | None:
    """slurmctld's first report to slurmdbd, of those that have not been purged."""
    choice = ("All_Time", "event=cluster", f"cluster={slurm.site.name.lower()}", "format=TimeStart")
    listing = slurm.run(*IN_SECONDS, "sacctmgr", "--noheader", "--parsable2", "show", "event", *choice)
    return _earliest(listing)


def first_job_start(slurm: Slurm, start: datetime, end: datetime) -> datetime | None:
    """Between two times in UTC. A job that was running already counts from `start`."""
    options = ["--allusers", "--allocations", "--duplicates", "--truncate", "--noheader", "--parsable2"]
    options += [f"--starttime={start:%Y-%m-%dT%H:%M:%S}", f"--endtime={end:%Y-%m-%dT%H:%M:%S}"]
    return _earliest(slurm.run(*IN_SECONDS, "sacct", *options, "--format=Start", seconds=SACCT_SECONDS))


def node_events(slurm: Slurm, nodes: str, start: float, end: float) -> list[tuple[str, str, str, str]]:
    """Each is a node that was taken out of service, the time, its state and the reason."""
    choice = (f"nodes={nodes}", f"start={in_utc(start)}", f"end={in_utc(end + 1)}", "event=node")
    columns = "format=NodeName,TimeStart,State,Reason"
    listing = slurm.run(*IN_SECONDS, "sacctmgr", "-nP", "show", "event", *choice, columns)
    return re.findall(r"(?m)^([^|\n]+)\|(\d+)\|([^|]*)\|(.*)$", listing)


def in_utc(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%S}"


def _earliest(listing: str) -> datetime | None:
    firsts = listing.split()
    return min((datetime.fromtimestamp(int(each), UTC) for each in firsts if each.isdecimal()), default=None)
