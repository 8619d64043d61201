"""Signing in and out."""

import re

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from motley_portal import gate_client
from motley_portal.errors import Refused
from motley_portal.slurm.rights import rights_of
from motley_portal.web import browser_key
from motley_portal.web.common import viewer

pages = Blueprint("signing", __name__)


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html")
    name, password = request.form.get("name", "").strip()[:256], request.form.get("password", "")
    try:
        browser_key.offered()
        # nginx sets the header, and nothing else can reach this process.
        address = request.headers.get("X-Real-IP", "")
        token = gate_client.call("sign in", name=name, password=password, address=address)
    except Refused as refusal:
        return render_template("sign_in.html", name=name, message=str(refusal)), refusal.status
    session.clear()
    browser_key.remember()
    # The level is only for the menu. Each page checks the rights again.
    session.update(token=token, level=rights_of(gate_client.User.holding(token).name).level)
    wanted = request.args.get("next", "")
    return redirect(wanted if re.fullmatch(r"/[a-z][!-~]*", wanted) else url_for("jobs.listing"), 303)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    gate_client.call("sign out", token=viewer().token)
    session.clear()
    return redirect(url_for("signing.sign_in"), 303)
