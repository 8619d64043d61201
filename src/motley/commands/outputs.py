"""What a command may write over: its own earlier output, and nothing that a site is read from."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from motley.derive.inventory import secret_store
from motley.model.errors import BadInput
from motley.model.site import SITE_FILE, Site
from motley.software.locks import LOCK_FILE
from motley.software.tuned import TUNED_FILE

FLAGS = ("out", "junit")
SITE_FOLDERS = ("benchmarks", "discovered", "group_vars", "host_vars", "roles", ".git")
SITE_PARTS = (SITE_FILE, TUNED_FILE, LOCK_FILE, *SITE_FOLDERS)
HEAD_BYTES = 1024


@dataclass(frozen=True)
class Output:
    # Of a file: how one that the command wrote begins. A folder has none.
    start: bytes = b""
    # Of a folder: the command replaces the one in it that is named after each host.
    by_host: bool = False


# By command and flag.
OUTPUTS = {
    ("diagram", "out"): Output(rb"<svg [^>]*><title>The cluster "),
    ("report", "out"): Output(rb"\s*<!doctype html>.*<title>[\w-]+: report</title>"),
    ("verify", "junit"): Output(rb"<\?xml [^>]*>\s*<testsuites\b"),
    ("render", "out"): Output(by_host=True),
    ("bundle", "out"): Output(),
    ("eject", "out"): Output(),
    ("backup", "out"): Output(),
}


def refuse_overwriting(site: Site, output: Output, flag: str, given: str) -> None:
    path = Path(os.path.realpath(given))
    for source in _sources(site):
        if path.is_relative_to(source):
            raise BadInput(f"--{flag}: {given} is part of the site; name another place")
    if not output.start:
        if path.exists() and not path.is_dir():
            raise BadInput(f"--{flag}: {given} is not a folder")
        inside = (each.relative_to(path).parts[0] for each in _sources(site) if each.is_relative_to(path))
        if output.by_host and (taken := site.hosts.keys() & inside):
            folder = Path(given, min(taken))
            raise BadInput(f"--{flag}: {folder} holds a part of the site; name another folder")
    elif path.is_dir():
        raise BadInput(f"--{flag}: {given} is a folder; name a file")
    elif path.name == SITE_FILE or not _is_own(path, output):
        raise BadInput(f"--{flag}: {given} is not an earlier output of this command; name another file")


def _sources(site: Site) -> Iterator[Path]:
    """They need not exist yet."""
    places = (
        *site.files,
        *(site.folder / name for name in SITE_PARTS),
        *map(Path, secret_store(site).values()),
    )
    return (place for place in map(Path, map(os.path.realpath, places)) if place != site.folder)


def _is_own(file: Path, output: Output) -> bool:
    """Nothing is lost with a file that is empty or missing, or a device."""
    if not file.is_file():
        return True
    with file.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    return not head or bool(re.match(output.start, head, re.DOTALL))
