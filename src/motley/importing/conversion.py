"""Tracks what becomes of each setting, so that the report can account for all of them."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from motley.model.errors import nearest, quoted
from motley.model.hostlist import Hostlist
from motley.model.sizes import MAX_MENTIONS
from motley.model.slurm_conf import Line, Setting, read_conf
from motley.model.slurm_keys import NEWEST_KNOWN, Term
from motley.model.slurm_values import Words, check_kind, check_words, listed, parse_number
from motley.model.units import SlurmVersion
from motley.model.values import PARTITION_NAME

Fate = Literal["modelled", "passed", "dropped"]
Keys = dict[str, Any]
# A line's settings by their lower-case names.
Record = dict[str, Setting]
UNUSED: tuple[Fate, str] = ("dropped", "no node or partition takes it, or another setting replaces it")
# Slurm pads to the first number's width, so its 01-100 is two ranges here.
OUTGROWN = re.compile(r"(?<=[\[,])(0\d{1,17})-([1-9]\d{1,17})(?=[,\]])")
CREDENTIALS = re.compile(r"://[^/]*@")


@dataclass
class Conversion:
    folder: Path
    version: SlurmVersion
    settings: list[Setting] = field(default_factory=list)
    fates: dict[Setting, tuple[Fate, str]] = field(default_factory=dict)
    # What the files leave open, for the admin to confirm.
    questions: list[str] = field(default_factory=list)
    # The files to write into the site folder, by relative path.
    files: dict[str, str] = field(default_factory=dict)
    # The entries of the site's `files`, for those that go to the hosts.
    carried: list[Keys] = field(default_factory=list)
    _mentions: int = 0

    def read(self, file: Path) -> list[Line]:
        lines = read_conf(file)
        self.settings += [setting for line in lines for setting in line]
        return lines

    def beside(self, *names: str) -> list[Line] | None:
        """Reads the first of these files that exists beside slurm.conf."""
        return next((self.read(file) for file in map(self.folder.joinpath, names) if file.is_file()), None)

    def prefer(self, record: Record, key: str, other: str) -> None:
        """Given two spellings of a key, keeps under `key` the one that Slurm takes."""
        if (setting := record.pop(other, None)) and record.setdefault(key, setting) is not setting:
            self.drop(f"Slurm takes {record[key].key} in its place", setting)

    def model(self, where: str, *settings: Setting | None) -> None:
        for setting in filter(None, settings):
            self.fates.setdefault(setting, ("modelled", where))

    def drop(self, reason: str, *settings: Setting | None) -> None:
        """Overrides any other fate: a line may serve many nodes, and a loss on one must be reported."""
        for setting in filter(None, settings):
            self.fates[setting] = ("dropped", reason)

    def passed(
        self, where: str, settings: Iterable[Setting], known: Mapping[str, Term], words: Words | None = None
    ) -> Keys:
        """The settings that can be passed through to Slurm, with keys in Slurm's spelling."""
        kept: Keys = {}
        for setting in settings:
            if reason := self._obstacle(setting, known):
                self.drop(reason, setting)
            elif value := self._value(setting, known.get(setting.name), (words or {}).get(setting.name)):
                self.fates.setdefault(setting, ("passed", where))
                key = known[setting.name].name if setting.name in known else setting.key
                kept[key] = int(value) if re.fullmatch(r"0|[1-9][0-9]{0,17}", value) else value
        return kept

    def _obstacle(self, setting: Setting, known: Mapping[str, Term]) -> str:
        if term := known.get(setting.name):
            if not term.is_in(self.version):
                return f"it {term.absence(self.version)}"
        elif self.version <= NEWEST_KNOWN:
            names = (each.name for each in known.values() if each.is_in(self.version))
            if meant := nearest(setting.key, names, cutoff=0.87):
                raise setting.refusal("Slurm has no such key", f'did you mean "{meant}"?')
            if "_" in setting.key:
                hint = "if it belongs to the list before it, remove the space or indent after the comma"
                raise setting.refusal("Slurm has no such key", hint)
            return f"Slurm {self.version} has no such key here"
        if is_secret(setting):
            self.to_confirm(
                f"{setting.key} holds a password, and is left out. If Slurm needs it, add it under `slurm`: "
                "whoever reads the site can then read it."
            )
            return "it holds a password"
        if not setting.value.isprintable() or {'"', "\\"} & {*setting.value}:
            return "Motley passes on no quote, backslash or control character"
        return "" if setting.value else "it has no value"

    def _value(self, setting: Setting, term: Term | None, words: Mapping[str, Term] | None) -> str:
        """The value without the words that this release no longer has."""
        value = setting.value
        gone = [word for word in listed(value) if words and word.lower() in words]
        if gone := [word for word in gone if words and not words[word.lower()].is_in(self.version)]:
            self.drop(f"Slurm {self.version} does not have {gone[0]}", setting)
            value = ",".join(word for word in listed(value) if word not in gone)
        with setting.refusing():
            if term and value:
                check_kind(term, value)
            if words and self.version <= NEWEST_KNOWN:
                check_words(words, value, self.version)
        return value

    def to_confirm(self, question: str) -> None:
        if question not in self.questions:
            self.questions.append(question)

    def names(self, setting: Setting | None) -> list[str]:
        """Expands a setting whose value is a hostlist."""
        if not setting:
            return []
        with setting.refusing():
            hostlist = Hostlist.parse(OUTGROWN.sub(_split_range, setting.value))
        self.mention(setting, len(hostlist))
        return list(hostlist)

    def mention(self, setting: Setting, hosts: int) -> None:
        self._mentions += hosts
        if self._mentions > MAX_MENTIONS:
            raise setting.refusal(f"the files name over {MAX_MENTIONS:,} hosts in all", "check the ranges")

    def records(self, lines: Iterable[Line], head: str, uninherited: Container[str] = ()) -> Iterator[Record]:
        """The lines that begin with this key, each merged with the DEFAULT lines before it."""
        defaults: Record = {}
        for line in (line for line in lines if line[0].name == head):
            record = defaults | {each.name: each for each in line}
            if repeated := [each for each in line[1:] if each.name == head]:
                raise repeated[0].refusal("stands twice in one line", "remove the backslash before it")
            if line[0].value.upper() == "DEFAULT":
                self.model("the lines after it", line[0])
                self.drop("Slurm takes it from no DEFAULT line", *(e for e in line if e.name in uninherited))
                defaults = {key: each for key, each in record.items() if key not in uninherited}
            else:
                yield record


def _split_range(match: re.Match[str]) -> str:
    width = len(match[1])
    return f"{match[1]}-{'9' * width},{10**width}-{match[2]}" if len(match[2]) > width else match[0]


def is_secret(setting: Setting) -> bool:
    """With slurmdbd, AccountingStoragePass is the path of munge's socket."""
    is_socket = setting.name == "accountingstoragepass" and re.fullmatch(r"/.*(munge|sock).*", setting.value)
    return (setting.name.endswith("pass") and not is_socket) or bool(CREDENTIALS.search(setting.value))


def number(setting: Setting | None, default: int, bits: int = 16) -> int:
    if not setting:
        return default
    with setting.refusing():
        return parse_number(setting.value, bits)


def check_new_name(head: Setting, noun: str, taken: Container[str]) -> None:
    if head.value in taken:
        raise head.refusal(f"{head.value} is there twice", "keep one line")
    if not re.fullmatch(PARTITION_NAME, head.value, re.ASCII):
        raise head.refusal(f"Motley cannot call a {noun} {quoted(head.value)}", "rename it")


def words(setting: Setting | None) -> list[str]:
    return listed(setting.value) if setting else []
