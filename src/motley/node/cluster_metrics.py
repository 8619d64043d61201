"""Slurm, fabric ports, LNet and Lustre."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import metrics as m
from .bounded import mount_problem, run, run_slurm

JOB_STATES = ("running", "pending", "suspended", "completing")
# By how sinfo's word starts.
NODE_STATES = {
    "idle": ("idle", "plan"),
    "mixed": ("mix",),
    "allocated": ("alloc", "comp"),
    "drained": ("drain",),
    "down": ("down", "fail", "inval"),
}
# How the reasons start that Motley gives while it works on a node, or the site marks it offline.
PLANNED = ("motley offline: ", "motley roll: ", "motley replace: ", "motley provision: ")
PORT_ERRORS = (
    *("symbol_error", "link_downed", "link_error_recovery"),
    *("port_rcv_errors", "port_xmit_discards", "local_link_integrity_errors"),
)
# A port counts data in words.
WORD_BYTES = 4


def node_state(word: str) -> str:
    found = (name for name, starts in NODE_STATES.items() if word.startswith(starts))
    return next(found, "other") if not word.endswith("*") or word.startswith("drain") else "down"


def slurm(node: dict[str, Any]) -> Iterator[m.Sample]:
    queue = run_slurm(node, "squeue", "--all", "--array", "--noheader", "--format=%T")
    listing = ("sinfo", "--all", "--Node", "--noheader", "--format=%N %T %E")
    nodes = queue if queue.problem else run_slurm(node, *listing)
    yield m.SLURM_UP.of(int(not nodes.problem))
    if nodes.problem:
        return
    jobs = Counter(queue.output.lower().split())
    yield from (m.JOBS.of(jobs[state], state=state) for state in JOB_STATES)
    # A node is listed for each of its partitions.
    rows = dict.fromkeys(re.findall(r"(?m)^(\S+) (\S+) ?(.*)$", nodes.output))
    states = Counter(node_state(word) for _, word, _ in rows)
    yield from (m.NODES.of(states[state], state=state) for state in (*NODE_STATES, "other"))
    for name, word, reason in rows:
        is_planned = word.startswith(("maint", "reboot")) or word.endswith("$") or reason.startswith(PLANNED)
        if (state := "planned" if is_planned else node_state(word)) in ("planned", "drained", "down"):
            said = "".join(filter(str.isprintable, reason)) if reason != "none" else "it does not respond"
            yield m.NODE_OUT.of(1, node=name, state=state, reason=said)


def fabric(cards: Path = Path("/sys/class/infiniband")) -> Iterator[m.Sample]:
    for port in sorted(cards.glob("*/ports/*")):
        place = {"card": port.parents[1].name, "port": port.name}
        with suppress(OSError):
            yield m.PORT_ACTIVE.of(int((port / "state").read_text().split()[-1] == "ACTIVE"), **place)
        # A card may lack a counter, or answer "N/A (no PMA)".
        for way, name in (("in", "port_rcv_data"), ("out", "port_xmit_data")):
            with suppress(OSError, ValueError):
                words = int((port / "counters" / name).read_text())
                yield m.PORT_BYTES.of(words * WORD_BYTES, **place, way=way)
        for name in PORT_ERRORS:
            with suppress(OSError, ValueError):
                yield m.PORT_ERRORS.of(int((port / "counters" / name).read_text()), **place, error=name)


def lustre(mounts: dict[str, str]) -> Iterator[m.Sample]:
    routes = run("routes", "lnetctl", "route", "show", "--verbose")
    yield m.LNET_UP.of(int(not routes.problem))
    if not routes.problem:
        states = re.findall(r"^\s*state:\s*(\w+)", routes.output, re.MULTILINE)
        yield from (m.ROUTES.of(states.count(state), state=state) for state in ("up", "down"))
    for name, path in mounts.items():
        yield m.MOUNTED.of(int(not mount_problem(path)), filesystem=name)
