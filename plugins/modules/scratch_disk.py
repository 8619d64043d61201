#!/usr/bin/python
from __future__ import annotations

import errno
import os
from itertools import chain
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute
from ..module_utils.module import argument_spec, serve

DOCUMENTATION = """
module: scratch_disk
short_description: Formats a disk for the jobs' own /tmp, if it is blank
description: >-
  A disk with a file system, partitions or any other data is refused. Every byte is read before it is
  formatted; check mode reads only samples.
options:
  disk: {description: The device., type: str, required: true}
  label: {description: The label of its file system., type: str, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
# Data without a signature mostly shows at the disk's start, or in samples up to its end.
START_BYTES, SAMPLES, SAMPLE_BYTES = 16 * 2**20, 1024, 2**16


def contents(disk: str, reads_all: bool) -> str:
    """What the disk holds. Empty if it is blank."""
    kinds = execute("wipefs", "--noheadings", "--output=TYPE", "--", disk).split()
    if kinds:
        return ", ".join(dict.fromkeys(kinds))
    if execute("lsblk", "--noheadings", "--raw", "--output=NAME", "--", disk).split()[1:]:
        return "partitions or volumes"
    try:
        descriptor = os.open(disk, os.O_RDONLY | os.O_EXCL)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return "something that is in use"
    with open(descriptor, "rb") as stream:
        size, zeros = stream.seek(0, os.SEEK_END), bytes(START_BYTES)
        last = max(size - SAMPLE_BYTES, 0)
        parts = chain(
            [(START_BYTES, 0)],
            ((SAMPLE_BYTES, last * n // SAMPLES) for n in range(1, SAMPLES + 1)),
            ((START_BYTES, at) for at in range(START_BYTES, size if reads_all else 0, START_BYTES)),
        )
        return "" if all(zeros.startswith(os.pread(descriptor, *part)) for part in parts) else "data"


def ensure(run: Run, params: dict[str, Any]) -> None:
    disk, label = params["disk"], params["label"]
    if not Path(disk).is_block_device():
        raise HostError(f"{disk} is no disk of this host; correct `scratch.disk`")
    # Disks may be numbered otherwise after a reboot, so the label decides.
    if not attempt("blkid", "--cache-file=/dev/null", f"--match-token=LABEL={label}").returncode:
        return
    formatting = ("mkfs.ext4", "-q", "-m0", "-L", label, disk)
    if found := contents(disk, reads_all=not run.check_mode):
        hint = f"if nothing on it is needed, run `{' '.join(formatting)}` there"
        raise HostError(f"{disk} holds {found}, so it is not formatted; {hint}")
    if run.change(f"format the blank disk {disk}"):
        execute(*formatting, timeout=3600)


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
