"""The exact PyPI and conda packages of each recipe.

A site's own software.lock comes first. The one beside this file covers the catalogue, oneAPI and Apptainer,
and `motley software.lock --shipped` renews it.
"""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from motley.model.discovered import store
from motley.model.document import Document
from motley.model.keys.software import LockFile, Wanted
from motley.model.validate import validated_stored
from motley.software.fetching import resolve_conda, resolve_wheels

LOCK_FILE = "software.lock"
SHIPPED = Path(__file__).parent
HEADING = "# Written by Motley. Keep it with the site; `motley software.lock` renews it.\n"
Pins = tuple[str, ...]
Locks = Mapping[Wanted, Pins]


def load_locks(folder: Path) -> dict[Wanted, Pins]:
    """Raises InvalidSite."""
    file = folder / LOCK_FILE
    return dict(_parsed(file, file.read_bytes())) if file.is_file() else {}


@functools.cache
def _parsed(file: Path, _content: bytes) -> Locks:
    """Once for each content, as every job asks."""
    return {each.wanted: each.packages for each in validated_stored(LockFile, Document(file)).locks}


@functools.cache
def shipped_locks() -> Locks:
    return load_locks(SHIPPED)


def pins(folder: Path, wanted: Wanted) -> Pins | None:
    """For the site in this folder. None if they are not locked yet."""
    return load_locks(folder).get(wanted, shipped_locks().get(wanted))


def resolve(wanted: Wanted) -> Pins:
    """The newest packages that fit. Raises Failure."""
    if wanted.source == "conda":
        return resolve_conda(wanted.requirements, wanted.arch)
    return resolve_wheels(wanted.requirements, wanted.arch, wanted.python)


def lock_missing(folder: Path, wanted: Iterable[Wanted], bundle: Path | None = None) -> None:
    """A site with a bundle may have no internet, and takes the locks that the bundle was made with."""
    missing = [each for each in dict.fromkeys(wanted) if pins(folder, each) is None]
    if bundle:
        bundled = load_locks(bundle / "software")
        found = {each: bundled[each] for each in missing if each in bundled}
    else:
        found = {each: resolve(each) for each in missing}
    if found:
        write_locks(folder, load_locks(folder) | found)


def write_locks(folder: Path, locks: Locks) -> None:
    entries = [
        {"wanted": wanted.model_dump(mode="json", exclude_defaults=True), "packages": list(locks[wanted])}
        for wanted in sorted(locks, key=repr)
    ]
    store(folder / LOCK_FILE, HEADING + yaml.safe_dump({"format": 1, "locks": entries}, sort_keys=False))
