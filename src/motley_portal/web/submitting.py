"""The form for a new job."""

from dataclasses import replace
from pathlib import PurePosixPath

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Refused, Unavailable
from motley_portal.submit.form import LARGEST_SOURCE, Form, errors, source_text
from motley_portal.submit.offer import Offer, offer_for
from motley_portal.submit.script import SCRIPT, job_files
from motley_portal.submit.sending import form_of
from motley_portal.web.common import find_job, viewer, whole_number
from motley_portal.web.once import form_id, submit_once

pages = Blueprint("submitting", __name__)
pages.add_app_template_global(form_id)
LANGUAGES = {".c": "c", ".cpp": "c++", ".cc": "c++", ".cxx": "c++", ".f90": "fortran", ".f95": "fortran"}
NOTHING = Offer({}, {}, [], [], {})


@pages.get("/submit")
def blank() -> ResponseReturnValue:
    offer, form = offer_for(viewer()), Form()
    if number := whole_number("again", 0):
        if (job := find_job(number)).user != viewer().name:
            raise Forbidden("Only its owner runs a job again.")
        form = form_of(viewer(), job)
        return _page(form, offer, errors(form, offer))
    return render_template("submit.html", form=form, offer=offer, errors={}, languages=LANGUAGES)


@pages.post("/submit")
def send() -> ResponseReturnValue:
    form, offer, wrong = _typed(), NOTHING, dict[str, str]()
    try:
        offer = offer_for(viewer())
        form, wrong = _with_upload(form)
        if (wrong := wrong or errors(form, offer)) or request.form.get("act") != "submit":
            return _page(form, offer, wrong), 400 if wrong else 200
        number = submit_once(job_files(form, offer), form)
    except Refused as refusal:
        is_slurms = "sbatch" in str(refusal) and not isinstance(refusal, Unavailable)
        flash("Slurm refused the job: " * is_slurms + str(refusal).replace("sbatch: error: ", ""), "problem")
        return _page(form, offer, wrong), refusal.status
    flash(f"Job {number} is submitted.", "done")
    return redirect(url_for("jobs.one", number=number), 303)


def _typed() -> Form:
    counts = {key[8:]: value.strip() for key, value in request.form.items() if key.startswith("licence:")}
    licences = ",".join(f"{name}:{count}" for name, count in counts.items() if count.strip("0"))
    form = Form.of(request.form.to_dict() | {"licences": licences})
    folder = form.folder.removeprefix("~/") if form.folder != "~" else "."
    return replace(form, folder=folder and str(PurePosixPath(viewer().home, folder)))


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


def _page(form: Form, offer: Offer, wrong: dict[str, str]) -> str:
    try:
        script = "" if wrong or errors(form, offer) else job_files(form, offer)[SCRIPT]
    except Refused as refusal:
        field = "flags" if form.flags and str(refusal).endswith(f": {form.flags}") else "arguments"
        script, wrong = "", {field: str(refusal)}
    return render_template(
        "submit.html", form=form, offer=offer, errors=wrong, script=script, languages=LANGUAGES
    )
