"""Plans and runs as a person reads them. Each view takes what `--json` prints."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from motley.commands.views import print_by_hosts, tally
from motley.grouping import grouped
from motley.model.hostlist import Hostlist, brief
from motley.model.units import counted

HEADINGS = {
    "files": "Files",
    "actions": "Other changes",
    "daemons": "Daemons",
    "pending": "Waiting for `roll`",
    "unknown": "Not known beforehand",
    "unread": "No answer",
    "obstacles": "In the way",
}


def print_plan(report: dict[str, Any]) -> None:
    sections = {"Slurm": [*_slurm_lines(report["slurm"])]}
    sections |= {heading: [*_by_hosts(report[key])] for key, heading in HEADINGS.items()}
    for heading, lines in sections.items():
        if lines:
            print(heading, textwrap.indent("\n".join(lines), "  "), "", sep="\n")
    if report["obstacles"]:
        print("Nothing was changed, and `apply` would fail.")
    elif report["unread"]:
        unread = brief(name for each in report["unread"] for name in Hostlist.parse(each["hosts"]))
        is_same = report["answered"] and not report["differs"]
        same = f" Only {report['answered']} is as the site says." if is_same else ""
        print(f"Nothing is known of {unread}, and `apply` would fail there.{same}")
    elif report["differs"]:
        print("Nothing was changed.")
    elif report["answered"]:
        print("Every host is as the site says.")
    else:
        print("No host was queried: none is in service.")


def _slurm_lines(slurm: dict[str, Any]) -> Iterator[str]:
    for key in ("nodes", "partitions"):
        yield from (f"{key} {verb}: {slurm[key][verb]}" for verb in ("added", "removed") if slurm[key][verb])
        for each in slurm[key]["changed"]:
            yield f"{key} changed: {each['names']} ({'; '.join(each['differences'])})"
    yield from slurm["settings"]


def _by_hosts(items: list[dict[str, str]]) -> Iterator[str]:
    for hosts, alike in grouped(items, lambda item: item["hosts"]).items():
        yield f"{hosts}:"
        for item in alike:
            yield textwrap.indent(item["text"].replace("reload slurmctld", "reconfigure slurmctld"), "  ")
            yield from [textwrap.indent(item["diff"], "    ")] if item.get("diff") else ()


def print_applied(outcome: dict[str, Any]) -> None:
    hosts = outcome["hosts"].items()
    print_by_hosts((each["status"], name, each["message"]) for name, each in hosts if each["message"])
    print_by_hosts(("pending", name, text) for name, each in hosts for text in each["pending"])
    if outcome["message"]:
        print(outcome["message"])
    done = tally(Counter(each["status"] for _, each in hosts), "")
    print(f"Applied: {done}" if outcome["ok"] else f"Apply failed: {done}. Ansible's log: {outcome['log']}")


def print_rolled(rolled: dict[str, Any]) -> None:
    print_by_hosts(("skipped", name, why) for name, why in rolled["skipped"].items())
    print_by_hosts(("backup", name, folder) for name, folder in rolled["backups"].items())
    print_by_hosts(
        ("updated", name, counted(len(each), "package")) for name, each in rolled["updated"].items()
    )
    hint = "to install; a server gets them only if --hosts names it, and you reboot it yourself"
    lacking = {name: each for name, each in rolled["not_updated"].items() if name not in rolled["left"]}
    print_by_hosts(
        ("not updated", name, f"{counted(len(each), 'package')} {hint}") for name, each in lacking.items()
    )
    if rolled["done"]:
        print(f"Rolled: {brief(rolled['done'])}")
    if rolled["message"]:
        left = f" `roll` goes on with {brief(rolled['left'])}." if rolled["left"] else ""
        print(f"{rolled['message']}\nStopped.{left}")
    elif not (rolled["done"] or rolled["skipped"] or rolled["updated"]):
        print("Nothing waits for an empty node.")


def print_replaced(report: dict[str, Any]) -> None:
    print_by_hosts(("pending", report["host"], text) for text in report["pending"])
    print_by_hosts(("skipped", report["host"], text) for text in report["skipped_checks"])
    key = f", with the host key {report['new_key']}" if report["new_key"] else ""
    print(f"{report['host']} is verified and in service{key}.")
