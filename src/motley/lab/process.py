"""Running the machine's programs."""

import json
import os
import resource
import subprocess
from collections.abc import Mapping
from typing import Any

from motley.model.errors import Failure


def attempt(
    *command: object, variables: Mapping[str, str] | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, "PATH": path, "LC_ALL": "C.UTF-8", **(variables or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def execute(*command: object, variables: Mapping[str, str] | None = None, stdin: str = "") -> str:
    result = attempt(*command, variables=variables, stdin=stdin)
    if result.returncode:
        output = "\n".join((result.stdout + result.stderr).strip().splitlines()[-20:])
        raise Failure(f"`{' '.join(map(str, command[:3]))} ...` failed:\n{output}")
    return result.stdout


def limits() -> list[str]:
    """Podman's defaults can exceed what root may set here."""
    wanted = {"nofile": (resource.RLIMIT_NOFILE, 131_072), "nproc": (resource.RLIMIT_NPROC, 32_768)}
    allowed = {name: (resource.getrlimit(which)[1], most) for name, (which, most) in wanted.items()}
    chosen = {name: most if hard < 0 else min(hard, most) for name, (hard, most) in allowed.items()}
    return [f"--ulimit={name}={limit}:{limit}" for name, limit in chosen.items()]


def query(*command: object) -> Any:
    return json.loads(execute(*command) or "[]")
