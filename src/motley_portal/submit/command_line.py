"""Reads the sbatch or srun command that accounting has kept. Slurm joins its words, so quotes are lost."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from motley_portal.slurm.jobs import Job
from motley_portal.submit.options import KNOWN, Option, minutes_in, take

Item = TypeVar("Item")
# Their values may hold spaces.
FREE_TEXT = ("job-name", "comment", "chdir", "output", "error", "input", "export", "extra", "bb")
MOST_WORDS_IN_A_PATH = 3
MOST_TRIES = 8
# srun's options that take a value, where sbatch's do not or it has none such.
SRUNS_WITH_VALUE = re.compile(
    "-[rTW]|--(?:accel-bind|bcast-exclude|cpu[-_]bind|het-group|mpi|msg-timeout|relative|slurmd-debug|threads"
    "|wait|(?:task-)?(?:pro|epi)log)"
)
# sbatch has these too, but srun applies them to the tasks.
OF_THE_STEP = (
    *("cpu-freq", "distribution", "error", "export", "gpu-bind", "gpu-freq", "input", "mem-bind"),
    *("open-mode", "output", "propagate", "quiet", "tres-bind", "verbose", "wait"),
)
# On the command line, this word begins the next component of a heterogeneous job.
DIVIDER = Option(":")


@dataclass
class Command:
    options: list[Option] = field(default_factory=list)
    # Empty with --wrap, or where the script came on standard input.
    script: str = ""
    arguments: list[str] = field(default_factory=list)
    wrapped: str = ""
    # What could also be read in another way.
    doubts: list[str] = field(default_factory=list)

    @property
    def components(self) -> list[list[Option]]:
        return _divided(self.options, DIVIDER)


def read_command(line: str, job: Job, is_script: Callable[[str], bool], wrapped: str = "") -> Command:
    """`wrapped` is the exact text of --wrap, where Slurm still has it."""
    words, at, read = line.split(" ")[1:], 0, Command()
    # How it reads if no file turns out to be the script.
    without_file, tries = None, 0
    while at < len(words):
        options, after = _take(words, at, job)
        if options and options[-1].name == "wrap":
            read.options += options[:-1]
            return _with_wrap(read, " ".join([options[-1].value or "", *words[after:]]), job, wrapped)
        if options or words[at] == "--":
            read.options, at = read.options + options, max(after, at + 1)
            continue
        for end in range(at + 1, min(at + MOST_WORDS_IN_A_PATH, len(words)) + 1):
            if (tries := tries + 1) <= 3 * MOST_TRIES and is_script(path := " ".join(words[at:end])):
                return _with_script(read, path, words[end:])
        without_file = without_file or _with_script(read, words[at], words[at + 1 :])
        if not read.options or (last := read.options[-1]).name not in FREE_TEXT or last.value == job.name:
            break
        read.options = [*read.options[:-1], Option(last.name, f"{last.value} {words[at]}")]
        doubt = f"Check --{last.name}: the words after it were taken as one value."
        read.doubts, at = [*dict.fromkeys([*read.doubts, doubt])], at + 1
    return without_file or read


def read_srun(line: str, job: Job) -> Command:
    """The options that size and place the job, and an srun command with the rest."""
    words, options, command = line.split(" ")[1:], list[Option](), list[str]()
    for index, part in enumerate(_divided(words, DIVIDER.name) if "+" in job.label else [words]):
        of_job, of_step = _srun_component(part, job)
        # In some releases, a step does not take this from its job. The form may change the first's.
        if cores := dict(of_job).get("cpus-per-task"):
            of_step.insert(0, f"--cpus-per-task={cores if index else '${SLURM_CPUS_PER_TASK:-1}'}")
        options, command = [*options, DIVIDER, *of_job], [*command, DIVIDER.name, *of_step]
    return Command(options[1:], wrapped=" ".join(["srun", *command[1:]]))


def _srun_component(words: list[str], job: Job) -> tuple[list[Option], list[str]]:
    at, of_job, of_step = 0, list[Option](), list[str]()
    while at < len(words) and re.match("-[a-zA-Z]|--.", word := words[at]):
        if switches := re.fullmatch("(-[EluvXZ]+)([^EluvXZ].*)", word):
            words[at : at + 1] = switches[1], f"-{switches[2]}"
            continue
        is_own = re.match("-[rTW]", word) or SRUNS_WITH_VALUE.fullmatch(word)
        options, after = ([], at) if is_own else _take(words, at, job)
        if options and all(each.name in KNOWN and each.name not in OF_THE_STEP for each in options):
            of_job += options
        else:
            after = max(after, at + 1 + bool(SRUNS_WITH_VALUE.fullmatch(word)))
            of_step += words[at:after]
        at = after
    return of_job, of_step + words[at:]


def _divided(items: Sequence[Item], divider: Item) -> list[list[Item]]:
    edges = [-1, *(at for at, each in enumerate(items) if each == divider), len(items)]
    return [list(items[before + 1 : end]) for before, end in zip(edges, edges[1:])]


def _take(words: Sequence[str], at: int, job: Job) -> tuple[list[Option], int]:
    """Like `take`, but a value goes on over spaces where Slurm's record of the job says so."""
    if words[at] == DIVIDER.name and "+" in job.label:
        return [DIVIDER], at + 1
    options, at = take(words, at)
    if options and (value := options[-1].value) is not None:
        whole = _recorded(job).get(options[-1].name, "")
        if " " in whole and " ".join([value, *words[at : at + whole.count(" ")]]) == whole:
            return [*options[:-1], Option(options[-1].name, whole)], at + whole.count(" ")
    return options, at


