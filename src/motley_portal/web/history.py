"""Jobs that accounting remembers."""

import csv
import io
from datetime import date

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from motley_portal.errors import Missing
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.arrays import grouped
from motley_portal.slurm.jobs import ENDED, Job, queue, recorded
from motley_portal.slurm.rights import everyone
from motley_portal.web.common import Page, asked_days, may_open, viewer, viewers_rights

pages = Blueprint("history", __name__)
USUAL_DAYS = 7
# The fields of a job that are exported, after its id.
COLUMNS = (
    *("name", "user", "account", "partition", "qos", "state", "exit_code"),
    *("submitted", "started", "ended", "elapsed", "limit", "nodes", "tres", "folder"),
)
# Unless it is given states, sacct leaves out the jobs that never became eligible.
EVERY_STATE = ("PENDING", "RUNNING", "SUSPENDED", "REQUEUED", "RESIZING", *ENDED)
IDS_AT_ONCE = 2000


@pages.get("/history")
def listing() -> ResponseReturnValue:
    first, last = asked_days(USUAL_DAYS)
    # Accounting keeps the last reason that a job waited for, and that may no longer hold.
    jobs = (job._replace(reason="") if job.is_waiting else job for job in _found())
    return render_template(
        "history.html",
        page=Page.of(grouped(jobs)),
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


def _found() -> list[Job]:
    if not settings().has_accounting:
        raise Missing("This cluster keeps no history, as it has no accounting.")
    # It fails at once where slurmdbd is down, and sacct would not.
    everyone.get()
    (first, last), name, rights = asked_days(USUAL_DAYS), viewer().name, viewers_rights()
    is_wide = request.args.get("whose") == "all" and (rights.is_operator or rights.coordinated)
    choice = [
        "--allusers" if is_wide else f"--user={name}",
        f"--starttime={first}",
        f"--endtime={last}T23:59:59",
        f"--state={','.join(EVERY_STATE)}",
    ]
    jobs = recorded(viewer(), *choice)
    if first <= date.today():
        jobs = _with_ineligible(jobs, last, "" if is_wide else name)
    text, state, partition = (request.args.get(key, "").strip() for key in ("name", "state", "partition"))
    return [
        job
        for job in may_open(jobs)
        if text.lower() in job.name.lower()
        and state in ("", job.state)
        and partition in ("", *job.partition.split(","))
    ]


def _with_ineligible(jobs: list[Job], last: date, user: str) -> list[Job]:
    """Adds the jobs that are held or deferred now, which sacct gives only by their ids."""
    listed = {job.number for job in jobs if job.state == "PENDING"}
    ids = sorted(
        {
            job.family
            for job in may_open(list(queue.latest({}).values()))
            if job.is_waiting and user in ("", job.user) and job.submitted[:10] <= str(last)
            if job.array or job.number not in listed
        }
    )
    waiting = {
        job.number: job
        for start in range(0, len(ids), IDS_AT_ONCE)
        for job in recorded(viewer(), f"--jobs={','.join(ids[start : start + IDS_AT_ONCE])}")
        if job.state == "PENDING"
    }
    others = [job for job in jobs if job.number not in waiting]
    return sorted([*waiting.values(), *others], key=lambda job: job.submitted, reverse=True)
