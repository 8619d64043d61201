"""Edits single lines of dnf's files, which also contain the site's own settings."""

from __future__ import annotations

import re
from pathlib import Path

from ..host import HostError, Run
from ..records import replace_file
from ..state import selinux

SETTINGS = Path("/etc/dnf/dnf.conf")
SOURCES = Path("/etc/yum.repos.d")
MARK = "# Motley sets this proxy.\n"
REST_OF_SECTION = r"\n(?:(?!\[).*(?:\n|\Z))*"


def with_proxy(text: str, proxy: str) -> str:
    """The site's own line is kept as a comment."""
    text = re.sub(rf"(?m)^{re.escape(MARK)}proxy=.*\n", "", text).replace("# Before Motley: ", "")
    if not proxy:
        return text
    text = re.sub(r"(?m)^(?=proxy\s*=)", "# Before Motley: ", text)
    changed, count = re.subn(r"(?m)^\[main\] *\n", lambda found: f"{found[0]}{MARK}proxy={proxy}\n", text)
    if not count:
        raise HostError(f"{SETTINGS} has no [main]")
    return changed


def with_enabled(text: str, pattern: str) -> str:
    def turned_on(section: re.Match[str]) -> str:
        return re.sub(r"(?mi)^enabled\s*=\s*(0|false|no)\b", "enabled=1", section[0])

    return re.sub(rf"(?m)^\[(?:{pattern})\] *{REST_OF_SECTION}", turned_on, text)


def rewrite(run: Run, file: Path, text: str, what: str) -> None:
    if text != file.read_text() and run.change(what):
        replace_file(file, text.encode(), lambda draft: draft.chmod(file.stat().st_mode))
        selinux.relabel([str(file)])


def ensure_proxy(run: Run, proxy: str) -> None:
    rewrite(run, SETTINGS, with_proxy(SETTINGS.read_text(), proxy), f"set the proxy in {SETTINGS}")
