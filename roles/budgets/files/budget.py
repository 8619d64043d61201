#!/usr/bin/python3 -I
# Managed by Motley. Changes made here are lost.
"""Shows what is left of your accounts' budgets."""

from __future__ import annotations

import argparse
import json
import os
import pwd
import re
import subprocess
import sys
from collections.abc import Iterator
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

SETTINGS = Path("/etc/motley/budgets.json")
STATE, MANAGERS = Path("/var/lib/motley/budgets.json"), Path("/var/lib/motley/group-managers.json")
MAIL_PROGRAM = "/usr/local/sbin/motley-mail"
RESOURCES = {"cpu": "CPU", "gres/gpu": "GPU"}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
Settings = dict[str, Any]


class Budget(NamedTuple):
    account: str
    # CPU or GPU. The figures are hours.
    resource: str
    hours: float
    used: float
    # What running jobs may still use. Slurm starts no job that would need it.
    held: float
    left: float
    per: str
    renews: str

    @property
    def percent(self) -> float:
        return 100 * self.used / self.hours if self.hours else 100


def slurm(settings: Settings, program: str, *words: str) -> str:
    command, variables = [f"{settings['prefix']}/bin/{program}", *words], {"SLURM_CONF": settings["conf"]}
    result = subprocess.run(command, env=variables, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        sys.exit(f"budget: {result.stderr.strip() or f'{program} failed'}")
    return result.stdout


def period_start(per: str, day: date, later: int = 0) -> date:
    months = (day.year * 12 + day.month - 1) // MONTHS[per] * MONTHS[per] + later * MONTHS[per]
    return date(months // 12, months % 12 + 1, 1)


def read_budgets(listing: str, settings: Settings, today: date) -> tuple[list[Budget], dict[str, list[str]]]:
    """Takes sshare's tree. Also returns, for each account and user in it, the accounts from the top down."""
    budgets, lines, path = [], dict[str, list[str]](), list[str]()
    for label, user, *cells in (line.split("|") for line in listing.splitlines()):
        account = label.strip()
        if user:
            lines[f"{account}/{user}"] = lines.get(account, [account])
            continue
        lines[account] = path = [*path[: len(label) - len(account)], account]
        limits, used, held = (
            {k: int(v) / 60 for k, v in re.findall(r"([^,=]+)=(\d+)", cell)} for cell in cells
        )
        per = next(
            (per for name, per in settings["periods"] if fnmatchcase(account, name)), settings["longest"]
        )
        for name in filter(limits.__contains__, RESOURCES):
            figures = (limits[name], used.get(name, 0), held.get(name, 0))
            left = max(figures[0] - figures[1] - figures[2], 0)
            budgets.append(
                Budget(account, RESOURCES[name], *figures, left, per, str(period_start(per, today, 1)))
            )
    return budgets, lines


def query(settings: Settings, user: str) -> tuple[list[Budget], dict[str, list[str]]]:
    columns = "--format=Account,User,GrpTRESMins,GrpTRESRaw,TRESRunMins"
    return read_budgets(slurm(settings, "sshare", "-nP", f"--users={user}", columns), settings, date.today())


def table(budgets: list[Budget]) -> str:
    rows = [("Account", "Hours", "Budget", "Used", "Running", "Left", "Renews")]
    for each in budgets:
        hours, used, held, left = (f"{n:,.{0 if each.hours >= 1000 else 1}f}" for n in each[2:6])
        rows.append((each.account, each.resource, hours, used, held, left, each.renews))
    widths = [max(map(len, column)) for column in zip(*rows)]
    cells = (zip(row, "<<>>>><", widths) for row in rows)
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in row).rstrip() for row in cells
    )


