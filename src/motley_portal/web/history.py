"""Jobs that accounting remembers."""

import csv
import io
from datetime import date, timedelta

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from motley_portal.errors import Missing, Refused
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.jobs import ENDED, Job, recorded
from motley_portal.slurm.rights import everyone
from motley_portal.web.common import Page, viewer, viewers_rights

pages = Blueprint("history", __name__)
# The fields of a job that are exported, after its id.
COLUMNS = (
    *("name", "user", "account", "partition", "qos", "state", "exit_code"),
    *("submitted", "started", "ended", "elapsed", "limit", "nodes", "tres", "folder"),
)


@pages.get("/history")
def listing() -> ResponseReturnValue:
    first, last = _days()
    return render_template(
        "history.html",
        page=Page.of(_found()),
        first=first,
        last=last,
        states=("RUNNING", "PENDING", *ENDED),
        partitions=[each["PartitionName"] for each in cluster.partitions.latest([])],
        rights=viewers_rights(),
    )


@pages.route("/history.csv", methods=["GET", "POST"])
def export() -> ResponseReturnValue:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["id", *COLUMNS])
    writer.writerows([as_text(getattr(job, field)) for field in ("label", *COLUMNS)] for job in _found())
    # With a byte order mark, Excel takes it for UTF-8.
    content = text.getvalue().encode("utf-8-sig")
    return Response(
        content, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=jobs.csv"}
    )


def as_text(cell: str) -> str:
    """Escapes a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else cell


def _days() -> tuple[date, date]:
    try:
        last = date.fromisoformat(request.args.get("to") or str(date.today()))
        first = date.fromisoformat(request.args.get("from") or str(last - timedelta(7)))
    except (ValueError, OverflowError):
        raise Refused("Write a date like 2026-01-31.") from None
    if not date(1971, 1, 1) <= first <= last < date(2100, 1, 1):
        raise Refused("The first day must not be after the last, and both between 1971 and 2099.")
    return first, last


def _found() -> list[Job]:
    if not settings().has_accounting:
        raise Missing("This cluster keeps no history, as it has no accounting.")
    # It fails at once where slurmdbd is down, and sacct would not.
    everyone.get()
    (first, last), name, rights = _days(), viewer().name, viewers_rights()
    is_wide = request.args.get("whose") == "all" and (rights.is_operator or rights.coordinated)
    choice = [
        "--allusers" if is_wide else f"--user={name}",
        f"--starttime={first}",
        f"--endtime={last}T23:59:59",
    ]
    text, state, partition = (request.args.get(key, "").strip() for key in ("name", "state", "partition"))
    return [
        job
        for job in recorded(viewer(), *choice)
        if (job.user == name or rights.oversees(job))
        and text.lower() in job.name.lower()
        and state in ("", job.state)
        and partition in ("", *job.partition.split(","))
    ]
