"""Why a job waits, or why it failed."""

import re
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from motley.applying.history import read_history
from motley.diagnosis import events
from motley.diagnosis.events import Event, plain
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput
from motley.model.site import Site
from motley.model.units import format_duration
from motley.runs import in_service, require_real
from motley.slurm.client import Slurm
from motley.slurm.job_records import Record, queued, recorded
from motley.transport.connection import Connect
from motley.transport.fan_out import AT_ONCE, on_each

# A fault shows before it ends a job, and Slurm takes minutes to notice a dead node.
BEFORE_SECONDS, AFTER_SECONDS = 120, 600
MOST_HOSTS = 4 * AT_ONCE
NO_OUTPUT_FILE, STEP_OUT_OF_MEMORY = 53, "0:125"
UNDER_WAY = ("RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING")
SHELL_STATUSES = {126: "a command could not be run", 127: "a command was not found"}
ENDINGS = {
    "COMPLETED": "It ended well {when}.",
    "OUT_OF_MEMORY": "It ran out of memory {when}. It had {memory}.",
    "TIMEOUT": "It ran out of time. Its limit was {limit}.",
    "NODE_FAIL": "Its node failed, or was set down, {when}.",
    "BOOT_FAIL": "Its node did not boot.",
    "PREEMPTED": "A job of higher priority took its place {when}.",
    "REQUEUED": "It was requeued {when}.",
    "DEADLINE": "It could not end by its deadline.",
}
REMEDIES = {
    "OUT_OF_MEMORY": "Submit it again with more memory (--mem).",
    "TIMEOUT": "Submit it again with a longer time limit (--time).",
    "NODE_FAIL": "The job was not at fault, so submit it again.",
}


def why_job(site: Site, job: str) -> dict[str, Any]:
    if not re.fullmatch(r"[1-9][0-9]{0,9}([_+][0-9]{1,9})?", job):
        raise BadInput("--job: give a job's id, like 1234, or 1234_7 in an array")
    require_real(site)
    connect = Evaluator(site).connect
    slurm = Slurm.on_any_controller(site, connect)
    live, runs = queued(slurm, f"--jobs={job}"), recorded(slurm, f"--jobs={job}")
    if not (live or runs):
        where = "nor has accounting" if site.database_host else "and without accounting it forgets ended jobs"
        raise BadInput(f"--job: the controller has no job {job}, {where}")
    waiting = next((each for each in live if each.kind == "PENDING"), None)
    # Of an array's tasks or a job's runs, the last that went wrong tells the most.
    ended = _ended(max(runs, live, key=len)) or _ended(live)
    wrong = [each for each in ended if each.kind != "COMPLETED" or each.steps_exit_code == STEP_OUT_OF_MEMORY]
    record = waiting or next(reversed(wrong), None) or (live or runs)[-1]
    report: dict[str, Any] = {
        "ok": True,
        "job": record.label,
        "user": record.user,
        "name": plain(record.name),
        "state": record.kind,
        "nodes": record.nodes if record.hosts else "",
        "causes": [],
        "remedies": [],
        "is_surveyed": False,
        "events": [],
        "unread": {},
    }
    if waiting:
        arguments = {"job": job, "label": _label_in_queue(slurm, waiting.label), "cluster": site.name.lower()}
        arguments |= site.description.scheduler.model_dump(include={"prefix", "conf_dir"})
        found = slurm.host.run_module("why_waiting", arguments, check_mode=True)
        report |= {"causes": found["causes"], "remedies": found["remedies"]}
    elif record.kind in UNDER_WAY:
        report["causes"] = [f"It is {record.kind.lower()}, and has not failed."]
    if wrong or not (waiting or record.kind in UNDER_WAY):
        last = wrong[-1] if wrong else record
        earlier = [f"Before that, as {last.label}:"] * bool(waiting)
        report["causes"] = [*report["causes"], " ".join([*earlier, *_ending(slurm, last)])]
        if not waiting and (remedy := REMEDIES.get(last.kind)):
            report["remedies"] = [{"text": remedy, "command": ""}]
        report |= _surroundings(site, slurm, connect, last) if wrong else {}
    return report


def _ended(records: list[Record]) -> list[Record]:
    return [each for each in records if each.kind not in ("PENDING", *UNDER_WAY)]


def _label_in_queue(slurm: Slurm, label: str) -> str:
    """squeue shows a task that was asked for by itself apart from the waiting rest of its array."""
    array, is_task, _ = label.partition("_")
    tasks = queued(slurm, f"--jobs={array}") if is_task else ()
    return next((each.label for each in tasks if each.kind == "PENDING" and "[" in each.label), label)


def _ending(slurm: Slurm, record: Record) -> Iterator[str]:
    has_run = record.hosts and f"{record.start}{record.end}".isdigit()
    when = f"after {format_duration(int(record.end) - int(record.start))}" if has_run else "before it started"
    memory = re.search(r"\bmem=(\S+?)(,|$)", record.tres)
    if record.kind == "CANCELLED":
        uid = record.state.partition(" by ")[2]
        name = slurm.attempt("id", "-nu", uid).stdout.strip() or f"uid {uid}" if uid else ""
        yield f"It was cancelled{f' by {name}' * bool(name)} {when}."
    elif record.kind == "FAILED":
        yield _failure(record, when)
    else:
        text = ENDINGS.get(record.kind, f"It ended as {record.kind} {{when}}.")
        yield text.format(when=when, limit=record.limit, memory=memory[1] if memory else "the default")
    if record.steps_exit_code == STEP_OUT_OF_MEMORY and record.kind != "OUT_OF_MEMORY":
        yield "One of its steps ran out of memory."


def _failure(record: Record, when: str) -> str:
    if not record.hosts:
        why = f", for the reason {record.reason}" * (record.reason not in ("", "None"))
        return f"It never ran: Slurm refused it{why}."
    status, killer = (int(each or 0) for each in record.exit_code.partition(":")[::2])
    if killer == NO_OUTPUT_FILE:
        return (
            "Slurm could not start its script. Usually the folder for its output is missing, or closed to it."
        )
    if killer or not status:
        with suppress(ValueError):
            return f"It was killed by {signal.Signals(killer).name} {when}."
        return f"It failed {when}, for Slurm's reason {record.reason}."
    meaning = f" A shell gives that when {SHELL_STATUSES[status]}." if status in SHELL_STATUSES else ""
    return f"Its script ended with exit status {status} {when}.{meaning}"


def _surroundings(site: Site, slurm: Slurm, connect: Connect, record: Record) -> dict[str, Any]:
    """What happened on its nodes while it ran."""
    if not (record.hosts and f"{record.start}{record.end}".isdigit()):
        return {}
    start, end = int(record.start) - BEFORE_SECONDS, min(int(record.end) + AFTER_SECONDS, time.time())
    found: list[Event] = [*events.of_slurm(slurm, record.hosts, start, end)]
    history = read_history(site, connect)
    found += events.of_history(history, {*record.hosts}, start, int(record.end))
    # Of a large job, first the nodes that Slurm has complained of.
    known = [site.hosts[name] for name in record.hosts if name in site.hosts]
    suspects = {each.hosts for each in found}
    names = sorted(in_service(known), key=lambda name: name not in suspects)[:MOST_HOSTS]
    hosts = (connect(name).unshared for name in names)
    logs, errors = on_each(hosts, lambda host: events.of_journal(host, start, end))
    found += (each for log in logs.values() for each in log)
    unread = {name: str(why) for name, why in errors.items()}
    return {"is_surveyed": True, "events": events.timeline(found), "unread": unread}
