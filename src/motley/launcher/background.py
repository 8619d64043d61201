"""On the host: the processes that outlive an image's command."""

from __future__ import annotations

import os
import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def until_closed(apptainer: int, pidfd: int, mount: str) -> Iterator[int]:
    """Gives Apptainer's pidfd. Whenever the last one given has ended, gives one of a process in the image."""
    yield pidfd
    servers = list(_own_with("environ", f"\0MOTLEY_SERVES={apptainer}\0"))
    if not servers:
        return
    # Twice, as a process that forks and exits can slip through one search.
    while found := next((each for _ in range(2) for each in _own_with("mountinfo", f" {mount} ")), 0):
        yield found
        os.close(found)
    # If Apptainer was killed, it has unmounted nothing, and its FUSE programs would stay for good.
    for server in servers:
        try:
            signal.pidfd_send_signal(server, signal.SIGTERM)
        except ProcessLookupError:
            continue


def _own_with(file: str, text: str) -> Iterator[int]:
    """The pidfds of the user's processes that have this text in this file of theirs."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            is_own = os.stat(f"/proc/{pid}").st_uid == os.getuid()
            # An older one belongs to an earlier Apptainer that had the same pid.
            if is_own and text.encode() in b"\0" + _read(pid, file) and _start(pid) >= _start("self"):
                yield os.pidfd_open(int(pid))
        except OSError:
            continue


def _read(pid: str, file: str) -> bytes:
    with open(f"/proc/{pid}/{file}", "rb") as stream:
        return stream.read()


def _start(pid: str) -> int:
    return int(_read(pid, "stat").rpartition(b")")[2].split()[19])
