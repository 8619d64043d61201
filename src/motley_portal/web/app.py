"""The application, and what holds for every request."""

from __future__ import annotations

import os
import secrets
from typing import Any

from flask import Flask, Request, Response, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect, validate_csrf
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from wtforms import ValidationError  # type: ignore[import-untyped]

from motley_portal.errors import Refused, SignedOut
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.stored import state_file, write_private
from motley_portal.submit.form import LARGEST_SOURCE
from motley_portal.web import (
    accounts,
    app_door,
    apps,
    browser_key,
    cluster,
    desktops,
    editor,
    file_names,
    files,
    graphs,
    history,
    jobs,
    notices,
    plots,
    signing,
    submitting,
    wording,
)

PARTS = (
    *(signing, jobs, plots, submitting, history, files, file_names, editor),
    *(cluster, accounts, desktops, apps, app_door),
)
OPEN_TO_ALL = ("static", "entry.sign_in", "entry.to_provider", "entry.from_provider", "app_door.admit")
# A script cannot hand the browser a large file, so these take the key from a form.
DOWNLOADS = ("files.download", "history.export", "jobs.output")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    # Or a job's page could open the portal in a window, and follow it into the viewer's own application.
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class LimitedRequest(Request):
    # A text field is sent percent-encoded.
    max_form_memory_size = 4 * LARGEST_SOURCE

    @property  # type: ignore[misc]
    def max_content_length(self) -> int:  # type: ignore[override]
        return (settings().upload_mib + 1) * 2**20 if self.endpoint == "files.upload" else 5 * LARGEST_SOURCE


def create() -> Flask:
    app = Flask(__name__)
    app.request_class = LimitedRequest
    app.config.update(
        SECRET_KEY=_secret_key(),
        SESSION_COOKIE_NAME="__Host-motley",
        SESSION_COOKIE_SECURE=True,
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
        # The token is enough, and some browsers send no Referer.
        WTF_CSRF_SSL_STRICT=False,
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    # First, so that no upload of a stranger's is read.
    app.before_request(_identify)
    CSRFProtect(app).exempt(signing.entry)
    app.register_blueprint(signing.entry)
    for part in PARTS:
        app.register_blueprint(part.pages)
    app.jinja_env.filters.update(wording.FILTERS, job_usage=graphs.job_usage)
    app.context_processor(_for_every_page)
    app.after_request(_add_headers)
    app.after_request(notices.bound)
    app.register_error_handler(SignedOut, _redirect_to_sign_in)
    app.register_error_handler(Refused, _show_refusal)
    app.register_error_handler(HTTPException, _show_error)
    return app


def _secret_key() -> bytes:
    """It signs cookies and CSRF tokens, which must outlive a restart."""
    if "STATE_DIRECTORY" not in os.environ:
        return secrets.token_bytes()
    file = state_file("secret-key")
    if not file.exists() or file.stat().st_size < 32:
        write_private(file, secrets.token_bytes(32))
    return file.read_bytes()


def _identify() -> ResponseReturnValue | None:
    browser_key.require_own_origin()
    if request.endpoint in OPEN_TO_ALL:
        return None
    user = User.holding(session.get("token", ""))
    if browser_key.is_missing():
        is_file = request.endpoint in DOWNLOADS
        return render_template("download.html" if is_file else "enter.html")
    browser_key.require()
    # Flask-WTF checks no GET, but one user's page must not fill with the next user's jobs.
    if token := request.headers.get("X-CSRFToken"):
        try:
            validate_csrf(token)
        except ValidationError:
            raise CSRFError from None
    g.user = user
    return None


def _for_every_page() -> dict[str, Any]:
    return {"site": settings(), "user": g.get("user"), "level": session.get("level")}


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _redirect_to_sign_in(error: SignedOut) -> ResponseReturnValue:
    """Afterwards the user comes back to the page, or to the one that the form was on."""
    form_page = (request.referrer or "").removeprefix(f"https://{request.host}")
    wanted = request.full_path.rstrip("?") if request.method == "GET" else form_page
    return redirect(url_for("entry.sign_in", next=wanted if len(wanted) > 1 else None), 303)


def _show_refusal(refusal: Refused) -> ResponseReturnValue:
    return render_template("error.html", message=str(refusal), status=refusal.status), refusal.status


def _show_error(error: HTTPException) -> ResponseReturnValue:
    message = {
        CSRFError: "That page is out of date, or another user has signed in since. Reload it.",
        RequestEntityTooLarge: f"That is too large. An upload may be {settings().upload_mib} MiB.",
    }.get(type(error), error.description)
    return render_template("error.html", message=message, status=error.code), error.code or 500
