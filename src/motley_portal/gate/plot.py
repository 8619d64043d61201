"""Runs as the user: plot.py PATTERN growing|whole FILE... finds the numbers to plot in a job's output.

Each run reads on for about a second. It prints its state as JSON, and the next run gets that as its input.
"""

from __future__ import annotations

import json
import math
import os
import re
import resource
import signal
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any

BLOCK, LONGEST_LINE, LONGEST_NAME = 2**18, 4000, 40
MOST_SERIES, MOST_BUCKETS = 32, 400
SECONDS, MOST_MEMORY = 1.0, 2**28
# Fortran writes 1.0D-3, and leaves out the letter in 1.0-100.
EXPONENT = r"[ed][-+]?\d+|(?<=\d)[-+]\d{3}(?![\d.])"
NUMBER = rf"[-+]?(?:(?:\d+\.\d*|\.\d+)(?:{EXPONENT})?|\d+(?:[ed][-+]?\d+)?|(?:nan|inf(?:inity)?)\b)"
FLAGS = re.IGNORECASE | re.ASCII
LEADING, CLOSING = re.compile(rf"[\s=:]*({NUMBER})", FLAGS), re.compile(rf"(?<![\w.])({NUMBER})\s*$", FLAGS)
REST_OF_NUMBER = re.compile(r"[ed][-+]?\d+", FLAGS)
COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
TIME = re.compile(r"(?:\s*\d+: )?Time = (\S+)")
REGION = re.compile(r"Solving for \w+ region (\S+)")
RESIDUAL = re.compile(r"Solving for (\S+), Initial residual = (\S+),")
STEP = re.compile(r"-+ Step +(\d+) -")

State = dict[str, Any]
# The series' name, x and y. Without an x, the values are counted.
Value = tuple[str, "float | None", float]
Reader = Callable[[str, State], Iterator[Value]]


def number(text: str) -> float | None:
    """The one that the text starts with."""
    if not (found := LEADING.match(text)):
        return None
    try:
        return float(found[1])
    except ValueError:
        return float(re.sub(r"[dD]|(?<=\d)(?=[-+])", "e", found[1]))


def lammps(line: str, seen: State) -> Iterator[Value]:
    """The thermo output in any of its styles: columns under a header, `multi` and `yaml`."""
    words = re.sub(r"^keywords:|^ +- |[][',]", " ", line).split() if line.endswith("]") else line.split()
    if line.startswith(("Per MPI rank memory", "Memory usage per processor", "Loop time of")):
        seen.update(columns=[], step=None, awaits_header=not line.startswith("Loop"))
    elif found := STEP.match(line):
        seen.update(step=float(found[1]), awaits_header=False)
    elif seen.get("step") is not None:
        for name, sign, text in zip(words[::3], words[1::3], words[2::3]):
            if sign == "=" and (value := number(text)) is not None:
                yield name, seen["step"], value
    elif words[:1] == ["Step"] or (
        seen.get("awaits_header") and words and not line.startswith(("--", "WARN"))
    ):
        seen.update(columns=words, awaits_header=False)
    elif words and len(words) == len(seen.get("columns", ())):
        try:
            row = dict(zip(seen["columns"], map(float, words)))
        except ValueError:
            return
        step = row.pop("Step", None)
        for name, value in row.items():
            yield name, step, value


def openfoam(line: str, seen: State) -> Iterator[Value]:
    """A step may solve for a field several times. The first residual is the one that shows convergence."""
    if "Solving for" not in line:
        if found := TIME.match(line):
            seen.update(time=number(found[1]), region="", solved=[])
    elif found := REGION.search(line):
        seen["region"] = f"{found[1][: LONGEST_NAME // 2]} "
    elif (found := RESIDUAL.search(line)) and (value := number(found[2])) is not None:
        name, solved = seen.get("region", "") + found[1][:LONGEST_NAME], seen.setdefault("solved", [])
        if name not in solved and len(solved) <= MOST_SERIES:
            solved.append(name)
            yield name, seen.get("time"), value


READY: dict[str, Reader] = {"lammps": lammps, "openfoam": openfoam}


