"""`motley usage`, and its tables."""

import csv as csv_format
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any

from rich.table import Table

from motley.commands.common import command, finish, open_site, say
from motley.commands.views import plain_table, print_trimmed
from motley.model.errors import BadInput, parse_flag
from motley.model.units import counted, parse_duration

USUAL_DAYS = 30
HEADINGS = {"cpu_hours": "CPU hours", "gpu_hours": "GPU hours", "memory_gib_hours": "GiB hours"}


@command(
    start=f"The first day or moment, like 2026-03-01T08:00. Default: {USUAL_DAYS} days before the end.",
    end="The last day, or the moment at which the period ends. Default: now.",
    idle="Name the held GPUs that have been idle for this long. Default: 10m.",
    csv="Print CSV, with a row for each user of each account.",
)
def usage(
    site: str = ".",
    start: str | None = None,
    end: str | None = None,
    idle: str = "10m",
    csv: bool = False,
    json: bool = False,
) -> None:
    """Show the hours that jobs were given and wasted, by account and user, budgets and idle GPUs."""
    from motley.reporting.waste import read_waste

    if csv and json:
        raise BadInput("--csv and --json exclude each other; leave one out")
    now = datetime.now(UTC).astimezone()
    last = min(_moment("end", end, days=1), now) if end else now
    first = _moment("start", start) if start else last - timedelta(USUAL_DAYS)
    if first >= last:
        raise BadInput("--start must be before --end, and before now")
    least = 0 if idle == "0" else parse_flag("idle", parse_duration, idle)
    finish(read_waste(open_site(site), first, last, least), json, _print_csv if csv else _print_usage)


def _moment(flag: str, text: str, days: int = 0) -> datetime:
    """In this machine's time zone, unless the text has one. `days` are added to a bare date."""
    try:
        moment = datetime.fromisoformat(text)
        if not 1971 <= moment.year <= 2099:
            raise BadInput(f"--{flag}: give a year from 1971 to 2099")
    except ValueError:
        raise BadInput(f"--{flag}: write it like 2026-03-01 or 2026-03-01T08:00") from None
    is_day = len(text) <= len(date.max.isoformat())
    return (moment + timedelta(days * is_day)).astimezone()


def _print_usage(report: dict[str, Any]) -> None:
    table = plain_table("Account", "User")
    for heading in ("Jobs", *(word for each in HEADINGS.values() for word in (each, "wasted"))):
        table.add_column(heading, justify="right")
    for account in report["accounts"]:
        table.add_row(account["account"], "", *_cells(account))
        for user in (each for each in report["users"] if each["account"] == account["account"]):
            table.add_row("", user["user"], *_cells(user))
    total = report["total"]
    table.add_row("all", "", *_cells(total))
    period = " to ".join(report[key][:16].replace("T", " ") for key in ("start", "end"))
    print_trimmed(f"{period}: {counted(total['jobs'], 'job')}", "")
    if total["jobs"]:
        print_trimmed(table, "")
    if report["budgets"]:
        print_trimmed(_budget_table(report["budgets"]), "")
    if missing := total["jobs_without_summary"]:
        print(f"Without a summary: {counted(missing, 'job')}, counted in the hours but not in the waste.")
    for gpu in report["idle_gpus"]:
        minutes = counted(gpu["idle_seconds"] // 60, "minute")
        print(f"idle for {minutes}: GPU {gpu['gpu']} of {gpu['node']}, in job {gpu['job']} of {gpu['user']}")
    for each in report["unread_gpus"]:
        print(f"no reading: {counted(each['gpus'], 'GPU')} in job {each['job']} of {each['user']}")
    if not report["idle_gpus"] and not report["unread_gpus"]:
        print("No GPU is held and idle.")
    for note in report["notes"]:
        print(note)


def _budget_table(budgets: list[dict[str, Any]]) -> Table:
    table = plain_table("Budget of", "Renews")
    for heading in ("Hours", "Used", "Running", "Left"):
        table.add_column(heading, justify="right")
    for each in budgets:
        hours = (f"{each[key]:,.1f}" for key in ("hours", "used", "held", "left"))
        table.add_row(f"{each['account']} ({each['resource']})", each["renews"], *hours)
    return table


def _cells(row: dict[str, Any]) -> Iterator[str]:
    yield f"{row['jobs']:,}"
    for kind in HEADINGS:
        wasted, measured = row[f"{kind}_wasted"], row[f"{kind}_wasted"] + row[f"{kind}_used"]
        yield f"{row[kind]:,.1f}"
        yield f"{wasted:,.1f} ({wasted / measured:.0%})" if measured else "-"


def _print_csv(report: dict[str, Any]) -> None:
    from motley.reporting.waste import COLUMNS

    writer = csv_format.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["account", "user", *COLUMNS])
    for row in report["users"]:
        numbers = (f"{row[name]:f}" if "hours" in name else row[name] for name in COLUMNS)
        writer.writerow([_as_text(row["account"]), _as_text(row["user"]), *numbers])
    for note in report["notes"]:
        say(note)


def _as_text(cell: str) -> str:
    """A spreadsheet would take some for a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else cell
