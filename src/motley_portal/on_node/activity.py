"""What the processes below this one are doing."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Activity(NamedTuple):
    cpu_seconds: float
    # A terminal runs something besides its shell, such as an editor, or a copy that needs little CPU.
    runs_command: bool


def of_descendants() -> Activity:
    children: dict[int, list[tuple[int, list[bytes]]]] = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            # The fields of proc_pid_stat(5), from the third on.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append((pid, fields))
    found = children.pop(os.getpid(), [])
    for pid, _ in found:
        found += children.pop(pid, [])
    ticks, ended = sum(int(count) for _, fields in found for count in fields[11:15]), os.times()
    return Activity(
        ticks / os.sysconf("SC_CLK_TCK") + ended.children_user + ended.children_system,
        any(int(fields[4]) and int(fields[3]) != pid and fields[0] != b"Z" for pid, fields in found),
    )
