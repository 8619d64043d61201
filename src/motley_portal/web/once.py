"""One job for one form, however often the browser sends it. The form holds the macro `parts.once()`."""

from __future__ import annotations

import hashlib
import re
import secrets
import threading
from collections.abc import Mapping
from concurrent.futures import Future

from flask import request

from motley_portal.errors import Refused
from motley_portal.submit.form import Form
from motley_portal.submit.script import SCRIPT
from motley_portal.submit.sending import submit
from motley_portal.web import browser_key
from motley_portal.web.common import viewer
from motley_portal.web.refusals import in_words

FIELD = "form_id"
MOST_REMEMBERED = 10_000
_lock = threading.Lock()
_jobs: dict[str, Future[str]] = {}


def form_id() -> str:
    """A form that is shown again keeps its id, as Slurm may have taken the job without saying so."""
    return request.form.get(FIELD, "")[:64] or secrets.token_hex(16)


def submit_once(contents: Mapping[str, str], form: Form | None = None) -> str:
    """Submits as the viewer, and returns the job's number. A repeat of the request gets the same number."""
    digest, mine = _digest(), Future[str]()
    with _lock:
        first = _jobs.setdefault(digest, mine)
        if len(_jobs) > MOST_REMEMBERED:
            del _jobs[next(iter(_jobs))]
    if first is mine:
        try:
            mine.set_result(_submit(contents, form, digest[:8]))
        except Exception as error:
            with _lock:
                _jobs.pop(digest, None)
            mine.set_exception(error)
    return first.result()


def _submit(contents: Mapping[str, str], form: Form | None, tag: str) -> str:
    try:
        return submit(viewer(), contents, form, tag)
    except Refused as refusal:
        if type(refusal) is Refused and re.match(r"\S*sbatch: ", str(refusal)):
            raise Refused(in_words(str(refusal), contents[SCRIPT])) from None
        raise


def _digest() -> str:
    """Covers what was typed, so that a form that is changed and sent again is another job."""
    typed = [each for each in request.form.lists() if each[0] not in ("csrf_token", browser_key.FIELD)]
    digest = hashlib.sha256(ascii([viewer().name, request.path, form_id(), typed]).encode())
    for file in request.files.values():
        file.seek(0)
        digest.update(file.read())
    return digest.hexdigest()
