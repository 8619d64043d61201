"""The queue, one job, and what can be done to it."""

from collections import Counter

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Missing, Refused
from motley_portal.slurm.jobs import queue
from motley_portal.submit.form import slurm_time
from motley_portal.user_files import ANYWHERE, Files
from motley_portal.web.common import Page, find_job, viewer, viewers_rights, visible, whole_number
from motley_portal.web.files import download_response

pages = Blueprint("jobs", __name__)
LARGEST_PIECE = 2**17
# By action: the command, and the words that confirm it.
ACTS = {
    "cancel": (["scancel", "{job}"], "cancelled"),
    "hold": (["scontrol", "{hold}", "{job}"], "held"),
    "release": (["scontrol", "release", "{job}"], "released"),
    "limit": (["scontrol", "update", "JobId={job}", "TimeLimit={time}"], "given its new time limit"),
}


@pages.get("/")
def listing() -> ResponseReturnValue:
    everyones, name = queue.get().values(), viewer().name
    if request.args.get("whose") == "all":
        jobs = visible(list(everyones))
    else:
        jobs = [job for job in everyones if job.user == name]
    counts = Counter([job.state for job in jobs])
    if text := request.args.get("search", "").strip().lower():
        jobs = [
            job for job in jobs if text in job.name.lower() or text in (job.user, job.number, job.partition)
        ]
    return render_template("jobs.html", page=Page.of(jobs), counts=counts, rights=viewers_rights())


@pages.get("/jobs/<int:number>")
def one(number: int) -> ResponseReturnValue:
    job = find_job(number)
    return render_template("job.html", job=job)


@pages.route("/jobs/<int:number>/output", methods=["GET", "POST"])
def output(number: int) -> ResponseReturnValue:
    """The job's output after `offset`. If that is long, only its end."""
    if (job := find_job(number)).user != viewer().name:
        raise Forbidden("Only its owner reads a job's output.")
    files = Files(viewer(), ANYWHERE)
    if "whole" in request.args:
        return download_response(files, job.output_file)
    start, piece = files.tail(job.output_file, whole_number("offset", 0), LARGEST_PIECE)
    return Response(piece, mimetype="application/octet-stream", headers={"X-Start": str(start)})


@pages.post("/jobs/<int:number>/<act>")
def change(number: int, act: str) -> ResponseReturnValue:
    if act not in ACTS:
        raise Missing("There is no such page.")
    job, (command, done) = find_job(number), ACTS[act]
    try:
        # Only an operator can release an operator's plain hold.
        hold = "uhold" if job.user == viewer().name else "hold"
        time = slurm_time(request.form.get("time", "")) if act == "limit" else ""
        words = [word.format(job=job.target, hold=hold, time=time) for word in command]
        viewer().run(*words, about=f"a job of {job.user}")
        flash(f"Job {job.label} is {done}.", "done")
    except Refused as refusal:
        is_longer = act == "limit" and "denied" in str(refusal)
        only_operators = "Only an operator or a coordinator can give a running job more time."
        flash(only_operators if is_longer else str(refusal), "problem")
    queue.invalidate()
    return redirect(url_for("jobs.one", number=number), 303)
