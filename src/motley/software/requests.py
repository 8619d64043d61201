"""Sends a builder its program, a request and the request's files, in one stream."""

import contextlib
import json
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from motley.model.errors import Failure
from motley.transport.remote import Login, as_root

# In a mount namespace, so that a build that dies leaves nothing mounted for rm to enter.
RECEIVE = """scratch=$(mktemp -d /var/tmp/motley-build.XXXXXX) || exit
trap 'rm -rf --one-file-system "$scratch"' EXIT
cd "$scratch" && tar -xof - && unshare --mount python3 -X utf8 -B -m builder"""


def ask(
    login: Login,
    request: dict[str, Any],
    files: dict[str, Path] | None = None,
    on_step: Callable[[str], None] = lambda step: None,
) -> Any:
    """Raises Failure."""
    with tempfile.NamedTemporaryFile("w") as order, tempfile.TemporaryFile("w+", errors="replace") as errors:
        print(json.dumps(request), file=order, flush=True)
        program = {f"builder/{file.name}": file for file in (Path(__file__).parent / "builder").glob("*.py")}
        command = as_root(login, "sh", "-c", RECEIVE)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as ssh:
            assert ssh.stdin
            assert ssh.stdout
            # Where ssh ends early, its own words say why.
            with (
                contextlib.suppress(BrokenPipeError),
                ssh.stdin,
                tarfile.open(fileobj=ssh.stdin, mode="w|") as tar,
            ):
                for name, file in {**program, "request.json": Path(order.name), **(files or {})}.items():
                    tar.add(file, name)
            event = {}
            for line in (line for line in ssh.stdout if line.startswith(b"{")):
                if "step" in (event := json.loads(line)):
                    on_step(event["step"])
        errors.seek(0)
        if "result" not in event:
            raise Failure(event.get("error") or errors.read()[-2000:].strip() or "the connection was lost")
    return event["result"]
