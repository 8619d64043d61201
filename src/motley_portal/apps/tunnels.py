"""A socket for nginx that leads to a job's application, for one session."""

from __future__ import annotations

import asyncio
import json
import re
import secrets
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from motley_portal.errors import Refused, SignedOut
from motley_portal.gate_client import User
from motley_portal.on_node.multiplex import GREETING, Multiplexer, pipe_ends
from motley_portal.settings import settings

PROGRAM = "/usr/local/bin/motley-app"
CHECK_SECONDS, UNUSED_SECONDS, GREETING_SECONDS = 3, 120, 600
# After a failure, so that a page that keeps asking does not flood Slurm with steps.
RETRY_SECONDS = 5
LONGEST_FAILURE = 500


class Address(NamedTuple):
    socket: Path
    # The secret part of the application's path.
    key: str
    page: str
    is_full_path: bool


class Tunnel:
    def __init__(self, user: User, job: str) -> None:
        self._user, self._job = user, job
        self._address: Address | None = None
        # What srun said, if the tunnel never opened.
        self.failure = ""
        self._has_answered, self._used = threading.Event(), time.monotonic()

    def address(self, seconds: float) -> Address | None:
        """None while the application does not listen."""
        self._has_answered.wait(seconds)
        self._used = time.monotonic()
        return self._address

    def run(self) -> None:
        with tempfile.TemporaryFile() as errors:
            with (
                suppress(OSError, Refused, ValueError, EOFError, asyncio.TimeoutError),
                self._user.step(self._job, "portal", PROGRAM, "--connect", errors=errors) as pipes,
            ):
                asyncio.run(self._serve(*pipes))
            if not self._has_answered.is_set():
                errors.seek(0)
                self.failure = errors.read(LONGEST_FAILURE).decode(errors="replace").strip()
        self._has_answered.set()

    async def _serve(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        ends = await pipe_ends(incoming, outgoing)
        address, tunnel = await asyncio.wait_for(_greeted(ends[0]), GREETING_SECONDS), Multiplexer(ends)
        server = await asyncio.start_unix_server(tunnel.carry, address.socket)
        try:
            address.socket.chmod(0o660)
            self._address = address
            self._has_answered.set()
            running = asyncio.create_task(tunnel.run())
            while (await asyncio.wait([running], timeout=CHECK_SECONDS))[1]:
                if tunnel.is_in_use:
                    self._used = time.monotonic()
                if time.monotonic() - self._used > UNUSED_SECONDS or await asyncio.to_thread(self._has_left):
                    return
        finally:
            self._address = None
            server.close()
            address.socket.unlink(missing_ok=True)

    def _has_left(self) -> bool:
        try:
            User.holding(self._user.token)
        except Refused as refusal:
            return isinstance(refusal, SignedOut)
        return False


async def _greeted(reader: asyncio.StreamReader) -> Address:
    """The job is its owner's to change, so what it says is checked before it goes into a header."""
    await reader.readuntil(GREETING)
    said = json.loads(await reader.readline())
    key, page = (str(said.get(name)) if isinstance(said, dict) else "" for name in ("key", "page"))
    if not (re.fullmatch("[0-9a-f]{32}", key) and re.fullmatch("[!-~]{0,1000}", page)):
        raise ValueError(said)
    socket = Path(settings().app_sockets, f"app-{secrets.token_hex(16)}")
    return Address(socket, key, page, bool(said.get("is_full_path")))


_open: dict[tuple[str, str], Tunnel] = {}
_lock = threading.Lock()


def find(user: User, job: str) -> Tunnel | None:
    return _open.get((user.token, job))


def ensure(user: User, job: str) -> Tunnel:
    def run() -> None:
        started = time.monotonic()
        try:
            tunnel.run()
            time.sleep(
                RETRY_SECONDS if tunnel.failure else max(0, started + RETRY_SECONDS - time.monotonic())
            )
        finally:
            del _open[user.token, job]

    with _lock:
        if not (found := find(user, job)):
            found = tunnel = _open[user.token, job] = Tunnel(user, job)
            threading.Thread(target=run, daemon=True).start()
        return found
