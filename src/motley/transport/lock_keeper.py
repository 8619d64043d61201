"""Keeps one host's lock for as long as a given process lives. Arguments: its id, and the commands as JSON.

After SIGUSR1, that process is interrupted if the lock is lost.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

# The host waits two minutes for a renewal, so the run is interrupted before another can begin.
RENEW_SECONDS, GIVE_UP_SECONDS = 25, 75


def feed(pid: int, command: list[str]) -> None:
    """Writes lines to a session until it ends."""
    session = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
    assert session.stdin
    with suppress(BrokenPipeError):
        while session.poll() is None:
            os.kill(pid, 0)
            session.stdin.write(b"\n")
            time.sleep(0.5)


def lease(pid: int, take: list[str], renew: list[str], release: list[str]) -> None:
    """Where no session can stay open, each line is a call of its own."""
    is_lost = False
    try:
        output = subprocess.run(take, stdout=subprocess.PIPE).stdout
        renewed, is_lost = time.monotonic(), b"motley: held" not in output
        os.write(sys.stdout.fileno(), output)
        while not is_lost:
            os.kill(pid, 0)
            time.sleep(0.5)
            if (now := time.monotonic()) > renewed + RENEW_SECONDS:
                with suppress(subprocess.TimeoutExpired):
                    said = subprocess.run(renew, stdout=subprocess.PIPE, timeout=RENEW_SECONDS).stdout
                    renewed, is_lost = now if b"motley: held" in said else renewed, b"motley: lost" in said
                is_lost |= time.monotonic() > renewed + GIVE_UP_SECONDS
    finally:
        if not is_lost:
            subprocess.run(release, stdout=subprocess.DEVNULL, timeout=RENEW_SECONDS)


if __name__ == "__main__":
    pid, commands, vital = int(sys.argv[1]), json.loads(sys.argv[2]), list[bool]()
    signal.signal(signal.SIGUSR1, lambda *_: vital.append(True))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(ProcessLookupError):
        feed(pid, *commands) if len(commands) == 1 else lease(pid, *commands)
        if vital:
            os.kill(pid, signal.SIGINT)
