"""YAML as plain data with line numbers.

Every scalar stays the text that was typed, so `12:00:00`, `2.10`, `007` and `no` mean what the key
that holds them says, not what YAML 1.1 guesses.
"""

import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import yaml

from motley.model.errors import Errors, InvalidSite, KeyPath, Place, quoted

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 20
MAX_ALIASED_VALUES = 200_000
NULLS = frozenset({"", "~", "null", "Null", "NULL"})
NO_BREAK_SPACE = re.compile(rb"(^ *|:)\xc2\xa0")
BARE_HOSTLIST = re.compile(r"\w\[\d")


class Document:
    """One YAML file. Raises InvalidSite where nothing further can be checked."""

    def __init__(self, file: Path) -> None:
        self.file, self.errors = file, Errors(self.place_of)
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._aliased = 0
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            self._refuse(1, f"the file is over {MAX_BYTES >> 20} MiB", "use hostlists and `base` addresses")
        try:
            self._events: Iterator[yaml.Event] = yaml.parse(content, yaml.CSafeLoader)
            self.data = self._only_document()
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            self._refuse(line, f"not readable as text ({error.reason})", "save the file as UTF-8")
        except yaml.MarkedYAMLError as error:
            self._refuse_syntax(error, content.splitlines())

    def place_of(self, path: KeyPath) -> Place:
        while path and path not in self._lines:
            path = path[:-1]
        return Place(str(self.file), self._lines.get(path, 1))

    def _place(self, event: yaml.Event) -> Place:
        return Place(str(self.file), _line(event))

    def _refuse(self, line: int, problem: str, hint: str) -> NoReturn:
        self.errors.add((), problem, hint, place=Place(str(self.file), line))
        raise InvalidSite(self.errors.diagnostics)

    def _refuse_syntax(self, error: yaml.MarkedYAMLError, lines: list[bytes]) -> NoReturn:
        index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        text = lines[index].decode(errors="replace")
        if "\t" in text:
            hint = "indent with spaces, not tabs"
        elif odd := [number for number, line in enumerate(lines, 1) if NO_BREAK_SPACE.search(line)]:
            hint = f"replace the no-break space on line {odd[0]} with a plain one"
        elif text.startswith("```"):
            hint = "remove the Markdown fence"
        elif BARE_HOSTLIST.search(text) and "flow" in (error.context or ""):
            hint = 'inside { } or [ ], put a hostlist in quotes: "node[1-4]"'
        elif error.context_mark and error.context_mark.line != index:
            hint = f"check the indentation, quotes and brackets from line {error.context_mark.line + 1} on"
        else:
            hint = "check the indentation, and quote a value that holds a colon or starts with a symbol"
        self._refuse(index + 1, f"not valid YAML ({error.problem})", hint)

    def _only_document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if found is not None and value is not None:
                    self._refuse(_line(event), "a second YAML document starts here", "remove the `---`")
                found = found if value is None else value
        return found

    def _value(self, event: yaml.Event, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            self._refuse(_line(event), f"nested over {MAX_DEPTH} levels deep", "no key goes that deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag and event.tag.removeprefix("tag:yaml.org,2002:") not in ("!", "str", "int", "bool"):
            problem = f"the YAML tag {quoted(event.tag)} has no meaning here"
            self.errors.add(
                path, problem, "remove it; secrets go in by `secret.set`", place=self._place(event)
            )
        size_before = self._size
        self._size += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) // 32
            value = None if event.value in NULLS and not event.style else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path)
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _alias(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            hint = "define it with & above, outside this value"
            self._refuse(_line(event), f"no anchor {quoted(event.anchor)}", hint)
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            problem = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            self._refuse(_line(event), problem, "do not nest aliases inside one another")
        return copy.deepcopy(value)

    def _sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._lines[*path, len(items)] = _line(event)
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                hint = "quote text that starts with { or [; nothing in this file is a template"
                self._refuse(_line(event), "a key must be plain text", hint)
            key = event.value
            if key == "<<":
                merged = self._merged(self._value(next(self._events), path), _line(event)) | merged
            elif key in own:
                problem = f"repeated key, first on line {self._lines[*path, key]}"
                self.errors.add(
                    (*path, key), problem, "join the two, or rename one", place=self._place(event)
                )
                self._value(next(self._events), (*path, key, "<repeated>"))
            else:
                self._lines[*path, key] = _line(event)
                own[key] = self._value(next(self._events), (*path, key))
        return merged | own

    def _merged(self, value: Any, line: int) -> dict[str, Any]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            self._refuse(line, "`<<` merges only mappings", "give it an alias of a mapping")
        return {key: item for source in reversed(sources) for key, item in source.items()}


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
