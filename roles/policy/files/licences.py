#!/usr/bin/python3
# Managed by Motley. Changes made here are lost.
"""Reports the use of each FlexLM licence to Slurm. One that cannot be read keeps its last figure."""

from __future__ import annotations

import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any

SETTINGS = Path("/etc/motley/licences.json")
FEATURE = re.compile(
    r"Users of (\S+):\s+\(Total of (\d+) licenses? issued;\s+Total of (\d+) (?:[\w -]+ )?licenses? in use"
)


def free_by_feature(report: str) -> dict[str, int]:
    """The free licences, by lower-case feature name. Several vendor daemons may serve one feature."""
    free: dict[str, int] = {}
    for feature, issued, used in FEATURE.findall(report):
        free[feature.lower()] = free.get(feature.lower(), 0) + max(int(issued) - int(used), 0)
    return free


def output(*words: str) -> str:
    try:
        result = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        print(error, flush=True)
        return ""
    print(result.stderr, end="", flush=True)
    return result.stdout


def update(settings: dict[str, Any]) -> None:
    servers = {each["server"] for each in settings["licences"]}
    free = {server: free_by_feature(output(*settings["lmstat"], "-a", "-c", server)) for server in servers}
    listing = output(
        settings["sacctmgr"], "-nP", "show", "resource", "server=flexlm", "format=name,lastconsumed"
    )
    for each in settings["licences"]:
        if (left := free[each["server"]].get(each["feature"].lower())) is None:
            print(f"{each['server']} tells nothing of {each['feature']}", flush=True)
        # The server may have more than jobs are allowed.
        elif f"{each['name']}|{(used := max(each['count'] - left, 0))}" not in listing.split():
            which = (f"name={each['name']}", "server=flexlm")
            output(settings["sacctmgr"], "-i", "modify", "resource", *which, "set", f"lastconsumed={used}")


if __name__ == "__main__":
    # Motley takes the file away with the last licence.
    while SETTINGS.exists():
        update(current := json.loads(SETTINGS.read_text()))
        time.sleep(current["seconds"])
