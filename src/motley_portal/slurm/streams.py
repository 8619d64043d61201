"""Finds out what the names of a job's output files need, where its record does not say."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import PurePosixPath

from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm.jobs import SINCE, Job, recorded
from motley_portal.user_files import ANYWHERE, Files

LARGEST_SCRIPT = 4 * 2**20
MOST_TRIES = 8
# sbatch takes any unambiguous start of a long option.
OPTIONS = {"output": r"-o|--ou(?:t|tp|tpu|tput)?(?:=|$)", "error": r"-e|--er(?:r|ro|ror)?(?:=|$)"}


def with_streams(user: User, job: Job) -> Job:
    """Completes the user's own job, so that `output_file` and `error_file` are right."""
    if job.is_recorded and settings().slurm_version < SINCE["StdOut"]:
        named = patterns(_options(Files(user, ANYWHERE), job))
        job = job._replace(output=named.get("output", ""), error=named.get("error", ""))
    symbols = re.findall("%[0-9]*([NS])", job.output + job.error) if job.nodes else []
    with suppress(Refused):
        if "N" in symbols and not job.host:
            job = job._replace(host=_batch_host(user, job) if re.search(r"[\[,]", job.nodes) else job.nodes)
        if "S" in symbols and not job.is_recorded and settings().has_accounting:
            own = (each for each in recorded(user, f"--jobs={job.address}") if each.number == job.number)
            job = job._replace(sluid=next(own, job).sluid)
    return job


def patterns(words: Sequence[str]) -> dict[str, str]:
    """What sbatch's options say of each stream. The last one wins."""
    return {
        stream: word[found.end() :] or following
        for word, following in zip(words, [*words[1:], ""])
        for stream, option in OPTIONS.items()
        if (found := re.match(option, word))
    }


def directives(script: str) -> Iterator[str]:
    for line in takewhile(lambda line: line.strip()[:1] in ("", "#"), script.splitlines()):
        if line.startswith("#SBATCH"):
            with suppress(ValueError):
                yield from shlex.split(line.removeprefix("#SBATCH"), comments=True)


def _options(files: Files, job: Job) -> list[str]:
    """The options in the job's script, as that is now, and then those of its command line."""
    words = list(takewhile(lambda word: not word.startswith("--wrap"), job.command.split()[1:]))
    named = patterns(words).values()
    places = (at for at, word in enumerate(words) if not (word[0] == "-" or word.isdigit() or word in named))
    for place in islice(places, MOST_TRIES):
        with suppress(Refused):
            script = files.text(str(PurePosixPath(job.folder, words[place])), LARGEST_SCRIPT)
            if script.startswith("#!"):
                return [*directives(script), *words[:place]]
    return words


def _batch_host(user: User, job: Job) -> str:
    choice = ("--noheader", "--parsable2", "--format=JobIDRaw,NodeList", f"--jobs={job.number}.batch")
    steps = dict(line.partition("|")[::2] for line in user.run("sacct", *choice).splitlines())
    return steps.get(f"{job.number}.batch", "")
