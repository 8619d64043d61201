"""Keeps account of what becomes of each setting, so that none vanishes."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from motley.model.hostlist import Hostlist
from motley.model.mistakes import BadValue, nearest, quoted
from motley.model.sizes import MAX_MENTIONS
from motley.model.slurm_keys import NEWEST_KNOWN
from motley.model.units import SlurmVersion
from motley.model.values import NAME
from motley.readers.slurm_conf import Line, Setting, read_conf

Fate = Literal["modelled", "passed", "dropped"]
Keys = dict[str, Any]
# A line's settings by their lower-case names.
Record = dict[str, Setting]
UNUSED: tuple[Fate, str] = ("dropped", "no node or partition takes it, or another setting replaces it")
# Slurm pads to the first number's width, so its 01-100 is two ranges here.
OUTGROWN = re.compile(r"(?<=[\[,])(0\d{1,17})-([1-9]\d{1,17})(?=[,\]])")
CREDENTIALS = re.compile(r"://[^/]*@")


@dataclass
class Ledger:
    folder: Path
    version: SlurmVersion
    settings: list[Setting] = field(default_factory=list)
    fates: dict[Setting, tuple[Fate, str]] = field(default_factory=dict)
    # What the files could not tell, for the admin to confirm.
    questions: list[str] = field(default_factory=list)
    # For the site folder, by their paths in it.
    files: dict[str, str] = field(default_factory=dict)
    _mentions: int = 0

    def read(self, file: Path) -> list[Line]:
        lines = read_conf(file)
        self.settings += [setting for line in lines for setting in line]
        return lines

    def model(self, where: str, *settings: Setting | None) -> None:
        for setting in filter(None, settings):
            self.fates.setdefault(setting, ("modelled", where))

    def drop(self, reason: str, *settings: Setting | None) -> None:
        """One line may serve many nodes, and a loss on any of them is what counts."""
        for setting in filter(None, settings):
            self.fates[setting] = ("dropped", reason)

    def passed(self, where: str, settings: Iterable[Setting], known: Mapping[str, str]) -> Keys:
        """Those that can go to Slurm as they are, under its own spelling."""
        kept: Keys = {}
        for setting in settings:
            if reason := self._obstacle(setting, known):
                self.drop(reason, setting)
            else:
                self.fates.setdefault(setting, ("passed", where))
                is_number = re.fullmatch(r"0|[1-9][0-9]{0,17}", setting.value)
                kept[known.get(setting.name, setting.key)] = (
                    int(setting.value) if is_number else setting.value
                )
        return kept

    def _obstacle(self, setting: Setting, known: Mapping[str, str]) -> str:
        if setting.name not in known and self.version <= NEWEST_KNOWN:
            if meant := nearest(setting.key, known.values(), cutoff=0.87):
                raise setting.refusal("Slurm has no such key", f'did you mean "{meant}"?')
            return f"Slurm {self.version} has no such key here"
        if is_secret(setting):
            return "a password does not belong in cluster.yml"
        if not setting.value.isprintable() or {'"', "\\"} & {*setting.value}:
            return "Motley passes on no quote, backslash or control character"
        return "" if setting.value else "it has no value"

    def names(self, setting: Setting | None) -> list[str]:
        """Of a hostlist."""
        if not setting:
            return []
        try:
            hostlist = Hostlist.parse(OUTGROWN.sub(_split_range, setting.value))
        except BadValue as error:
            raise setting.refusal(error.problem, error.cure) from None
        self.mention(setting, len(hostlist))
        return list(hostlist)

    def mention(self, setting: Setting, hosts: int) -> None:
        self._mentions += hosts
        if self._mentions > MAX_MENTIONS:
            raise setting.refusal(f"the files name over {MAX_MENTIONS:,} hosts in all", "check the ranges")

    def records(
        self, lines: Iterable[Line], head: str, aliases: Mapping[str, str] | None = None
    ) -> Iterator[Record]:
        """The lines that begin with this key, each over the DEFAULT lines before it."""
        defaults: Record = {}
        for line in (line for line in lines if line[0].name == head):
            record = defaults | {(aliases or {}).get(each.name, each.name): each for each in line}
            if repeated := [each for each in line[1:] if each.name == head]:
                raise repeated[0].refusal("stands twice in one line", "remove the backslash before it")
            if line[0].value.upper() == "DEFAULT":
                self.model("the lines after it", line[0])
                defaults = record
            else:
                yield record


def _split_range(match: re.Match[str]) -> str:
    width = len(match[1])
    return f"{match[1]}-{'9' * width},{10**width}-{match[2]}" if len(match[2]) > width else match[0]


def is_secret(setting: Setting) -> bool:
    """With slurmdbd, AccountingStoragePass is the path of munge's socket."""
    is_socket = setting.name == "accountingstoragepass" and re.fullmatch(r"/.*(munge|sock).*", setting.value)
    return (setting.name.endswith("pass") and not is_socket) or bool(CREDENTIALS.search(setting.value))


def number(setting: Setting | None, default: int) -> int:
    if not setting:
        return default
    if not re.fullmatch(r"[0-9]{1,12}", setting.value):
        raise setting.refusal(f"{quoted(setting.value)} is not a whole number", "write digits only")
    return int(setting.value)


def check_new_name(head: Setting, noun: str, taken: Container[str]) -> None:
    if head.value in taken:
        raise head.refusal(f"{head.value} is there twice", "keep one line")
    if not re.fullmatch(NAME, head.value):
        raise head.refusal(f"Motley cannot call a {noun} {quoted(head.value)}", "rename it")


def words(setting: Setting | None) -> list[str]:
    return [word.strip() for word in setting.value.split(",") if word.strip()] if setting else []
