"""The grammar that slurm.conf, gres.conf, topology.conf and cgroup.conf share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from motley.model.errors import BadInput, BadValue, Diagnostic, InvalidSite, Unreadable, quoted
from motley.model.saved import read_saved

LARGEST_MIB, MOST_FILES, DEEPEST = 16, 2000, 20
COMMENT = re.compile(r"(?<!\\)#.*")
ESCAPE = re.compile(r"\\(.)")
INCLUDE = re.compile(r"\s*include\s+(\S.*)", re.IGNORECASE)
PAIR = re.compile(r'\s*+([A-Za-z]\w*+)\s*+[-+*/]?=\s*+(?:"([^"]*+)"|(?!")(\S*+))(?!\S)')


@dataclass(frozen=True, eq=False)
class Setting:
    file: Path
    line: int
    key: str
    value: str

    @property
    def name(self) -> str:
        """Slurm ignores the letter case of keys."""
        return self.key.lower()

    def refusal(self, problem: str, hint: str) -> InvalidSite:
        return InvalidSite([Diagnostic(str(self.file), self.line, self.key, problem, hint)])

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Gives a bad value its file and line."""
        try:
            yield
        except BadValue as error:
            raise self.refusal(error.problem, error.hint) from None


Line = list[Setting]


def read_conf(file: Path) -> list[Line]:
    """The lines that set something, with includes in their places."""
    return list(_Reader(file).lines(file, 0))


def read_text(file: Path) -> str:
    try:
        return read_saved(file, LARGEST_MIB)
    except Unreadable as error:
        raise BadInput(f"{file}: {error}") from None


def find_beside(named: Path, *folders: Path) -> Path | None:
    """Finds a named file in a copy of /etc/slurm, which has the subfolders but not the path above them.

    The copy comes first: this machine may have another file at that path.
    """
    tails = [Path(*named.parts[start:]) for start in range(named.is_absolute(), len(named.parts))]
    places = [*(folder / tail for tail in tails for folder in folders), folders[0] / named]
    return next(filter(Path.is_file, places), None)


class _Reader:
    def __init__(self, first: Path) -> None:
        self._first, self._cluster = first, ""
        self._size = self._files = 0

    def lines(self, file: Path, depth: int) -> Iterator[Line]:
        text = read_text(file)
        self._size, self._files = self._size + len(text), self._files + 1
        if self._size > LARGEST_MIB * 2**20 or self._files > MOST_FILES:
            raise BadInput(f"{self._first}: its includes pass {LARGEST_MIB} MiB or {MOST_FILES:,} files")
        for number, joined in _joined_lines(text):
            if match := INCLUDE.fullmatch(joined):
                yield from self._included(Setting(file, number, "Include", match[1].strip('"')), depth)
                continue
            line = list(_pairs(file, number, joined))
            names = (each.value.lower() for each in line if each.name == "clustername")
            self._cluster = next(names, self._cluster)
            yield line

    def _included(self, include: Setting, depth: int) -> Iterator[Line]:
        if depth == DEEPEST:
            raise include.refusal("the files include one another", "break the circle")
        named, folder = Path(include.value.replace("%c", self._cluster)), include.file.parent
        if not (found := find_beside(named, folder, self._first.parent)):
            raise include.refusal(f"no file {quoted(named, 200)}", f"copy it into {folder.absolute()}")
        yield from self.lines(found, depth + 1)


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Joins continued lines and strips comments. Each comes with the number of its first line."""
    pieces: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = COMMENT.sub("", line).rstrip()
        goes_on = (len(line) - len(line.rstrip("\\"))) % 2
        pieces.append(line[:-1] if goes_on else line)
        if not goes_on:
            if joined := ESCAPE.sub(r"\1", "".join(pieces)).strip():
                yield number - len(pieces) + 1, joined
            pieces = []


def _pairs(file: Path, number: int, text: str) -> Iterator[Setting]:
    position = 0
    while position < len(text):
        if not (match := PAIR.match(text, position)):
            # No more than a key is shown: a password may follow.
            word, equals, _ = text[position:].split()[0].partition("=")
            bare = "a word" if position else quoted(word)
            problem = f"cannot read the value of {quoted(word)}" if equals else f"{bare} has no value"
            hint = "write Key=Value, with straight quotes around a value that has spaces"
            if text.count('"') % 2:
                hint = "close its quote; a # begins a comment even there, unless it is written \\#"
            raise Setting(file, number, "", "").refusal(problem, hint)
        yield Setting(file, number, match[1], match[2] or match[3] or "")
        position = match.end()
