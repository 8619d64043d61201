"""Finds out what the names of a job's output files need, where its record does not say."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm import recent
from motley_portal.slurm.jobs import SINCE, Job
from motley_portal.submit.command_line import read_command
from motley_portal.submit.options import options_of
from motley_portal.user_files import ANYWHERE, Files

LARGEST_SCRIPT = 4 * 2**20


def with_streams(user: User, job: Job) -> Job:
    """Completes the user's own job, so that `output_file` and `error_file` are right."""
    if job.is_recorded and settings().slurm_version < SINCE["StdOut"]:
        named = sbatch_options(job, functools.cache(functools.partial(_text, user, job.folder)))
        job = job._replace(output=named.get("output", ""), error=named.get("error", ""))
    symbols = re.findall("%[0-9]*([NS])", job.output + job.error) if job.nodes else []
    with suppress(Refused):
        if "N" in symbols and not job.host:
            has_several = re.search(r"[\[,]", job.nodes)
            job = job._replace(host=recent.batch_host(user, job.number) if has_several else job.nodes)
        if "S" in symbols and not job.is_recorded and settings().has_accounting:
            records = recent.recorded(user, job.address, is_awaited=True)
            own = (each for each in records if each.number == job.number)
            job = job._replace(sluid=next(own, job).sluid)
    return job


def sbatch_options(job: Job, read: Callable[[str], str]) -> dict[str, str]:
    """Those in the job's script, as that is now, and over them those of its command line."""
    command = read_command(job.command, job, lambda path: read(path).startswith("#!"))
    in_script = options_of(read(command.script).splitlines()) if command.script else {}
    return in_script | {each.name: each.value or "" for each in command.options}


def _text(user: User, folder: str, path: str) -> str:
    with suppress(Refused):
        return Files(user, ANYWHERE).text(str(PurePosixPath(folder, path)), LARGEST_SCRIPT)
    return ""