def _recorded(job: Job) -> dict[str, str]:
    facts = {"job-name": job.name, "chdir": job.folder, "comment": job.comment, "output": job.output}
    return facts | {"account": job.account, "qos": job.qos, "nodes": job.resources.get("node", "")}


def _with_script(read: Command, path: str, arguments: list[str]) -> Command:
    doubt = "Check the arguments: Slurm does not keep quotes, so each word was taken as one."
    return replace(
        read, script=path, arguments=arguments, doubts=read.doubts + [doubt] * (len(arguments) > 1)
    )


def _with_wrap(read: Command, rest: str, job: Job, exact: str) -> Command:
    if exact and rest.startswith(exact):
        return replace(
            read, wrapped=exact, options=read.options + _all_options(rest[len(exact) :].split(" ")[1:], job)
        )
    words = rest.split(" ")
    starts = [at for at, word in enumerate(words) if at and word.startswith(("-", ":"))][-8 * MOST_TRIES :]
    endings = {at: options for at in starts if (options := _all_options(words[at:], job))}
    end = next((at for at, options in endings.items() if _are_sbatchs(words[at], options, job)), len(words))
    doubts = []
    if before := " ".join(words[min(endings, default=end) : end]):
        doubts.append(f"Check the script: “{before}” was taken as a part of --wrap, and not as sbatch's.")
    if after := " ".join(words[end:]):
        doubts.append(f"Check the script: “{after}” was taken as sbatch's, and not as a part of --wrap.")
    options = read.options + endings.get(end, [])
    return replace(read, wrapped=" ".join(words[:end]), options=options, doubts=read.doubts + doubts)


def _all_options(words: Sequence[str], job: Job) -> list[Option]:
    """Empty unless all the words are sbatch's options."""
    found, at = list[Option](), 0
    while at < len(words):
        options, at = _take(words, at, job)
        if not options or any(each.name not in KNOWN and each != DIVIDER for each in options):
            return []
        found += options
    return found


def _are_sbatchs(word: str, options: list[Option], job: Job) -> bool:
    """Any program may have a -n or a -t, so a short option needs the support of Slurm's record."""
    # The record is that of the first component.
    verdicts = [_agrees(each, job) for each in _divided(options, DIVIDER)[0]] or [True]
    return False not in verdicts and bool(verdicts[0] or word.startswith("--"))


def _agrees(option: Option, job: Job) -> bool | None:
    """None where the record cannot tell."""
    name, value, had = option.name, option.value or "", job.resources
    if name == "gres" or name.startswith("gpus"):
        return any(key.startswith("gres/") for key in had) or None
    if name == "partition":
        return set(job.partition.split(",")) <= set(value.split(","))
    if name in ("ntasks", "cpus-per-task"):
        cpus = had.get("cpu", "")
        return value == cpus or (
            None if value.isdecimal() and cpus.isdecimal() and int(value) < int(cpus) else False
        )
    if name == "time":
        return minutes_in(value) == minutes_in(job.limit)
    if name == "array":
        return "_" in job.label
    return whole.endswith(value) if (whole := _recorded(job).get(name)) else None
