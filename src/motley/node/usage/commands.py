"""`motley-node usage`."""

from __future__ import annotations

import json
import os
import re
import signal
import sys
from collections.abc import Callable
from typing import Any

from .wire import Unanswered, ask

RUNS_A_REQUEST = 1000
# A job of 10,000 nodes takes the store some seconds. A report can wait longer than a page.
PAGE_SECONDS, REPORT_SECONDS = 25, 120


def main(action: str, runs: list[str], with_graphs: bool, settings: Callable[[str], dict[str, Any]]) -> None:
    # Each imports only what it needs, as the portal waits for `show`.
    if action in ("export", "import"):
        # These need no settings, which a former primary has lost.
        _copy(action)
    elif not (own := settings("job-usage")):
        sys.exit("this host has no part in recording job usage; see monitoring.job_usage, and run `apply`")
    elif action == "record":
        from . import recorder

        recorder.serve(own, settings("node")["name"], lambda: settings("gpus"))
    elif action == "store":
        from . import server

        server.serve(own)
    else:
        _show(own, runs or sys.stdin.read().split(), with_graphs, PAGE_SECONDS if runs else REPORT_SECONDS)


def _copy(action: str) -> None:
    from .store import FILE, Full, Store

    if not os.access(FILE, os.W_OK):
        sys.exit(f"cannot open {FILE}; run this as root on the primary controller")
    try:
        if action == "export":
            # A backup without room stops reading.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            sys.stdout.writelines(Store().export())
        else:
            print(Store().merge(sys.stdin))
    except Full as why:
        sys.exit(str(why))
    except (ValueError, KeyError, TypeError):
        sys.exit("that is not the output of `motley-node usage export`; nothing was added")


def _show(settings: dict[str, Any], words: list[str], with_graphs: bool, seconds: float) -> None:
    if bad := [word for word in words if not re.fullmatch(r"[0-9]{1,10}(:[0-9]{1,12}){2}", word)]:
        sys.exit(f"{bad[0]!r} is not JOB:START:END, with both times in seconds since 1970")
    runs, done = [[*map(int, word.split(":"))] for word in words], 0
    try:
        while done < len(runs):
            request = {"runs": runs[done : done + RUNS_A_REQUEST], "with_graphs": with_graphs}
            found = ask(settings, request, seconds)
            sys.stdout.writelines(f"{json.dumps(each)}\n" for each in found)
            done += len(found)
    except Unanswered as why:
        sys.exit(str(why))
