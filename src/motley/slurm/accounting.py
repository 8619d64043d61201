"""Since when the accounting database knows the cluster."""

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


def _earliest(listing: str) -> datetime | None:
    firsts = listing.split()
    return min((datetime.fromtimestamp(int(each), UTC) for each in firsts if each.isdecimal()), default=None)
