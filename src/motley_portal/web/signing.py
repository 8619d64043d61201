"""Signing in and out."""

from __future__ import annotations

import hmac
import re
from typing import Any

from flask import Blueprint, current_app, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from motley_portal import gate_client
from motley_portal.errors import Refused, SignedOut
from motley_portal.slurm.rights import rights_of
from motley_portal.web import browser_key

# These forms have no CSRF check, as a sign-in in another tab changes the token. They have the check of their
# Origin, and a session that another site starts lacks its key in the browser.
entry = Blueprint("entry", __name__)
pages = Blueprint("signing", __name__)


@entry.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html")
    browser_key.offered()
    if "attempt" in request.form:
        step = _ask_gate("answer", **_fields("attempt", "answer"))
    else:
        step = _ask_gate("sign in", name=_name(), **_fields("password"))
    return _enter(step) if "token" in step else render_template("sign_in_prompt.html", name=_name(), **step)


@entry.post("/sign-in/provider")
def to_provider() -> ResponseReturnValue:
    """A page and not a redirect, which the CSP's form-action would stop."""
    flow = gate_client.call("begin oidc", redirect_uri=_redirect_uri())
    return render_template("sign_in_provider.html", flow=flow, back=url_for(".from_provider", next=_next()))


@entry.route("/sign-in/oidc", methods=["GET", "POST"])
def from_provider() -> ResponseReturnValue:
    if request.method == "POST":
        browser_key.offered()
        fields = _fields("ticket", "state", "code")
        return _enter(_ask_gate("finish oidc", redirect_uri=_redirect_uri(), **fields))
    if "code" not in request.args:
        # Anyone can make such a link, so no free text of it is shown.
        error = re.fullmatch(r"[a-z_]{1,40}", request.args.get("error", ""))
        raise SignedOut(f"The provider did not sign you in{f' ({error[0]})' if error else ''}.")
    return render_template("sign_in_provider.html")


@entry.errorhandler(Refused)
def _try_again(refusal: Refused) -> ResponseReturnValue:
    return render_template("sign_in.html", name=_name(), message=str(refusal)), refusal.status


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _end("token", "earlier_token")
    session.clear()
    return redirect(url_for("entry.sign_in"), 303)


def _enter(step: dict[str, Any]) -> ResponseReturnValue:
    # The level is only for the menu. Each page checks the rights again.
    level = rights_of(step["name"]).level
    # One for each user: a page from before works if the same user has signed in again, and only then.
    csrf_token = hmac.new(current_app.config["SECRET_KEY"], f"csrf {step['name']}".encode(), "sha256")
    if session.get("csrf_token") == csrf_token.hexdigest():
        # The last token stays good until sign-out: another tab may be in the middle of an upload with it.
        _end("earlier_token")
        session["earlier_token"] = session.get("token")
    else:
        # Else the last user's open terminals would go on, and nobody could sign them out.
        _end("token", "earlier_token")
        session.clear()
    browser_key.remember()
    session.update(token=step["token"], level=level, csrf_token=csrf_token.hexdigest())
    if step["messages"]:
        flash(" ".join(step["messages"]), "note")
    return redirect(_next() or url_for("jobs.listing"), 303)


def _end(*keys: str) -> None:
    for token in filter(None, map(session.get, keys)):
        gate_client.call("sign out", token=token)


def _ask_gate(do: str, **fields: str) -> dict[str, Any]:
    # nginx sets the header, and nothing else can reach this process.
    return dict(gate_client.call(do, address=request.headers.get("X-Real-IP", ""), **fields))


def _fields(*names: str) -> dict[str, str]:
    return {name: request.form.get(name, "") for name in names}


def _name() -> str:
    return request.form.get("name", "").strip()[:256]


def _next() -> str | None:
    wanted = request.args.get("next", "")
    return wanted if re.fullmatch(r"/[a-z][!-~]*", wanted) else None


def _redirect_uri() -> str:
    """The provider takes only one that the site has registered."""
    return f"https://{request.host}{url_for('.from_provider')}"
