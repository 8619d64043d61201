#!/usr/bin/python
from __future__ import annotations

import errno
import os
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute
from ..module_utils.module import argument_spec, serve

DOCUMENTATION = """
module: scratch_disk
short_description: Formats a disk for the jobs' own /tmp, if it is blank
description: A disk with a file system, partitions or any other data is refused.
options:
  disk: {description: The device., type: str, required: true}
  label: {description: The label of its file system., type: str, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)
# Data without a signature, such as an encrypted volume's, shows here.
BLANK_MIB = 16


def contents(disk: str) -> str:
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
        return "data" if stream.read(BLANK_MIB * 2**20).strip(b"\0") else ""


def ensure(run: Run, params: dict[str, Any]) -> None:
    disk, label = params["disk"], params["label"]
    if not Path(disk).is_block_device():
        raise HostError(f"{disk} is no disk of this host; correct `scratch.disk`")
    # Disks may be numbered otherwise after a reboot, so the label decides.
    if not attempt("blkid", "--cache-file=/dev/null", f"--match-token=LABEL={label}").returncode:
        return
    if found := contents(disk):
        erase = f"wipefs --all {disk}; dd if=/dev/zero of={disk} bs=1M count={BLANK_MIB}"
        raise HostError(
            f"{disk} holds {found}, so it is not formatted; if nothing on it is needed, run `{erase}`"
        )
    if run.change(f"format the blank disk {disk}"):
        execute("mkfs.ext4", "-q", "-m0", "-L", label, disk, timeout=3600)


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
