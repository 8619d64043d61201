"""`motley-node usage`."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from .wire import Unanswered, ask

RUNS_A_REQUEST = 1000
SECONDS = 10


def main(action: str, runs: list[str], with_graphs: bool, settings: Callable[[str], dict[str, Any]]) -> None:
    if not (own := settings("job-usage")):
        sys.exit("this host has no part in recording job usage; see monitoring.job_usage, and run `apply`")
    # Each imports only what it needs, as the portal waits for `show`.
    if action == "record":
        from . import recorder

        recorder.serve(own, settings("node")["name"], lambda: settings("gpus"))
    elif action == "store":
        from . import server

        server.serve(own)
    elif action in ("export", "import"):
        _copy(action)
    else:
        _show(own, runs or sys.stdin.read().split(), with_graphs)


def _copy(action: str) -> None:
    from .store import FILE, Full, Store

    if not os.access(FILE, os.W_OK):
        sys.exit(f"cannot open {FILE}; run this as root on the primary controller")
    try:
        if action == "export":
            sys.stdout.writelines(Store().export())
        else:
            print(Store().merge(sys.stdin))
    except Full as why:
        sys.exit(str(why))
    except (ValueError, KeyError, TypeError):
        sys.exit("that is not the output of `motley-node usage export`; nothing was added")


def _show(settings: dict[str, Any], words: list[str], with_graphs: bool) -> None:
    if bad := [word for word in words if not re.fullmatch(r"[0-9]{1,10}(:[0-9]{1,12}){2}", word)]:
        sys.exit(f"{bad[0]!r} is not JOB:START:END, with both times in seconds since 1970")
    runs = [[*map(int, word.split(":"))] for word in words]
    try:
        for first in range(0, len(runs), RUNS_A_REQUEST):
            request = {"runs": runs[first : first + RUNS_A_REQUEST], "with_graphs": with_graphs}
            sys.stdout.writelines(f"{json.dumps(each)}\n" for each in ask(settings, request, SECONDS))
    except Unanswered as why:
        sys.exit(str(why))
