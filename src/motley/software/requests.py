"""Sends a builder its program, a request and the request's files, in one stream."""

import json
import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any

from motley.model.errors import Failure
from motley.runs import Say
from motley.transport.connection import Connection

# In a mount namespace, so that a build that dies leaves nothing mounted for rm to enter.
RECEIVE = """scratch=$(mktemp -d /var/tmp/motley-build.XXXXXX) || exit
trap 'rm -rf --one-file-system "$scratch"' EXIT
cd "$scratch" && tar -xof - && unshare --mount "$@" -X utf8 -B -m builder"""


def run_builder(host: Connection, request: dict[str, Any], files: dict[str, Path], on_step: Say) -> Any:
    """Raises Failure."""
    program = {f"builder/{file.name}": file for file in (Path(__file__).parent / "builder").glob("*.py")}
    last: dict[str, Any] = {}

    def send(stdin: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile("w") as order, tarfile.open(fileobj=stdin, mode="w|") as tar:
            print(json.dumps(request), file=order, flush=True)
            for name, file in {**program, "request.json": Path(order.name), **files}.items():
                tar.add(file, name)

    def receive(stdout: IO[bytes]) -> None:
        for event in (json.loads(line) for line in stdout if line.startswith(b"{")):
            on_step(event["step"]) if "step" in event else last.update(event)

    host.stream("sh", "-c", RECEIVE, "-", *host.python, send=send, receive=receive)
    if "result" not in last:
        raise Failure(last.get("error") or "the builder gave no result")
    return last["result"]
