"""The results of an admin's daily commands, as a person reads them."""

from datetime import datetime
from typing import Any

from motley.commands.views import plain_table, print_by_hosts, print_trimmed
from motley.model.hostlist import brief
from motley.model.units import counted

MOST_CHANGES, TIMED_OUT = 5, 124
RESULTS = {"ok": "", "failed": ", failed", "unknown": ", end not recorded"}


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def print_answers(report: dict[str, Any]) -> None:
    for each in report["answers"]:
        status = each["status"]
        end = {None: ": no answer", 0: "", TIMED_OUT: ": timed out"}.get(status, f": exit status {status}")
        print(f"== {each['hosts']} ({each['count']}){end}", *filter(None, [each["output"]]), sep="\n")
    if report["skipped"]:
        print(f"== {report['skipped']}: skipped, as offline or not managed")


def print_drained(report: dict[str, Any]) -> None:
    print_by_hosts(("earlier reason of", name, why) for name, why in report["earlier_reasons"].items())
    print_by_hosts(
        ("still running on", name, f"job {', '.join(ids)}") for name, ids in report["jobs"].items()
    )
    print(f"Drained: {brief(report['drained'])}")


def print_resumed(report: dict[str, Any]) -> None:
    print_by_hosts(("still out", name, why) for name, why in report["kept"].items())
    for label, key in (("In service already", "in_service"), ("Resumed", "resumed")):
        if report[key]:
            print(f"{label}: {brief(report[key])}")


def print_windows(report: dict[str, Any]) -> None:
    for label, key in (("Cancelled", "cancelled"), ("Maintenance", "windows")):
        for each in report[key]:
            start, end = (each[name][:16].replace("T", " ") for name in ("start", "end"))
            print(f"{label}: {start} to {end} {report['zone']}, on {each['nodes']}")
    if report["running"]:
        print(f"May still run then: job {', '.join(report['running'])}")
    if not report["windows"]:
        print("No maintenance is planned.")


def print_history(report: dict[str, Any], is_full: bool) -> None:
    for run in report["runs"]:
        commit = f" at {run['commit'][:7]}{' with edits' * run['is_edited']}" if run["commit"] else ""
        print(f"{_local(run['at'])}  {run['command']} by {run['by']}{commit}{RESULTS.get(run['result'], '')}")
        lines = [f"site: {', '.join(run['files'])}"] * bool(run["files"])
        changes = [f"{each['hosts']}: {each['text']}" for each in run["changes"]]
        if not is_full and (more := len(changes) - MOST_CHANGES) > 1:
            changes[MOST_CHANGES:] = [f"and {more} more; --full lists them"]
        for line in (*lines, *changes, *run["message"].splitlines()[: None if is_full else 1]):
            print(f"    {line}")
    if not report["runs"]:
        print("No run is recorded.")


def _print_events(report: dict[str, Any], heading: str, names_hosts: bool) -> None:
    if report["events"]:
        table = plain_table("When", *["Host"] * names_hosts, "From", "What")
        for each in report["events"]:
            table.add_row(_local(each["at"]), *[each["hosts"]] * names_hosts, each["source"], each["text"])
        print_trimmed("", *filter(None, [heading]), table)
    for source, why in report["unread"].items():
        print(f"not read: {source}: {why}")


def print_job(report: dict[str, Any]) -> None:
    where = f" on {report['nodes']}" * bool(report["nodes"])
    print(f"Job {report['job']} ({report['name']}) of {report['user']}{where}: {report['state']}")
    print(*report["causes"], sep="\n")
    if report["remedies"]:
        print("\nWhat would start it:" if report["state"] == "PENDING" else "\nWhat to do:")
    for each in report["remedies"]:
        print(f"  {each['text']}", *filter(None, [each["command"]]), sep="\n      ")
    _print_events(report, "On its nodes at that time:", names_hosts=True)
    if report["is_surveyed"] and not (report["events"] or report["unread"]):
        print("Its nodes recorded no fault at that time, and Motley changed nothing there.")


def print_host(report: dict[str, Any]) -> None:
    if report["state"]:
        print(f"{report['host']} is {report['state']}" + f": {report['reason']}" * bool(report["reason"]))
    if report["faults"] is not None:
        print(f"Its checks find now: {'; '.join(report['faults']) or 'no fault'}.")
    if report["state"]:
        ended = f"{report['failed_jobs']} of the period's {counted(report['ended_jobs'], 'job')} failed"
        print(f"It runs {counted(len(report['running']), 'job')}. {ended}.")
    _print_events(report, "", names_hosts=False)
