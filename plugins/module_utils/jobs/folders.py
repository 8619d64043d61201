"""Finds queued jobs that could start on a node after their folder is unmounted there."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from ..slurm.commands import Slurm
from .fit import could_get
from .offer import live_offer
from .queue import SEPARATOR, named_jobs, read_jobs

PATHS = ("WorkDir", "STDIN", "STDOUT", "STDERR")


def stranded_jobs(
    slurm: Slurm, node: str, leaving: Collection[str], staying: Collection[str]
) -> Iterator[str]:
    """`leaving` are the node's mount points that are to be unmounted, and `staying` are the others."""
    if not slurm.responds():
        yield f"slurmctld is down, so nobody can tell whether queued jobs need {', '.join(leaving)}; start it"
        return
    columns = ",".join(f"{name}:{SEPARATOR}" for name in ("JobArrayID", *PATHS))
    listing = slurm.listing("squeue", "--states=PD", "--sort=i", f"--Format={columns}")
    if not (users := users_of(listing, leaving, staying)):
        return
    offer, expand = live_offer(slurm), functools.lru_cache(maxsize=None)(slurm.expand)
    here = {each for job in read_jobs(slurm) if could_get(job, node, offer, expand) for each in job.ids}
    for folder, jobs in users.items():
        if stranded := [job for job in jobs if job in here]:
            yield (
                f"unmounting {folder} would take the working folder, input or output from the queued job "
                f"{named_jobs(stranded)}; apply again when that has run, or cancel it"
            )


def users_of(listing: str, leaving: Collection[str], staying: Collection[str]) -> dict[str, list[str]]:
    """The jobs, by the folder that they would lose."""
    innermost_first = sorted([*leaving, *staying], reverse=True)
    found: dict[str, list[str]] = {}
    # A path may contain a line break, so only the separators are counted.
    cells, width = listing.split(SEPARATOR), len(PATHS) + 1
    for job, folder, *files in (cells[at : at + width] for at in range(0, len(cells) - width + 1, width)):
        paths = [PurePosixPath(folder, each) for each in ("", *files)]
        mounts = {next(filter(path.is_relative_to, innermost_first), "") for path in paths}
        for mount in sorted(mounts.intersection(leaving)):
            found.setdefault(mount, []).append(job.strip())
    return found
