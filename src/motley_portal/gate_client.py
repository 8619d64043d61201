"""How the web process calls the gate."""

from __future__ import annotations

import json
import os
import selectors
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from motley_portal.errors import BY_STATUS, Refused, Unavailable
from motley_portal.settings import settings
from motley_portal.storage_waits import waiting_for_storage

LONGEST_REQUEST = 2**16
LARGEST_OUTPUT = 64 * 2**20


def call(do: str, **request: Any) -> Any:
    with _sent({"do": do, **request}, ()) as connection:
        return _result(connection)


def survey(program: str, *words: str) -> str:
    """Runs a read-only query as Slurm's own user."""
    return _captured({"do": "survey", "program": program, "words": words})


@dataclass(frozen=True)
class User:
    token: str
    name: str
    home: str
    gids: list[int]

    @classmethod
    def holding(cls, token: str) -> User:
        return cls(token, **call("who", token=token))

    def run(self, program: str, *words: str, folder: str = "/", about: str = "") -> str:
        """Runs a program as this user, and returns its output. `about` goes into the gate's log."""
        return _captured(self._running(program, words) | {"folder": folder, "about": about})

    def set_node(self, node: str, reason: str | None) -> None:
        _captured({"do": "set node", "token": self.token, "node": node, "reason": reason})

    @contextmanager
    def started(self, program: str, *words: str, reading: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
        """Starts one of the gate's programs for files, and yields its output once there is any."""
        with ExitStack() as stack:
            with waiting_for_storage(self.name):
                output = stack.enter_context(self._started(program, words, reading, None))
                with selectors.DefaultSelector() as selector:
                    selector.register(output, selectors.EVENT_READ)
                    selector.select()
            yield output

    @contextmanager
    def step(
        self, job: str, name: str, *command: str, errors: IO[bytes] | None = None
    ) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Runs a command beside a job's own, and yields its output and its input.

        Slurm carries the bytes, so the node opens no port, and only the job's owner gets in.
        """
        place = (f"--jobid={job}", "--overlap", "--nodes=1", "--ntasks=1")
        words = (*place, "--mpi=none", f"--job-name={name}", "--unbuffered", *command)
        theirs, ours = os.pipe()
        with (
            open(theirs, "rb") as reading,
            open(ours, "wb") as keys,
            self._started("srun", words, reading, errors) as output,
            # First, or srun would wait for more input.
            keys,
        ):
            reading.close()
            yield output, keys

    @contextmanager
    def _started(
        self, program: str, words: Sequence[str], reading: IO[bytes] | None, errors: IO[bytes] | None
    ) -> Iterator[IO[bytes]]:
        """The program ends when its output is closed."""
        ours, theirs = os.pipe()
        with open(ours, "rb") as output:
            with open(theirs, "wb"), open(os.devnull, "r+b") as nothing:
                streams = ((reading or nothing).fileno(), theirs, (errors or nothing).fileno())
                connection = _sent(self._running(program, words), streams)
            with connection:
                yield output
                output.close()
                _result(connection)

    def _running(self, program: str, words: Sequence[str]) -> dict[str, Any]:
        return {"do": "run", "token": self.token, "program": program, "words": words}


def _captured(request: dict[str, Any]) -> str:
    with open(os.devnull) as nothing, _scratch() as output, _scratch() as errors:
        with _sent(request, [each.fileno() for each in (nothing, output, errors)]) as connection:
            status = _result(connection)
        (stream := errors if status else output).seek(0)
        text = stream.read(LARGEST_OUTPUT + 1)
    if status:
        raise Refused(text.strip() or f"It ended with status {status}.")
    if len(text) > LARGEST_OUTPUT:
        raise Refused(f"Slurm's answer is over {LARGEST_OUTPUT >> 20} MiB. Ask for less.")
    return text


def _scratch() -> IO[str]:
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="")


def _sent(request: dict[str, Any], streams: Sequence[int]) -> socket.socket:
    message = json.dumps(request).encode()
    if len(message) > LONGEST_REQUEST or any("\0" in word for word in request.get("words", ())):
        raise Refused("That text is too long, or holds a null character.")
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        connection.connect(settings().gate)
        socket.send_fds(connection, [message], streams)
    except OSError:
        connection.close()
        raise Unavailable("The portal's gate is not running. Tell the cluster's admins.") from None
    return connection


def _result(connection: socket.socket) -> Any:
    if not (message := connection.recv(LONGEST_REQUEST)):
        raise Unavailable("The portal's gate gave no answer.")
    if "status" in (answer := json.loads(message)):
        raise BY_STATUS[answer["status"]](answer["message"])
    return answer["result"]
