"""Runs on the submit host, as the benchmarks' user. It reads one request, and prints one reply."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

HEAD_BYTES, TAIL_BYTES = 2**16, 2**23


def slurm(*words: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")


def submit(folder: Path, files: dict[str, str]) -> dict[str, str]:
    """If the call is repeated, as after a lost connection, it submits only once."""
    if not (folder / "job.id").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # The log too: NFS would remember that it was not there.
        for name, text in {**files, "job.log": ""}.items():
            (folder / name).write_text(text, encoding="utf-8")
        result = slurm("sbatch", "--parsable", "job.sh", folder=folder)
        if result.returncode:
            return {"refusal": " ".join(result.stderr.split())}
        (folder / "job.id").write_text(result.stdout.split(";")[0].strip())
    return {"id": (folder / "job.id").read_text()}


def output(folder: Path) -> str:
    with (folder / "job.log").open("rb") as log:
        head = log.read(HEAD_BYTES)
        log.seek(max(os.fstat(log.fileno()).st_size - TAIL_BYTES, len(head)))
        return (head + log.read()).decode(errors="replace")


def carry_out(request: dict[str, Any]) -> Any:
    work = Path(request["folder"]).expanduser()
    if request["action"] == "submit":
        return {name: submit(work / name, files) for name, files in request["jobs"].items()}
    if request["action"] == "states":
        listing = slurm("squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%r")
        if listing.returncode:
            sys.exit(listing.stderr)
        return {job: rest for job, *rest in (line.split("|", 2) for line in listing.stdout.splitlines())}
    if request["action"] == "collect":
        return {name: output(work / name) for name in request["jobs"]}
    jobs = [file.read_text() for name in request["jobs"] for file in work.glob(f"{name}/job.id")]
    if jobs:
        slurm("scancel", "--quiet", *jobs)
    if request["action"] == "clear":
        shutil.rmtree(work, ignore_errors=True)
    return None


if __name__ == "__main__":
    try:
        print(json.dumps({"result": carry_out(json.load(sys.stdin))}))
    except OSError as error:
        print(json.dumps({"error": str(error)}))
