"""Has a job's output searched for a pattern, and remembers how far the search has got.

A pattern can take for ever to match, so it is matched only in a process of its user's: gate/plot.py.
"""

from __future__ import annotations

import json
import re
import tempfile
import threading

from motley_portal.errors import Refused, Unavailable
from motley_portal.gate.plot import State, reader_of
from motley_portal.gate_client import User
from motley_portal.slurm.jobs import Job

# Even compiling takes long for some patterns of a thousand characters.
LONGEST_PATTERN = 200
LARGEST_STATE, MOST_KEPT = 2 * 2**20, 32 * 2**20
# The newest is last.
_kept: dict[tuple[str, ...], bytes] = {}
_keeping = threading.Lock()


def checked_pattern(pattern: str) -> str:
    if len(pattern) > LONGEST_PATTERN or re.search(r"[\x00-\x1f\x7f]", pattern):
        raise Refused(f"Give one line of up to {LONGEST_PATTERN} characters.")
    try:
        reader_of(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise Refused(f"That is not a regular expression: {error}.") from None
    return pattern


def scan(user: User, job: Job, pattern: str) -> State:
    paths = list(dict.fromkeys([job.output_file, job.error_file]))
    key = (user.name, job.number, checked_pattern(pattern), *paths)
    # A job that was stopped may have been cut off in the middle of a number.
    ending = "whole" if job.state == "COMPLETED" else "growing"
    with tempfile.TemporaryFile() as before:
        before.write(_kept.get(key, b"{}"))
        before.seek(0)
        with user.started("plot", pattern, ending, *paths, reading=before) as output:
            text = output.read(LARGEST_STATE)
    try:
        state: State = json.loads(text)
    except ValueError:
        raise Unavailable("The output could not be searched.") from None
    if "error" in state:
        raise Refused(state["error"])
    _keep(key, text)
    return state


def _keep(key: tuple[str, ...], text: bytes) -> None:
    with _keeping:
        _kept.pop(key, None)
        _kept[key] = text
        while sum(len(each) + 4096 for each in _kept.values()) > MOST_KEPT:
            del _kept[next(iter(_kept))]
