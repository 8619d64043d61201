"""Graphical applications, as jobs."""

import shlex
import socket
from contextlib import suppress
from datetime import datetime, timedelta

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Missing, Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm.jobs import Job, queue, queued
from motley_portal.submit.form import Form, errors
from motley_portal.submit.offer import offer_for
from motley_portal.submit.script import job_files
from motley_portal.web.common import find_job, viewer
from motley_portal.web.once import submit_once

pages = Blueprint("desktops", __name__)
PROGRAM = "/usr/local/bin/motley-desktop"
MARK = "motley-desktop"
SIZES = ("cores", "memory", "gpus", "time")
EAGER = timedelta(seconds=20)


@pages.route("/desktops", methods=["GET", "POST"])
def listing() -> ResponseReturnValue:
    offer, wrong = offer_for(viewer()), {}
    usable = {
        name: each for name, each in settings().desktops.items() if each["partition"] in offer.partitions
    }
    form = Form.of(
        {"time": "2h"} | {key: request.form[key] for key in ("name", *SIZES) if key in request.form}
    )
    if request.method == "POST":
        try:
            if form.name not in usable:
                raise Missing("There is no such application.")
            if not (wrong := errors(job_form := _as_job(form), offer)):
                number = submit_once(job_files(job_form, offer), job_form)
                return redirect(url_for("desktops.one", number=number), 303)
        except Refused as refusal:
            flash(str(refusal), "problem")
    own = [job for job in queue.get().values() if _is_own_desktop(job) and not job.is_over]
    has_gpus = any(offer.partitions[each["partition"]].gpu_types for each in usable.values())
    return render_template(
        "desktops.html", usable=usable, jobs=own, form=form, errors=wrong, has_gpus=has_gpus
    )


@pages.get("/desktops/<int:number>")
def one(number: int) -> ResponseReturnValue:
    return render_template("desktop.html", job=(job := _find(number)), is_starting=_is_starting(job))


@pages.route("/desktops/<int:number>/screen", websocket=True)
def screen(number: int) -> ResponseReturnValue:
    # Only a site with desktops has wsproto.
    from motley_portal.web.relay import relay

    if (job := _find(number)).state != "RUNNING":
        raise Refused("The job is not running.")
    user, browser = viewer(), request.environ["gunicorn.socket"]
    with suppress(OSError, Refused), user.step(job.number, "screen", PROGRAM, "--connect") as (output, keys):
        relay(browser, list(request.headers), keys, output, lambda: User.holding(user.token))
    with suppress(OSError):
        browser.shutdown(socket.SHUT_RDWR)
    return ""


def _as_job(form: Form) -> Form:
    application = settings().desktops[form.name]
    lines = [
        f"#SBATCH --comment={MARK} --no-requeue",
        *(f"module load {shlex.quote(name)} || exit" for name in application["modules"]),
        "cd",
        f"exec {PROGRAM} {shlex.quote(application['command'])}",
    ]
    return Form.of(
        vars(form) | {"source": "\n".join(lines), "partition": application["partition"], "nodes": 1}
    )


def _is_own_desktop(job: Job) -> bool:
    return job.comment == MARK and job.user == viewer().name


def _find(number: int) -> Job:
    job = find_job(number)
    if job.user != viewer().name or not (job.comment == MARK or job.is_over):
        raise Missing(f"You have no desktop {number}.")
    # The shared queue is up to ten seconds old, and on an idle node a desktop opens in one.
    return next(iter(queued(job.number)), job) if _is_starting(job) else job


def _is_starting(job: Job) -> bool:
    return job.is_waiting and abs(datetime.now() - datetime.fromisoformat(job.submitted)) < EAGER
