"""One run at a time. A host keeps its lock for as long as the admin's machine sends it lines."""

import getpass
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from motley.model.errors import Failure
from motley.model.site import Site
from motley.runs import Say, in_service
from motley.transport.connection import Connect, Connection
from motley.transport.fan_out import on_each
from motley.waiting import is_met_within

# Set for a playbook when the command that started it holds the lock. The value is the run's id.
HELD_VARIABLE = "MOTLEY_HOLDS_LOCK"
TAKE = """
exec 9>>/run/motley-run.lock
flock --wait 2 9 || { echo "motley: busy $(cut -d' ' -f2- /run/motley-run.lock)"; exit; }
echo "$0" >/run/motley-run.lock
echo motley: held
"""
# Without an empty line for two minutes, the admin's machine is taken to be gone.
HOLD = 'while read -rt 120 && test -z "$REPLY"; do :; done'
# Ansible's plugins keep no session open, so a process stays on the host and reads the lines from a pipe.
PIPE = "/run/motley-run.pipe"
DETACH = f"rm -f {PIPE}; mkfifo -m 600 {PIPE}; trap '' HUP; setsid -f bash -c '{HOLD}' <>{PIPE} &>/dev/null"
SEND = f"""
grep -qxF -- "$0" /run/motley-run.lock && ! flock -ns /run/motley-run.lock true && echo "$1" 1<>{PIPE} &&
echo motley: held || echo motley: lost
"""
KEEPER = Path(__file__).with_name("lock_keeper.py")
# Each takes an SSH session for the whole run.
MOST_LOCKED_HOSTS = 128


def run_id() -> str:
    """Under a plain ansible-playbook this is called in a worker, whose parent is the run."""
    return os.environ.get(HELD_VARIABLE) or _id_of(os.getppid())


def _id_of(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def who_is_running() -> str:
    return f"{getpass.getuser()}@{socket.gethostname()}"


class Lock:
    """It is released when the process `pid` ends, however that ends."""

    def __init__(self, what: str, pid: int) -> None:
        since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        self._pid = pid
        self._holder = f"{_id_of(pid)} {who_is_running()} (`{what}`, process {pid}, since {since})"
        self._keepers: dict[str, subprocess.Popen[str]] = {}
        self._tried: set[str] = set()
        # Those that were reached, and keep it.
        self.controllers: list[str] = []

    def take(self, site: Site, chosen: Iterable[str], connect: Connect, warn: Say) -> None:
        """Every reachable controller keeps it. If there is none, each of the chosen hosts keeps its own."""
        if not self.is_taken:
            # One after another, so that of two runs one gets them all.
            self.controllers = [name for name in in_service(site.controllers) if self._hold(connect(name))]
            if len(self.controllers) == 1:
                self._keepers[self.controllers[0]].send_signal(signal.SIGUSR1)
        names = in_service(site.hosts[name] for name in chosen if name not in self._tried)
        if self.controllers or not names:
            return
        if len(names) > MOST_LOCKED_HOSTS:
            raise Failure(
                "no controller answers, so each host has to be locked; "
                f"bring one back, or give --hosts with at most {MOST_LOCKED_HOSTS}"
            )
        warn("No controller answers, so this run locks each of its hosts")
        on_each(map(connect, names), self._hold)

    @property
    def is_taken(self) -> bool:
        return bool(self._tried)

    @property
    def is_lost(self) -> bool:
        """The keeper of a lost lock interrupts the run, and ends."""
        keepers = [self._keepers[name] for name in self.controllers]
        return len(keepers) == 1 and is_met_within(lambda: keepers[0].poll() is not None, 0.5, 0.05)

    def release(self) -> None:
        for keeper in self._keepers.values():
            keeper.terminate()
        for keeper in self._keepers.values():
            keeper.wait()

    def _hold(self, host: Connection) -> bool:
        self._tried.add(host.name)
        scripts = [(TAKE + DETACH, ""), (SEND, ""), (SEND, "end")] if host.carrier else [(TAKE + HOLD, "")]
        commands = [host.unshared.command("bash", "-c", text, self._holder, line) for text, line in scripts]
        keeper = self._keepers[host.name] = subprocess.Popen(
            [sys.executable, "-IS", KEEPER, str(self._pid), json.dumps(commands)],
            env=host.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        assert keeper.stdout
        with keeper.stdout as lines:
            answer = next((line.strip() for line in lines if line.startswith("motley: ")), "")
        if (holder := answer.removeprefix("motley: busy")) != answer:
            raise Failure(f"{holder.strip()} is changing the cluster; wait for that run")
        return bool(answer)


_held: list[Lock] = []


@contextmanager
def locked(what: str) -> Iterator[Lock]:
    """Inside a command that holds the lock already, it yields that lock."""
    if _held:
        yield _held[0]
        return
    _held.append(lock := Lock(what, os.getpid()))
    os.environ[HELD_VARIABLE] = _id_of(os.getpid())
    try:
        yield lock
    except KeyboardInterrupt:
        if lock.is_lost:
            raise Failure(
                "the controller stopped answering, and the lock went with it; run it again"
            ) from None
        raise
    finally:
        del os.environ[HELD_VARIABLE]
        _held.pop().release()
