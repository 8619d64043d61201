#!/usr/bin/python
from __future__ import annotations

import json
import re
from pathlib import Path, PurePosixPath
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute
from ..module_utils.module import argument_spec, serve

DOCUMENTATION = """
module: storage
short_description: Reports which storage a folder is on
description: Changes nothing. Returns C(place), whose C(identity) is equal on hosts that share the folder.
options:
  folder: {description: The folder; it need not exist., type: str, required: true}
  mounts: {description: Folders that are to be mounted., type: list, elements: dict, default: []}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

LOCAL_TYPES = (
    "btrfs",
    "ext2",
    "ext3",
    "ext4",
    "f2fs",
    "overlay",
    "ramfs",
    "rootfs",
    "tmpfs",
    "vfat",
    "xfs",
    "zfs",
)
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
SECONDS = 30


def place_of(folder: str, wanted: list[dict[str, str]]) -> dict[str, Any]:
    """The folder's storage once the `wanted` mounts are made. The folder need not exist.

    Hosts that see the same bytes give the same `identity`. `is_own` marks a disk that no other host has.
    """
    holding = [each for each in wanted if _is_within(folder, each["path"])]
    if share := max(holding, key=lambda each: len(each["path"]), default=None):
        if share["type"] != "none":
            # Every host mounts it from the same entry of the site, and preflight refuses other mounts there.
            return {"identity": ["share", folder], "is_own": False, "server": "", "told": share["source"]}
        others = [each for each in wanted if each is not share]
        return place_of(share["source"] + folder[len(share["path"]) :], others)
    folder = _resolved(folder)
    table = json.loads(
        execute("findmnt", "--json", "--list", "-o", "TARGET,SOURCE,FSTYPE,FSROOT,MAJ:MIN,OPTIONS")
    )
    return place_among(folder, table["filesystems"], BOOT_ID.read_text().strip())


def place_among(folder: str, mounts: list[dict[str, str]], kernel: str) -> dict[str, Any]:
    # Of several mounts on one path, the last hides the others.
    mount = max(
        (each for each in reversed(mounts) if _is_within(folder, each["target"])),
        key=lambda each: len(each["target"]),
    )
    kind, source = mount["fstype"], re.sub(r"\[.*\]$", "", mount["source"] or "")
    inner = PurePosixPath(mount["fsroot"] or "/", PurePosixPath(folder).relative_to(mount["target"]))
    if kind in LOCAL_TYPES:
        # Containers on one kernel can be given one folder of a disk that neither has whole.
        same_disk = (each for each in mounts if each["maj:min"] == mount["maj:min"])
        is_own = any("/" in (each["target"], each["fsroot"]) for each in same_disk)
        shown = f"its own {kind} at {mount['target']}" if is_own else f"{source}[{inner}]"
        return {
            "identity": [kernel, mount["maj:min"], str(inner)],
            "is_own": is_own,
            "server": "",
            "told": shown,
        }
    # Only NFS names one server. The others are reached through any of several, or as a device of any name.
    address = re.search(r"(?:^|,)addr=([^,]+)", mount["options"]) if kind.startswith("nfs") else None
    server = address[1] if address else ""
    export = "" if source.startswith("/dev/") else source.rpartition(":")[2]
    path = PurePosixPath("/", export, inner.relative_to("/"))
    return {
        "identity": [kind.rstrip("4"), server, str(path)],
        "is_own": False,
        "server": server,
        "told": source,
    }


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _resolved(folder: str) -> str:
    """Runs in a child process, which a dead server may hang. Looking inside triggers an automount."""
    script = 'test -e "$0/."; realpath --canonicalize-missing -- "$0"'
    result = attempt("sh", "-c", script, folder, timeout=SECONDS)
    if result.returncode:
        raise HostError(f"{folder} does not answer")
    return result.stdout.rstrip("\n")


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    return {"place": place_of(params["folder"], params["mounts"])}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
