"""One run at a time. A host keeps its lock for as long as an SSH session feeds it."""

import getpass
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from motley.model.errors import Failure
from motley.model.site import Site
from motley.transport.remote import AT_ONCE, Login, as_root
from motley.waiting import is_met_within

# Tells a playbook that the command which started it has the lock, and under which id.
HELD_VARIABLE = "MOTLEY_HOLDS_LOCK"
# Without a line for two minutes, the admin's machine is taken to be gone.
ON_HOST = """
exec 9>>/run/motley-run.lock
flock --wait 2 9 || { echo "motley: busy $(cut -d' ' -f2- /run/motley-run.lock)"; exit; }
echo "$0" >/run/motley-run.lock
echo motley: held
while read -rt 120; do :; done
"""
KEEPER = Path(__file__).with_name("lock_keeper.py")
# Each takes an SSH session for the whole run.
MOST_LOCKED_HOSTS = 128
LoginOf = Callable[[str], Login]


def run_id() -> str:
    """In a plain ansible-playbook this is asked in a worker, whose parent is the run."""
    return os.environ.get(HELD_VARIABLE) or _id_of(os.getppid())


def _id_of(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def who_is_running() -> str:
    return f"{getpass.getuser()}@{socket.gethostname()}"


class Lock:
    """It ends with that process, however that ends."""

    def __init__(self, what: str, pid: int) -> None:
        since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        self._pid = pid
        self._holder = f"{_id_of(pid)} {who_is_running()} (`{what}`, process {pid}, since {since})"
        self._keepers: dict[str, subprocess.Popen[str]] = {}
        self._asked: set[str] = set()
        # Those that answered.
        self.controllers: list[str] = []

    def take(self, site: Site, chosen: Iterable[str], login_of: LoginOf, warn: Callable[[str], None]) -> None:
        """Every controller that answers keeps it. If none does, each of the chosen hosts keeps its own."""
        if not self.is_taken:
            names = [host.name for host in site.controllers if host.profile.is_in_service]
            # One after another, so that of two runs one gets them all.
            self.controllers = [name for name in names if self._hold(name, login_of(name))]
            if len(self.controllers) == 1:
                self._keepers[self.controllers[0]].send_signal(signal.SIGUSR1)
        names = [
            name for name in chosen if name not in self._asked and site.hosts[name].profile.is_in_service
        ]
        if self.controllers or not names:
            return
        if len(names) > MOST_LOCKED_HOSTS:
            raise Failure(
                "no controller answers, so each host has to be locked; "
                f"bring one back, or give --hosts with at most {MOST_LOCKED_HOSTS}"
            )
        warn("No controller answers, so this run locks each of its hosts")
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self._hold, names, list(map(login_of, names))))

    @property
    def is_taken(self) -> bool:
        return bool(self._asked)

    @property
    def is_lost(self) -> bool:
        """Its keeper interrupts the run, and ends."""
        keepers = [self._keepers[name] for name in self.controllers]
        return len(keepers) == 1 and is_met_within(lambda: keepers[0].poll() is not None, 0.5, 0.05)

    def release(self) -> None:
        for keeper in self._keepers.values():
            keeper.terminate()
        for keeper in self._keepers.values():
            keeper.wait()

    def _hold(self, name: str, login: Login) -> bool:
        self._asked.add(name)
        keeper = self._keepers[name] = subprocess.Popen(
            [
                sys.executable,
                "-IS",
                KEEPER,
                str(self._pid),
                *as_root(login, "bash", "-c", ON_HOST, self._holder),
            ],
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
        if answer.startswith("motley: busy"):
            raise Failure(
                f"{answer.removeprefix('motley: busy ')} is changing the cluster; wait for that run"
            )
        return bool(answer)


_held: list[Lock] = []


@contextmanager
def locked(what: str) -> Iterator[Lock]:
    """Inside a command that has one already, it is that one."""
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
