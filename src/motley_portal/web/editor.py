"""The text editor. Its script saves without leaving the page, so a refusal costs nothing that was typed."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import PurePosixPath

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from motley_portal import text_file
from motley_portal.errors import Refused
from motley_portal.user_files import Files
from motley_portal.web.common import viewer
from motley_portal.web.files import LARGEST_TEXT, asked_path, inside, link, printable, reason, show
from motley_portal.web.wording import size

pages = Blueprint("editor", __name__)

TOO_LARGE = f"The editor takes files of up to {size(LARGEST_TEXT)}."


@pages.route("/files/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    if request.method == "POST":
        return _save(inside(asked_path(), request.form.get("name", "").strip()), b"")
    return show("file_editor.html", asked_path(), name="", text="", digest="", read_only="")


@pages.route("/files/edit", methods=["GET", "POST"])
def edit() -> ResponseReturnValue:
    path = asked_path()
    if request.method != "POST":
        content = _content(path)
        facts = {"name": printable(path.name), "text": text_file.shown(content), "digest": _digest(content)}
        read_only = Files(viewer()).describe(str(path))["read_only"]
        return show("file_editor.html", path.parent, read_only=read_only, **facts)
    original, typed = b"", request.form.get("name", "")
    # If it is gone or has grown, the text can still be saved under another name.
    with suppress(Refused):
        original = _content(path)
    if printable(path.name) not in (typed, typed.strip()):
        return _save(inside(path.parent, typed.strip()), original)
    # Saving without the original would lose its line endings.
    if _digest(original) != (digest := request.form.get("digest", "")):
        raise Refused("It has changed since you opened it, or can no longer be read.")
    return _save(str(path), original, digest)


def _content(path: PurePosixPath) -> bytes:
    start, content = Files(viewer()).tail(str(path), 0, LARGEST_TEXT)
    if start:
        raise Refused(TOO_LARGE)
    return content


def _save(path: str, original: bytes, digest: str = "") -> ResponseReturnValue:
    """Without a digest, the name must be free."""
    text = text_file.stored(request.form["text"], original)
    if len(content := text.encode()) > LARGEST_TEXT:
        raise Refused(TOO_LARGE)
    try:
        Files(viewer()).write(path, text, digest=digest)
    except Refused as refusal:
        raise type(refusal)(reason(refusal, path)) from None
    name = printable(PurePosixPath(path).name)
    return {"name": name, "digest": _digest(content), "link": link("editor.edit", path)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
