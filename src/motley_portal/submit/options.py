"""sbatch's options, as it reads them from a script or a command line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_SHORT = """
    a:array A:account b:begin B:extra-node-info c:cpus-per-task C:constraint d:dependency D:chdir e:error
    F:nodefile G:gpus H:hold i:input J:job-name k:no-kill L:licenses m:distribution M:clusters n:ntasks
    N:nodes o:output O:overcommit p:partition q:qos Q:quiet s:oversubscribe S:core-spec t:time v:verbose
    w:nodelist W:wait x:exclude
"""
# These take a value only after an equals sign, or none.
_SWITCHES = """
    consolidate-segments contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue
    oom-kill-step overcommit oversubscribe parsable propagate quiet reboot requeue resv-ports spread-job
    spread-segments stepmgr test-only use-min-nodes verbose wait
"""
_OTHERS = """
    acctg-freq batch bb bbf cluster-constraint comment container container-id cores-per-socket cpu-freq
    cpus-per-gpu deadline delay-boot export export-file extra gid gpu-bind gpu-freq gpus-per-node
    gpus-per-socket gpus-per-task gres gres-flags hint kill-on-invalid-dep mail-type mail-user mcs-label mem
    mem-bind mem-per-cpu mem-per-gpu mincpus network ntasks-per-core ntasks-per-gpu ntasks-per-node
    ntasks-per-socket open-mode power prefer priority profile reservation segment signal sockets-per-node
    switches thread-spec threads-per-core time-min tmp tres-bind tres-per-task uid wait-all-nodes wckey wrap
"""
SHORT = {each[0]: each[2:] for each in _SHORT.split()}
SWITCHES = frozenset(_SWITCHES.split())
KNOWN = SWITCHES.union(SHORT.values(), _OTHERS.split())
SYNONYMS = {"tasks-per-node": "ntasks-per-node", "ntasks-per-tres": "ntasks-per-gpu", "cluster": "clusters"}
GPU_COUNTS = ("gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task")
GPU = re.compile(r"(?:gres[/:])?gpu(?::([^:=]+?))??(?:[:=]([0-9]{1,9}))?")
QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""


class Option(NamedTuple):
    name: str
    value: str | None = None

    @property
    def directive(self) -> str:
        return f"#SBATCH --{self.name}" + ("" if self.value is None else f"={quoted(self.value)}")


class Gpus(NamedTuple):
    # One of GPU_COUNTS, or gres.
    option: str
    type: str
    number: int


def quoted(value: str) -> str:
    """sbatch has its own quoting: a backslash keeps the next character, also between quotes."""
    return value if re.fullmatch(r"[\w@%:,./=+-]+", value) else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


def words_of(directive: str) -> list[str]:
    """The words after #SBATCH or #PBS, up to a comment."""

    def plain(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"\\(.)", r"\1", match[0][1:-1])

    found = re.findall(rf"""((?:\\.|{QUOTED}|[^\s"'\\#])+)|#.*""", re.sub("^#[A-Z]+", "", directive))
    return [re.sub(rf"\\(.)|{QUOTED}", plain, word) for word in found if word]


def heading_length(lines: Sequence[str]) -> int:
    """sbatch reads #SBATCH lines no further than the first command."""
    return next((at for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), len(lines))


def component_ends(lines: Sequence[str]) -> list[int]:
    """Where the heading's part about each component of a heterogeneous job ends. Other jobs have one."""
    heading = lines[: heading_length(lines)]
    dividers = (at for at, line in enumerate(heading) if re.match(r"(?i)#SBATCH\s+(het|pack)job", line))
    return [*dividers, len(heading)]


def first_part_length(lines: Sequence[str]) -> int:
    return component_ends(lines)[0]


def take(words: Sequence[str], at: int) -> tuple[list[Option], int]:
    """The options in one word, and where the next begins. There are none if the word is no option."""
    word, value = words[at], None
    if word.startswith("--") and word != "--":
        name, equals, value = word[2:].partition("=")
        names, value = [_in_full(name)], value if equals else None
    elif found := re.fullmatch(r"(?s)-([HOQsvW]*)(?:([a-zA-Z])(.*))?", word):
        names, value = [SHORT.get(letter, "") for letter in found[1] + (found[2] or "")], found[3] or None
    else:
        names = []
    if not names or "" in names:
        return [], at
    if value is None and names[-1] in KNOWN - SWITCHES and at + 1 < len(words):
        value, at = words[at + 1], at + 1
    return [*map(Option, names[:-1]), Option(names[-1], value)], at + 1


def options_in(directive: str) -> list[Option]:
    """Empty for a line that sbatch will refuse, so that such a line is never rewritten."""
    words, at, found = words_of(directive), 0, list[Option]()
    while at < len(words):
        options, after = take(words, at)
        if not options and found and found[-1].name not in KNOWN and found[-1].value is None:
            # A plugin's option, and its value.
            options, after = [Option(found.pop().name, words[at])], at + 1
        if not options:
            return []
        found, at = found + options, after
    return found


def options_of(lines: Iterable[str]) -> dict[str, str]:
    """What the #SBATCH lines of a script's first component ask for. The last of each name counts."""
    heading = (script := list(lines))[: first_part_length(script)]
    return {
        each.name: each.value or ""
        for line in heading
        if line.startswith("#SBATCH")
        for each in options_in(line)
    }


def gpus_in(options: Mapping[str, str]) -> list[Gpus]:
    found = []
    for name in (*GPU_COUNTS, "gres", "tres-per-task"):
        for item in filter(None, options.get(name, "").split(",")):
            if match := GPU.fullmatch(f"gpu:{item}" if name in GPU_COUNTS else item):
                found.append(Gpus(name.replace("tres-", "gpus-"), match[1] or "", int(match[2] or 1)))
    return found


def minutes_in(time: str) -> int | None:
    if not (
        found := re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,6})(?::([0-9]{1,2}))?(?::([0-9]{1,2}))?", time)
    ):
        return None
    days, *parts = (int(each or 0) for each in found.groups())
    hours, minutes, seconds = parts if found[1] or found[4] else (0, *parts[:2])
    return (days * 24 + hours) * 60 + minutes + -(-seconds // 60)


def _in_full(name: str) -> str:
    """A long option may be cut short, as far as it stays unique."""
    fitting = [each for each in KNOWN if each.startswith(name)]
    return SYNONYMS.get(name) or (fitting[0] if len(fitting) == 1 else name)
