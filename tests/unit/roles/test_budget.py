"""The command `budget`, on a made-up listing in sshare's format."""

import runpy
from datetime import date

from motley.paths import ROLES

PROGRAM = runpy.run_path(str((ROLES / "budgets/files/budget.py").resolve()))
SETTINGS = {"periods": [["p*", "month"]], "longest": "year"}
LISTING = """\
root|||cpu=9000|cpu=60
 all||cpu=60000|cpu=9000|cpu=60
  p1||cpu=6000,gres/gpu=0|cpu={},gres/gpu=0|cpu=60
   p1|ann|||
 other|||cpu=0|cpu=0
"""


def budgets(minutes, day=date(2027, 12, 31)):
    return PROGRAM["read_budgets"](LISTING.format(minutes), SETTINGS, day)


def test_what_running_jobs_hold_is_not_left():
    found, lines = budgets(1200)
    assert [(each.account, each.resource, each.left, each.renews) for each in found] == [
        ("all", "CPU", 849, "2028-01-01"),
        ("p1", "CPU", 79, "2028-01-01"),
        ("p1", "GPU", 0, "2028-01-01"),
    ]
    assert lines["p1/ann"] == ["root", "all", "p1"]


def test_coordinators_are_told_once_at_each_level_and_again_after_a_reset():
    sent, levels = {}, []
    for minutes in (4700, 4800, 5000, 5990, 6000, 0, 4900):
        due = {key: value for key, value, _ in PROGRAM["reminders"](budgets(minutes)[0], sent, 80)}
        sent |= due
        levels.append([level for _, _, level in due.values()])
    assert levels == [[], [80], [], [100], [], [], [80]]