def reader_of(pattern: str) -> Reader:
    """Each group is a series, except one named x. A pattern without any gives the number after its match."""
    if pattern.lower() in READY:
        return READY[pattern.lower()]
    compiled = re.compile(pattern)
    names = {place: name for name, place in compiled.groupindex.items()}
    places = [place for place in range(1, compiled.groups + 1) if names.get(place) != "x"]
    names = {place: f"Group {place}" if places[1:] else "Value" for place in places} | names

    def caught(found: re.Match[str], group: int | str) -> float | None:
        # [0-9.]+ stops short of the exponent, and what it has would be wrong by powers of ten.
        rest = found[group] and REST_OF_NUMBER.match(found.string, found.end(group))
        return number((found[group] or "") + (rest[0] if rest else ""))

    def read(line: str, seen: State) -> Iterator[Value]:
        for found in compiled.finditer(line):
            if "x" in compiled.groupindex and (x := caught(found, "x")) is not None:
                seen["x"] = x
            for place in places:
                if (value := caught(found, place)) is not None:
                    yield names[place], seen.get("x"), value
            if not places and found[0] and (value := _beside(found)) is not None:
                yield "Value", seen.get("x"), value

    return read


def _beside(found: re.Match[str]) -> float | None:
    after = found.string[found.end() :]
    # The pattern may have matched all of the number, or its start.
    rest = "".join(re.findall(r"^[\d.]*(?:[ed][-+]?\d+)?", after, FLAGS))
    if (rest or not LEADING.match(after)) and (matched := CLOSING.search(found[0] + rest)):
        return number(matched[1])
    return number(after)


def add(state: State, name: str, x: float | None, y: float) -> None:
    """Keeps the least and the greatest value of each bucket, so that no spike is lost."""
    if not (series := state["series"].get(name)):
        if len(state["series"]) == MOST_SERIES:
            state["is_cut"] = True
            return
        series = state["series"][name] = {"count": 0, "invalid": 0, "width": 1, "buckets": []}
    place, buckets = series["count"], series["buckets"]
    x = x if x is not None and math.isfinite(x) else place + series["invalid"] + 1
    series["last"] = point = [y, place, x]
    if not math.isfinite(y):
        series["invalid"] += 1
        series.setdefault("first_invalid", x)
        return
    series["count"] += 1
    if place % series["width"]:
        bucket = buckets[-1]
        if y < bucket[0][0]:
            bucket[0] = point
        elif y > bucket[1][0]:
            bucket[1] = point
        return
    if len(buckets) == MOST_BUCKETS:
        buckets[:] = [[min(a[0], b[0]), max(a[1], b[1])] for a, b in zip(buckets[::2], buckets[1::2])]
        series["width"] *= 2
    series.setdefault("first", point)
    buckets.append([point, point])


def _checksum(file: int, offset: int) -> int:
    return zlib.crc32(os.pread(file, min(offset, 1024), max(0, offset - 1024)))


def _opened(paths: list[str]) -> Iterator[tuple[str, int]]:
    for path in paths:
        try:
            # Opening a pipe would wait for a writer.
            file = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except FileNotFoundError:
            continue
        if stat.S_ISREG(os.fstat(file).st_mode):
            yield path, file


def read_on(state: State, read: Reader, paths: list[str], is_whole: bool) -> State:
    files, deadline = dict(_opened(paths)), time.monotonic() + SECONDS
    # A job that is requeued writes its output anew.
    if not state or any(
        path not in files or _checksum(files[path], offset) != checksum
        for path, (offset, checksum) in state["files"].items()
    ):
        state = {"files": {}, "seen": {}, "series": {}, "is_cut": False}
    state.update(read=0, size=0, has_more=False)
    for path, file in files.items():
        offset, seen = state["files"].get(path, [0])[0], state["seen"]
        while block := os.pread(file, BLOCK, offset):
            if time.monotonic() > deadline:
                state["has_more"] = True
                break
            # An unfinished line may end in half a number.
            end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
            if not (end := end or len(block) * (is_whole or len(block) == BLOCK)):
                break
            signal.setitimer(signal.ITIMER_VIRTUAL, 2 * SECONDS)
            for line in COLOURS.sub("", block[:end].decode(errors="replace")).splitlines():
                for name, x, y in read(line[:LONGEST_LINE], seen):
                    add(state, name[:LONGEST_NAME], x, y)
            offset += end
        state["files"][path] = [offset, _checksum(file, offset)]
        state["read"] += offset
        state["size"] += max(offset, os.fstat(file).st_size)
    return state


def _give_up(*_: object) -> None:
    raise RuntimeError


def main(pattern: str, ending: str, *paths: str) -> None:
    signal.signal(signal.SIGVTALRM, _give_up)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        state = read_on(json.load(sys.stdin), reader_of(pattern), list(paths), ending == "whole")
    except (RuntimeError, MemoryError):
        state = {"error": "This pattern is too slow to match. Avoid a repeat within a repeat, like (a+)+."}
    except OSError as error:
        state = {"error": f"The output cannot be read: {error.strerror}."}
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(json.dumps(state, separators=(",", ":")))


if __name__ == "__main__":
    main(*sys.argv[1:])
