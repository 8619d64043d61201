"""Gives a command only the processor time that the lab leaves."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
NICE = ["nice", "-n19"]
# Each command makes the group anew, since a lab host that shuts down may remove an empty one.
JOIN = 'mkdir -p "$0" && echo 1 >"$0/cpu.idle" && echo $$ >"$0/cgroup.procs"; exec "$@"'


@contextmanager
def spare_time() -> Iterator[list[str]]:
    """The words to put before a command. `nice` counts only within a cgroup, and the lab has its own."""
    root = CGROUPS / "cpu" if (CGROUPS / "cpu").is_dir() else CGROUPS
    group = root / f"motley-tests-{os.getpid()}"
    with suppress(OSError):
        group.mkdir()
    try:
        yield ["sh", "-c", JOIN, str(group), *NICE] if (group / "cpu.idle").exists() else NICE
    finally:
        with suppress(OSError):
            group.rmdir()