def reminders(budgets: list[Budget], sent: dict[str, Any], warning: int) -> Iterator[tuple[str, Any, Budget]]:
    """Each is a key of `sent`, its new value, and the budget. A raised or reset one starts afresh."""
    for each in (each for each in budgets if each.hours):
        # Slurm starts no job that would pass the limit, so the last hours are hardly ever used.
        level = 100 if each.percent >= 99 else warning if each.percent >= warning else 0
        key, due = f"{each.account} {each.resource}", [each.renews, each.hours, level]
        if not level:
            sent.pop(key, None)
        elif sent.get(key) != due:
            yield key, due, each


def recipients(settings: Settings, account: str) -> list[str]:
    listing = slurm(
        settings, "sacctmgr", "-nP", "show", "account", account, "withcoord", "format=coordinators"
    )
    manager = json.loads(MANAGERS.read_bytes()).get(account, "") if MANAGERS.exists() else ""
    return [*filter(None, dict.fromkeys([*listing.strip().split(","), manager]))] or settings["admins"]


def remind(settings: Settings) -> None:
    state = json.loads(STATE.read_bytes()) if STATE.exists() else {"periods": {}, "sent": {}}

    def save() -> None:
        STATE.parent.mkdir(mode=0o700, exist_ok=True)
        STATE.with_suffix(".new").write_text(json.dumps(state))
        STATE.with_suffix(".new").replace(STATE)

    budgets, _ = query(settings, "root")
    periods = {each.account: [each.per, each.renews] for each in budgets if each.per != settings["longest"]}
    before = state["periods"]
    renewed = [
        name
        for name, now in periods.items()
        if before.get(name, now)[0] == now[0] and before.get(name, now) != now
    ]
    if renewed:
        which = ("account", "where", f"name={','.join(renewed)}")
        slurm(settings, "sacctmgr", "--immediate", "modify", *which, "set", "rawusage=0")
    state["periods"] = periods
    save()
    current = [each for each in budgets if each.account not in renewed and os.path.exists(MAIL_PROGRAM)]
    for key, told, each in reminders(current, state["sent"], settings["warning_percent"]):
        subject = f"The account {each.account} has used {each.percent:.0f}% of its {each.resource} hours"
        text = (
            f"{subject} for this {each.per}.\n\n"
            f"{table([e for e in budgets if e.account == each.account])}\n\n"
            "Running jobs are never stopped for this. A job that needs more than is left waits until the\n"
            "budget renews or is raised. The command `budget` shows what is left.\n"
        )
        if addresses := recipients(settings, each.account):
            subprocess.run([MAIL_PROGRAM, "-s", subject, *addresses], input=text, text=True, check=True)
        state["sent"][key] = told
        save()
    save()


def main() -> None:
    parser = argparse.ArgumentParser("budget", description=__doc__)
    parser.add_argument("accounts", nargs="*", metavar="ACCOUNT", help="default: yours, and those above them")
    parser.add_argument("--all", action="store_true", help="show every account")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--remind", action="store_true", help=argparse.SUPPRESS)
    options, settings = parser.parse_args(), json.loads(SETTINGS.read_bytes())
    if options.remind:
        remind(settings)
        return
    budgets, lines = query(settings, user := pwd.getpwuid(os.getuid()).pw_name)
    covered = {each.account: list[str]() for each in budgets}
    for name, line in lines.items():
        for above in covered.keys() & line if "/" not in name else ():
            covered[above].append(name)
    for name in (name for name in options.accounts if name.lower() not in lines):
        parser.exit(2, f"budget: there is no account {name} that you can see\n")
    named = [*map(str.lower, options.accounts)] or [key for key in lines if key.endswith(f"/{user}")]
    wanted = {account for key in named for account in lines[key]}
    shown = [
        each
        for each in budgets
        if each.account in wanted or options.all or (user == "root" and not options.accounts)
    ]
    if options.json:
        print(json.dumps([each._asdict() | {"covers": covered[each.account]} for each in shown], indent=2))
    else:
        print(table(shown) if shown else "No budget applies.")


if __name__ == "__main__":
    main()
