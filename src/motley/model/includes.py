"""cluster.yml, with the keys of the files that it includes merged in."""

import os
from pathlib import Path
from typing import Any

from motley.model.document import Document
from motley.model.errors import Errors, InvalidSite, KeyPath, Place, quoted, suggest
from motley.model.values import split_words

KEY = "include"
MOST_FILES = 200
# Ansible and older releases read only cluster.yml.
MAIN_KEYS = (KEY, "plugin", "format")


class SiteDocument:
    """Raises InvalidSite if a file is missing or is not YAML, as every other error could follow from that."""

    def __init__(self, file: Path) -> None:
        self._main = Document(file)
        # The file of each key that is not in cluster.yml. The keys inside it are of that file too.
        self._origins: dict[KeyPath, Document] = {}
        self.data = self._main.data
        parts = [Document(each) for each in self._named_files()]
        found = (each for document in (self._main, *parts) for each in document.errors.diagnostics)
        self.errors = Errors(self.place_of, found)
        for part in parts:
            self._take(part)

    def place_of(self, path: KeyPath) -> Place:
        prefixes = (path[:end] for end in range(len(path), 0, -1))
        return next(filter(None, map(self._origins.get, prefixes)), self._main).place_of(path)

    def _named_files(self) -> list[Path]:
        named = split_words(self.data.get(KEY)) if isinstance(self.data, dict) else None
        # Any other shape is reported with the rest of the keys.
        names = [each.strip() for each in named if isinstance(each, str)] if isinstance(named, list) else []
        errors, folder = Errors(self._main.place_of), self._main.file.parent
        seen = {os.path.realpath(self._main.file)}
        if len(names) > MOST_FILES:
            errors.add((KEY,), f"names over {MOST_FILES} files", "join some of them")
        for index, name in enumerate(names[:MOST_FILES]):
            if os.path.isabs(name) or name.startswith("~") or ".." in Path(name).parts:
                errors.add((KEY, index), f"{quoted(name)} is outside the site's folder", "move it there")
            elif not os.path.isfile(folder / name):
                near = [str(each.relative_to(folder)) for each in folder.glob("*.y*ml")]
                hint = suggest(name, set(near) - {self._main.file.name}, "name a file in the site's folder")
                errors.add((KEY, index), f"no file {quoted(name)}", hint)
            elif (real := os.path.realpath(folder / name)) in seen:
                errors.add((KEY, index), f"{quoted(name)} is read already", "remove it from the list")
            else:
                seen.add(real)
        if errors.has_errors:
            raise InvalidSite(errors.diagnostics)
        return [folder / name for name in names]

    def _take(self, part: Document) -> None:
        if not isinstance(data := part.data, dict):
            # A file that has lost its content would take all that it held out of the cluster.
            problem = "the file is empty" if data is None else "the file is not a mapping of keys to values"
            self._refuse(part, (), problem, "write top-level keys in it, or take it out of `include`")
            return
        for key in filter(data.__contains__, MAIN_KEYS):
            self._refuse(part, (key,), "only cluster.yml may have this key", "move it there, or remove it")
            del data[key]
        self._merge(self.data, data, (), part)

    def _merge(self, into: dict[str, Any], more: dict[str, Any], at: KeyPath, part: Document) -> None:
        for key, value in more.items():
            path = (*at, key)
            if key not in into or (into[key] is None and isinstance(value, dict)):
                into[key], self._origins[path] = value, part
            elif isinstance(into[key], dict) and isinstance(value, dict | None):
                self._merge(into[key], value or {}, path, part)
            else:
                first = "{}:{}".format(*self.place_of(path))
                self._refuse(part, path, f"repeated key, first in {first}", "keep it in one file")

    def _refuse(self, part: Document, path: KeyPath, problem: str, hint: str) -> None:
        self.errors.add(path, problem, hint, place=part.place_of(path))


def whole_data(file: Path) -> dict[str, Any]:
    """What one file would hold, in place of a valid site's several."""
    return {key: value for key, value in SiteDocument(file).data.items() if key != KEY}
