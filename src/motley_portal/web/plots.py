"""The plot on a job's page."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Refused, SignedOut, Unavailable
from motley_portal.plot.charts import charts, x_title
from motley_portal.plot.scanning import scan
from motley_portal.submit.sending import saved_form
from motley_portal.web.common import find_job, viewer

pages = Blueprint("plots", __name__)


@pages.get("/jobs/<number>/plot")
def plot(number: str) -> ResponseReturnValue:
    """A part of the job's page. Unless a pattern is given, it is that of the job's form."""
    if (job := find_job(number)).user != viewer().name:
        raise Forbidden("Only its owner reads a job's output.")
    if (pattern := request.args.get("pattern")) is None:
        pattern = form.plot if (form := saved_form(viewer(), job)) else ""
    try:
        found = scan(viewer(), job, pattern) if pattern else {}
    except (SignedOut, Unavailable):
        raise
    except Refused as refusal:
        return render_template("plot.html", pattern=pattern, problem=str(refusal)), 400
    drawn = charts(found.get("series", {}), pattern, request.args.get("scale", ""))
    return render_template("plot.html", pattern=pattern, found=found, charts=drawn, x_title=x_title(pattern))
