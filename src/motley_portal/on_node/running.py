"""Runs the application until it ends, or has been idle for too long."""

from __future__ import annotations

import ctypes
import json
import os
import secrets
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from . import activity, folder

# Copied into the job's folder, which every image sees, and which an `apply` leaves alone.
JUPYTER_FILES = Path(__file__).parents[1] / "jupyter"
# A job that is submitted from the application would inherit these, and its srun would ask for them.
SIZES = ("SLURM_MEM_PER_", "SLURM_CPUS_PER_", "SLURM_TRES_PER_", "SLURM_GPUS_PER_")
PR_SET_CHILD_SUBREAPER = 36
# Of one core. A server that only answers its open page takes less.
BUSY_SHARE = 0.05
MOST_SECONDS_BETWEEN_CHECKS, SECONDS_TO_END = 30, 10


def run(command: str, page: str, is_full_path: bool, idle_seconds: int) -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Else a kernel or a terminal that runs outside the application's image would not be below this process.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Applications log their path, which holds the key.
    for stream in (sys.stdout, sys.stderr):
        if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            with suppress(PermissionError):
                os.fchmod(stream.fileno(), 0o600)
    home, key = folder.make(), secrets.token_hex(16)
    try:
        shutil.copytree(JUPYTER_FILES, home / "jupyter")
        greeting = {"key": key, "page": page, "is_full_path": is_full_path}
        (home / folder.GREETING_FILE).write_text(json.dumps(greeting))
        variables = {name: value for name, value in os.environ.items() if not name.startswith(SIZES)}
        variables |= {
            "MOTLEY_APP_FOLDER": str(home),
            "MOTLEY_APP_SOCKET": str(home / folder.SOCKET),
            "MOTLEY_APP_PATH": f"/{os.environ['SLURM_JOB_ID']}/{key}/",
        }
        app = subprocess.Popen(["bash", "-c", command], env=variables, start_new_session=True)
        if (status := _wait(app.pid, home / folder.ACTIVE, idle_seconds)) is not None:
            return status
        os.killpg(app.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            app.wait(SECONDS_TO_END)
        span = f"{idle_seconds} s" if idle_seconds % 60 else f"{idle_seconds // 60} min"
        print(f"It was ended, as nobody had used it for {span}.")
        return 0
    finally:
        shutil.rmtree(home, ignore_errors=True)


def _wait(app: int, active: Path, idle_seconds: int) -> int | None:
    """Returns the application's exit status, or None once it is idle."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    pause = min(MOST_SECONDS_BETWEEN_CHECKS, idle_seconds / 4 or MOST_SECONDS_BETWEEN_CHECKS)
    checked, spent = time.monotonic(), 0.0
    active.touch()
    while True:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == app:
                return status if (status := os.waitstatus_to_exitcode(ended[1])) >= 0 else 128 - status
        if idle_seconds and (passed := time.monotonic() - checked) >= pause:
            now = activity.of_descendants()
            # Time in which Slurm had suspended the job is not idle time.
            if passed > 3 * pause or now.runs_command or now.cpu_seconds - spent > BUSY_SHARE * passed:
                active.touch()
            elif time.time() - active.stat().st_mtime >= idle_seconds:
                return None
            checked, spent = checked + passed, now.cpu_seconds
        signal.sigtimedwait([signal.SIGCHLD], pause)
