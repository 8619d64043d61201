"""Runs commands that may hang, as on a dead mount or a lost GPU, where not even SIGKILL helps."""

from __future__ import annotations

import fcntl
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUN = Path("/run/motley")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
VARIABLES: dict[str, str] = {}
SECONDS = 10.0


@dataclass(frozen=True)
class Result:
    output: str = ""
    # Empty if it went well.
    problem: str = ""
    is_hung: bool = False


def run(key: str, *words: str, seconds: float | None = None, **variables: str) -> Result:
    """While an earlier command of this key is stuck, no other is started."""
    hung = Result(problem=f"{words[0]} does not answer", is_hung=True)
    RUN.mkdir(exist_ok=True)
    marker = RUN / f"{key.replace('/', '-')}.stuck"
    if _is_locked(marker):
        return hung
    # In memory, and no pipe: the disk may be what is full, and a stuck writer never closes a pipe.
    with tempfile.NamedTemporaryFile(dir=RUN) as lock, tempfile.TemporaryFile(dir=RUN) as stream:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                cwd="/",
                env={"PATH": PATH, "LC_ALL": "C.UTF-8", **VARIABLES, **variables},
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        except OSError as error:
            return Result(problem=f"{words[0]} cannot run: {error.strerror}")
        try:
            status = process.wait(seconds or SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            # The process holds this file's lock for as long as it lives.
            os.link(lock.name, f"{lock.name}.stuck")
            os.replace(f"{lock.name}.stuck", marker)
            return hung
        stream.seek(0)
        output = stream.read().decode(errors="replace")
    first = next(filter(None, map(str.strip, output.splitlines())), f"exit status {status}")
    return Result(output, f"{Path(words[0]).name} failed: {first[:120]}" if status else "")


def _is_locked(marker: Path) -> bool:
    try:
        with marker.open() as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def run_slurm(node: dict[str, Any], program: str, *arguments: str) -> Result:
    return run(program, f"{node['slurm_prefix']}/bin/{program}", *arguments, SLURM_CONF=node["slurm_conf"])


def mount_problem(path: str) -> str:
    if f" {path} ".encode() not in re.findall(rb"(?m)^\S+( \S+ )", Path("/proc/self/mounts").read_bytes()):
        return f"{path} is not mounted"
    result = run(f"mount{path}", "stat", "--file-system", path)
    return f"{path} does not answer" if result.is_hung else result.problem and f"{path} cannot be read"
