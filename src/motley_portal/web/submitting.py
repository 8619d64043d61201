"""The form for a new job."""

from __future__ import annotations

import hmac
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Refused
from motley_portal.slurm.jobs import queue
from motley_portal.submit import templates, workdir
from motley_portal.submit.again import form_again
from motley_portal.submit.form import LARGEST_SOURCE, Form, errors, source_text
from motley_portal.submit.offer import Offer, offer_for
from motley_portal.submit.script import SCRIPT, job_files
from motley_portal.web.common import find_job, viewer
from motley_portal.web.once import form_id, submit_once

pages = Blueprint("submitting", __name__)
pages.add_app_template_global(form_id)
LANGUAGES = {".c": "c", ".cpp": "c++", ".cc": "c++", ".cxx": "c++", ".f90": "fortran", ".f95": "fortran"}
NOTHING = Offer({}, {}, [], [], {})
# What a link may lay over the form of a job that is run again.
SUGGESTED = ("cores", "tasks", "memory", "time", "gpus")


@pages.get("/submit")
def blank() -> ResponseReturnValue:
    offer, notes, asked = offer_for(viewer()), list[str](), request.args
    if number := asked.get("again"):
        # The job may have been submitted, or have ended, since the shared queue was read.
        queue.invalidate()
        if (job := find_job(number)).user != viewer().name:
            raise Forbidden("Only its owner runs a job again.")
        # The form is about the first component of a heterogeneous job.
        job = find_job(job.family) if "+" in job.label else job
        task = job.task if job.array != number and job.task.isdigit() else ""
        form, notes = form_again(viewer(), job, offer, "in_place" in asked, task)
        form = Form.of(vars(form) | {key: asked[key] for key in SUGGESTED if asked.get(key)})
        return _page(form, offer, errors(form, offer), notes)
    if "template" in asked:
        form = templates.load(viewer(), asked["template"])
    elif "site_template" in asked:
        form = templates.of_site(asked["site_template"], offer)
    else:
        form = Form()
    form = _with_full_paths(form)
    return _page(form, offer, _errors_so_far(form, offer))


@pages.get("/submit/session")
def session_is_open() -> ResponseReturnValue:
    """The page asks before it sends the form, which a redirect to the sign-in page would drop."""
    return _draft_keys()


@pages.post("/submit")
def send() -> ResponseReturnValue:
    form, offer, wrong, act = _typed(), NOTHING, dict[str, str](), request.form.get("act")
    try:
        offer = offer_for(viewer())
        form, wrong = _with_upload(form)
        if act in ("save", "replace"):
            return _save(form, offer, wrong or _errors_so_far(form, offer), act == "replace")
        if (wrong := wrong or errors(form, offer)) or act != "submit":
            return _page(form, offer, wrong), 400 if wrong else 200
        job = workdir.moved(viewer(), workdir.settled(viewer(), form))
        number = submit_once(job_files(job, offer), job)
    except Refused as refusal:
        flash(str(refusal), "problem")
        return _page(form, offer, wrong), refusal.status
    flash(f"Job {number} is submitted.", "done")
    return redirect(url_for("jobs.one", number=number), 303)


@pages.post("/submit/delete-template")
def delete_template() -> ResponseReturnValue:
    templates.delete(viewer(), name := request.args.get("name", ""))
    flash(f"The template {name} is deleted.", "done")
    return redirect(url_for(".blank"), 303)


def _save(form: Form, offer: Offer, wrong: dict[str, str], replaces: bool) -> ResponseReturnValue:
    name = request.form.get("template", "").strip()
    if not templates.NAME.fullmatch(name):
        wrong["template"] = templates.NAME_RULE
    elif not replaces and name in templates.names(viewer()):
        wrong["template"] = f"You have a template {name}. Give another name, or replace it."
    if wrong:
        return _page(form, offer, wrong), 400
    templates.save(viewer(), name, form, replaces)
    flash(f"The template {name} is saved.", "done")
    return redirect(url_for(".blank", template=name), 303)


def _errors_so_far(form: Form, offer: Offer) -> dict[str, str]:
    """A template need not have a script."""
    return errors(form if form.source.strip() else replace(form, source="true"), offer)


def _typed() -> Form:
    counts = {key[8:]: value.strip() for key, value in request.form.items() if key.startswith("licence:")}
    licences = ",".join(f"{name}:{count}" for name, count in counts.items() if count)
    return _with_full_paths(Form.of(request.form.to_dict() | {"licences": licences}))


def _with_full_paths(form: Form) -> Form:
    def full(path: str) -> str:
        return path and str(PurePosixPath(viewer().home, "." if path == "~" else path.removeprefix("~/")))

    return replace(form, folder=full(form.folder), inputs=full(form.inputs))


def _with_upload(form: Form) -> tuple[Form, dict[str, str]]:
    """Puts an uploaded file's text into the form, so that it is still there if Slurm refuses."""
    if not (file := request.files.get("file")):
        return form, {}
    language = LANGUAGES.get(PurePosixPath(file.filename or "").suffix.lower(), form.language)
    try:
        source = source_text(file.read(LARGEST_SOURCE + 1))
    except Refused as refusal:
        return form, {"file": str(refusal)}
    return Form.of(vars(form) | {"source": source, "language": language}), {}


def _draft_keys() -> dict[str, str]:
    """For draft.js. The browser is given a user's secret only while that user is signed in."""
    about = {"owner": viewer().name, "secret": viewer().name, "session": viewer().token}
    key = current_app.config["SECRET_KEY"]
    return {
        name: hmac.new(key, f"draft {name} {text}".encode(), "sha256").hexdigest()
        for name, text in about.items()
    }


def _page(form: Form, offer: Offer, wrong: dict[str, str], notes: Sequence[str] = ()) -> str:
    try:
        script = (
            "" if wrong or errors(form, offer) else job_files(workdir.moved(viewer(), form), offer)[SCRIPT]
        )
    except Refused as refusal:
        field = "flags" if form.flags and str(refusal).endswith(f": {form.flags}") else "arguments"
        script, wrong = "", {field: str(refusal)}
    own = []
    # The preview, which follows each keystroke, has no use for them.
    if request.method == "GET" or "act" in request.form:
        with suppress(Refused):
            own = templates.names(viewer())
    return render_template(
        "submit.html",
        form=form,
        offer=offer,
        errors=wrong,
        script=script,
        languages=LANGUAGES,
        notes=notes,
        own_templates=own,
        draft_keys=_draft_keys(),
    )
