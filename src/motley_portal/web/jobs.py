"""The queue, one job or array, and what can be done to it."""

from collections import Counter

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Missing, Refused
from motley_portal.slurm.acts import ACTS, Change, elapsed_seconds, typed_minutes
from motley_portal.slurm.arrays import as_one, grouped_queue, tasks_of
from motley_portal.slurm.jobs import Job
from motley_portal.user_files import ANYWHERE, Files
from motley_portal.web.causes import story_of, why_ended, why_waiting
from motley_portal.web.common import (
    Page,
    components_of,
    find_job,
    may_open,
    viewer,
    viewers_rights,
    visible,
    whole_number,
)
from motley_portal.web.files import download_response

pages = Blueprint("jobs", __name__)
LARGEST_PIECE = 2**17


@pages.get("/")
def listing() -> ResponseReturnValue:
    everyones, name = grouped_queue.get(), viewer().name
    if request.args.get("whose") == "all":
        jobs = visible(everyones)
    else:
        jobs = [job for job in everyones if job.user == name]
    counts = Counter([job.state for job in jobs if not job.counts])
    for condition, count in (each for job in jobs if job.counts for each in job.counts):
        counts["PENDING" if condition == "HELD" else condition] += count
    if text := request.args.get("search", "").strip().lower():
        jobs = [
            job for job in jobs if text in job.name.lower() or text in (job.user, job.number, job.partition)
        ]
    return render_template("jobs.html", page=Page.of(jobs), counts=counts, rights=viewers_rights())


@pages.get("/jobs/<number>")
def one(number: str) -> ResponseReturnValue:
    if (job := find_job(number)).array == number:
        return _array_page(job)
    return render_template(
        "job.html",
        job=job,
        why=why_waiting(job) if job.is_waiting else "",
        story=story_of(job),
        components=components_of(job),
    )


def _array_page(job: Job) -> str:
    tasks = may_open(tasks_of(viewer(), job.array)) or [job]
    reasons = Counter(task.reason for task in tasks if task.is_waiting)
    usual = max(
        (task for task in tasks if task.is_waiting), key=lambda task: reasons[task.reason], default=None
    )
    return render_template(
        "array.html",
        job=as_one(tasks),
        why=why_waiting(usual) if usual else "",
        why_ended=why_ended,
        page=Page.of([task for task in tasks if request.args.get("state", "") in ("", task.condition)]),
    )


@pages.route("/jobs/<number>/output", methods=["GET", "POST"])
def output(number: str) -> ResponseReturnValue:
    """One of the job's streams, after `offset`. If that is long, only its end."""
    if (job := find_job(number)).user != viewer().name:
        raise Forbidden("Only its owner reads a job's output.")
    files = Files(viewer(), ANYWHERE)
    if (path := job.error_file if request.args.get("stream") == "error" else job.output_file) == "/dev/null":
        raise Refused("The job sends this to /dev/null, so it is not kept.")
    if "whole" in request.args:
        return download_response(files, path)
    start, piece = files.tail(path, whole_number("offset", 0), LARGEST_PIECE)
    return Response(piece, mimetype="application/octet-stream", headers={"X-Start": str(start)})


@pages.post("/jobs/<number>/<act>")
def change(number: str, act: str) -> ResponseReturnValue:
    if act not in ACTS:
        raise Missing("There is no such page.")
    job, typed = find_job(number), request.form.get("time", "")
    try:
        wanted = Change(
            viewer(), act, job, job.array == number, typed_minutes(typed) if act == "limit" else 0
        )
        if (ended := wanted.ends()) and request.form.get("confirmed") != "yes":
            longest = max(map(elapsed_seconds, ended))
            question = {
                "number": number,
                "change": wanted,
                "ended": ended,
                "longest": longest,
                "typed": typed,
            }
            return render_template("job_limit.html", **question), 409
        message, is_done = wanted.make()
        flash(message, "done" if is_done else "problem")
    except Refused as refusal:
        flash(str(refusal), "problem")
    return redirect(url_for("jobs.one", number=number), 303)
