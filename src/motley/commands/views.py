"""Results as a person reads them. Each view takes what `--json` prints."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import Console
from rich.table import Table

from motley.derive.summary import HOST_HEADINGS, host_rows, policy_rows
from motley.grouping import by_key
from motley.model.errors import quoted
from motley.model.hostlist import brief
from motley.model.site import Site
from motley.model.units import counted

MOST_FAULTS = 12


def check_verdict(site: Site | None, errors: int, warnings: int) -> str:
    also = f", {counted(warnings, 'warning')}" if warnings else ""
    if site is None:
        return f"{counted(errors, 'error')}{also}"
    hosts, partitions = counted(len(site.hosts), "host"), counted(len(site.partitions), "partition")
    return f"{site.name} is valid: {hosts}, {partitions}{also}"


def tally(counts: dict[str, int], otherwise: str = "none") -> str:
    return ", ".join(f"{number} {what}" for what, number in counts.items()) or otherwise


def plain_table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def print_summary(summary: dict[str, Any]) -> None:
    hosts = plain_table(*HOST_HEADINGS)
    for row in host_rows(summary["hosts"]):
        hosts.add_row(*row)
    partitions = plain_table("Partition", "Nodes", "Count", "Arch", "Max time")
    for name, each in summary["partitions"].items():
        label = f"{name} (default)" if each["default"] else name
        architectures = " ".join(each["architectures"])
        partitions.add_row(label, each["nodes"], str(each["size"]), architectures, each["max_time"])
    heading = f"{summary['name']}: {counted(len(summary['hosts']), 'host')}, Slurm {summary['slurm_version']}"
    print_trimmed(heading, "", hosts, "", partitions)
    if slurmdbd := summary["slurmdbd"]:
        policy = plain_table("Policy", "Name", "Settings")
        for row in policy_rows(summary["policy"]):
            policy.add_row(*row)
        settings = slurmdbd["settings"]
        where = f"the database {settings['StorageLoc']} on {settings['StorageHost']}"
        print_trimmed(
            *("", policy) * bool(policy.rows), "", f"slurmdbd runs on {slurmdbd['host']}, with {where}."
        )


def print_trimmed(*parts: str | Table) -> None:
    """The site's text is printed as it is. In a pipe, no line is cut to a terminal's width."""
    screen = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 400)
    with screen.capture() as captured:
        screen.print(*parts, sep="\n")
    print(*map(str.rstrip, captured.get().splitlines()), sep="\n")


def print_by_hosts(items: Iterable[tuple[str, str, str]]) -> None:
    """Takes (label, host, text), and prints each text once for all the hosts that share it."""
    for (label, text), hosts in by_key(((label, text), host) for label, host, text in items).items():
        print(f"{label} {brief(hosts)}: {textwrap.indent(text, '    ').lstrip()}".removesuffix(": "))


def print_verified(report: dict[str, Any]) -> None:
    checks = report["checks"]
    for each in checks:
        if each["status"] != "passed":
            detail = textwrap.indent(each["message"], "    ").lstrip()
            print(f"{each['status']}: {each['name']} ({each['subject']}): {detail}")
    count = Counter(each["status"] for each in checks)
    verdict = "Verified" if report["ok"] else "Verify failed"
    print(f"{verdict}: {count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped")


def print_discovered(report: dict[str, Any]) -> None:
    if hardware := report["hardware"]:
        table = plain_table("Node type", "Hosts", "Measured")
        for name, each in hardware["kinds"].items():
            table.add_row(name, each["hosts"], each["summary"])
        print_trimmed(table)
        for each in hardware["findings"]:
            print(f"look at {each['hosts']}: {each['message']}")
        print_by_hosts(("not read", name, why) for name, why in hardware["unread"].items())
        print(f"hardware: {'stored in ' + hardware['file'] if hardware['changed'] else 'nothing changed'}")
    for name, fabric in report["fabrics"].items():
        size = f"{counted(len(fabric['switches']), 'switch')}, {counted(len(fabric['found']), 'host')}"
        stored = f"stored in {fabric['file']}; `apply` tells Slurm"
        print(f"{name}: {size}; {stored if fabric['changed'] else 'nothing changed'}")
        for finding in _fabric_findings(fabric):
            print(f"  {finding}")


def _fabric_findings(fabric: dict[str, Any]) -> Iterator[str]:
    if fabric["missing"]:
        yield f"not seen, and left where they were: {brief(fabric['missing'])}"
    if others := fabric["other_adapters"]:
        examples = ", ".join(quoted(each) for each, _ in Counter(others).most_common(3))
        yield f"no host of the site's on this network: {counted(len(others), 'adapter')}, such as {examples}"
    loaded = fabric["oversubscribed"]
    alike = by_key(((each["ratio"], each["down_gbps"], each["up_gbps"]), each["switch"]) for each in loaded)
    for (ratio, down, up), names in sorted(alike.items(), reverse=True):
        yield f"oversubscribed: {brief(names)} at {ratio:g}:1, {down:g} Gb/s down and {up:g} up"
    for each in fabric["slow_links"]:
        link = f"{each['switch']} port {each['port']} to {quoted(each['to'])}"
        yield f"slow link: {link} runs at {each['rate']}, and similar links at {each['usual']}"
    if errors := fabric["errors"]:
        yield f"the scan may be incomplete: {counted(len(errors), 'error')}, first {quoted(errors[0], 160)}"


def print_status(status: dict[str, Any]) -> None:
    partitions = plain_table("Partition", "Nodes", "CPUs in use", "Jobs")
    for name, each in status["partitions"].items():
        cpus = f"{each['cpus_used']}/{each['cpus']}"
        partitions.add_row(name, tally(each["nodes"]), cpus, tally(each["jobs"]))
    gpus = plain_table("GPU", "Held", "Out of service", "Use", "Hottest")
    for name, each in status["gpus"].items():
        use = "" if each["use"] is None else f"{each['use']:.0f}%"
        hottest = "" if each["hottest"] is None else f"{each['hottest']:.0f} C"
        gpus.add_row(name, f"{each['held']}/{each['total']}", str(each["out"]), use, hottest)
    waiting = f" (for {tally(status['waiting_for'])})" if status["waiting_for"] else ""
    heading = f"{status['name']}: nodes {tally(status['nodes'])}; jobs {tally(status['jobs'])}{waiting}"
    print_trimmed(heading, "", partitions, "")
    if status["gpus"]:
        print_trimmed(gpus, "")
    faults = status["faults"]
    for each in faults[:MOST_FAULTS]:
        print(f"{each['state']} {each['hosts']}: {each['reason']}")
    if not 0 < len(faults) <= MOST_FAULTS:
        none = "No faults in Slurm or on the servers. `plan` also reads each node."
        print(f"and {len(faults) - MOST_FAULTS} more; --json has all" if faults else none)
