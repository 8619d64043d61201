"""Runs on a host, with Python 3.9's standard library: finds the jobs and processes that mention something.

Its input has a regular expression for each thing. It prints who mentions each.
"""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def jobs(state_folder: str, ids: list[str]) -> Iterator[tuple[str, bytes]]:
    """The script and the variables that slurmctld keeps for each batch job."""
    for job in ids:
        for name in ("script", "environment"):
            with contextlib.suppress(FileNotFoundError):
                yield (
                    f"job {job}",
                    Path(state_folder, f"hash.{int(job) % 10}", f"job.{job}", name).read_bytes(),
                )


def processes() -> Iterator[tuple[str, bytes]]:
    """The variables of each, and the files that it has open."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            parts = [(folder / name).read_bytes() for name in ("environ", "maps")]
            for link in (folder / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    parts.append(os.readlink(bytes(link)))
            # Apptainer's helpers have no variables, and not every site has cgroups.
            job = re.search(
                rb"(?:/job_|\0SLURM_JOB_ID=)(\d+)", (folder / "cgroup").read_bytes() + b"\0" + parts[0]
            )
            yield f"job {int(job[1])}" if job else _owner(folder), b"\0".join(parts)
    # Apptainer's setuid mode has the kernel hold the image.
    for file in Path("/sys/block").glob("loop*/loop/backing_file"):
        with contextlib.suppress(FileNotFoundError):
            yield f"a mount on {os.uname().nodename}", file.read_bytes()


def _owner(folder: Path) -> str:
    uid = folder.stat().st_uid
    try:
        name = pwd.getpwuid(uid).pw_name
    except KeyError:
        name = str(uid)
    return f"{name} on {os.uname().nodename}"


def main() -> None:
    request = json.load(sys.stdin)
    patterns = {name: re.compile(pattern.encode()) for name, pattern in request["patterns"].items()}
    found: dict[str, set[str]] = {name: set() for name in patterns}
    for who, text in jobs(request["state_folder"], request["jobs"]) if "jobs" in request else processes():
        for name in (name for name, pattern in patterns.items() if pattern.search(text)):
            found[name].add(who)
    print(json.dumps({name: sorted(each) for name, each in found.items()}))


if __name__ == "__main__":
    main()
