"""The pages that start web applications, and lead to them."""

from __future__ import annotations

from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.apps import tunnels
from motley_portal.apps.starting import MARK, as_job, on_offer
from motley_portal.errors import Missing, Refused
from motley_portal.settings import settings
from motley_portal.slurm.jobs import Job, queue, queued
from motley_portal.submit.form import Form
from motley_portal.submit.offer import offer_for
from motley_portal.submit.script import job_files
from motley_portal.user_files import ANYWHERE, Files
from motley_portal.web.app_door import apps_origin
from motley_portal.web.common import find_job, viewer
from motley_portal.web.once import submit_once

pages = Blueprint("apps", __name__)
FIELDS = (
    "name",
    "module",
    "partition",
    "arch",
    "time",
    "cores",
    "memory",
    "gpus",
    "gpu_type",
    "account",
    "qos",
)
LAST_BYTES = 2000


@pages.route("/apps", methods=["GET", "POST"])
def listing() -> ResponseReturnValue:
    offer, wrong = offer_for(viewer()), dict[str, str]()
    usable = on_offer(offer)
    form = Form.of({"time": "2h"} | {key: request.values[key] for key in FIELDS if key in request.values})
    if request.method == "POST":
        try:
            if form.name not in usable:
                raise Missing("There is no such application.")
            job_form, wrong = as_job(usable[form.name], form, offer)
            if not wrong:
                number = submit_once(job_files(job_form, offer), job_form)
                return redirect(url_for("apps.one", number=number), 303)
        except Refused as refusal:
            flash(str(refusal), "problem")
    name, needed = viewer().name, {module for app in usable.values() for module in app.built}
    return render_template(
        "apps.html",
        titles={name: app.title for name, app in usable.items()},
        modules=[module for module in offer.modules if needed.isdisjoint((module, module.partition("/")[0]))],
        jobs=[
            job for job in queue.get().values() if (job.comment, job.user) == (MARK, name) and not job.is_over
        ],
        partitions={name: app.open_partitions(offer) for name, app in usable.items()},
        offer=offer,
        form=form,
        errors=wrong,
    )


@pages.get("/apps/<int:number>")
def one(number: int) -> ResponseReturnValue:
    job, last_words = _find(number), ""
    if job.is_over:
        with suppress(Refused):
            last_words = (
                Files(viewer(), ANYWHERE).tail(job.output_file, 0, LAST_BYTES)[1].decode(errors="replace")
            )
    return render_template("app.html", job=job, last_lines=last_words.splitlines()[-5:])


@pages.get("/apps/<int:number>/address")
def address(number: int) -> ResponseReturnValue:
    """It has a `url` once the application answers."""
    job = _find(number)
    is_awaited = job.state == "PENDING" and "now" in request.args
    if not (_runs_now(job) if is_awaited else job.state == "RUNNING"):
        return {}
    if found := (tunnel := tunnels.ensure(viewer(), job.number)).address(3):
        return {"url": f"{apps_origin()}/{job.number}/{found.key}/{found.page}"}
    # srun also fails when the job ends, and then the job's own output has the cause.
    return {"failure": tunnel.failure} if tunnel.failure and _runs_now(job) else {}


@pages.app_template_filter()
def app_title(job: Job) -> str:
    return next((str(app["title"]) for app in settings().apps if app["name"] == job.name), job.name)


def _runs_now(job: Job) -> bool:
    """The shared queue is some seconds old."""
    return any(each.state == "RUNNING" for each in queued(job.number))


def _find(number: int) -> Job:
    job = find_job(number)
    if job.user != viewer().name or not (job.comment == MARK or job.is_over) or not settings().apps:
        raise Missing(f"You have no application {number}.")
    return job
