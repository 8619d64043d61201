"""Runs commands on a host, and records what a run changes."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass, field

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class HostError(Exception):
    """Ends the module with this message."""


@dataclass
class Run:
    check_mode: bool
    changes: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    diffs: list[dict[str, str]] = field(default_factory=list)
    # In check mode: the files that would have changed by now.
    rewritten: set[str] = field(default_factory=set)

    def change(self, what: str) -> bool:
        """Records a change, and says whether to make it."""
        self.changes.append(what)
        return not self.check_mode

    def add_diff(self, path: str, before: str, after: str) -> None:
        self.diffs.append({"before_header": path, "after_header": path, "before": before, "after": after})


def described(error: Exception) -> str:
    """Formats an OSError as its file and cause."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    files = " to ".join(
        os.fsdecode(each)
        for each in (error.filename, error.filename2)
        if isinstance(each, (str, bytes, os.PathLike))
    )
    return f"{files}: {error.strerror}" if files else error.strerror


def attempt(
    *command: str, timeout: float = 300, feed: str = "", **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs a command and never raises: a missing or hung command counts as failed."""
    try:
        return subprocess.run(
            command,
            env={**os.environ, "LC_ALL": "C.UTF-8", "PATH": SYSTEM_PATH, **variables},
            input=feed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", described(error))


def output_of(result: subprocess.CompletedProcess[str]) -> str:
    return "\n".join((result.stdout + result.stderr).strip().splitlines()[-15:])


def execute(*command: str, timeout: float = 300, feed: str = "", **variables: str) -> str:
    result = attempt(*command, timeout=timeout, feed=feed, **variables)
    if result.returncode:
        raise HostError(f"`{' '.join(command)[:200]}` failed:\n{output_of(result)}")
    return result.stdout
