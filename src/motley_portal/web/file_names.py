"""Renaming and deleting. Each has a page that asks first."""

from __future__ import annotations

from flask import Blueprint, flash, request
from flask.typing import ResponseReturnValue

from motley_portal.errors import Exists, Refused
from motley_portal.user_files import Files
from motley_portal.web.common import viewer
from motley_portal.web.files import asked_path, back_to, printable, reason, show

pages = Blueprint("file_names", __name__)


@pages.route("/files/rename", methods=["GET", "POST"])
def rename() -> ResponseReturnValue:
    files, path = Files(viewer()), asked_path()
    if request.method != "POST":
        files.describe(str(path))
        return show("file_rename.html", path.parent, path=path, name=printable(path.name))
    if path.name in (typed := request.form.get("name", ""), name := typed.strip()):
        return back_to(path.parent)
    try:
        files.rename(str(path), name, "replace" in request.form)
    except Refused as refusal:
        facts = {"name": name, "error": reason(refusal, path), "is_taken": isinstance(refusal, Exists)}
        return show("file_rename.html", path.parent, path=path, **facts), refusal.status
    flash(f"{printable(path.name)} is renamed to {printable(name)}.", "done")
    return back_to(path.parent)


@pages.route("/files/delete", methods=["GET", "POST"])
def delete() -> ResponseReturnValue:
    files, path = Files(viewer()), asked_path()
    if request.method != "POST":
        return show("file_delete.html", path.parent, path=path, entry=files.describe(str(path), counts=True))
    try:
        files.delete(str(path), request.form.get("kind") or "file")
        flash(f"{printable(path.name)} is deleted.", "done")
    except Refused as refusal:
        flash(printable(str(refusal)), "problem")
    return back_to(path.parent)
