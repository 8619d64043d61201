"""Browsing, searching, uploading and downloading."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf

from motley_portal.errors import Refused
from motley_portal.file_acts import browsing
from motley_portal.settings import settings
from motley_portal.user_files import Files
from motley_portal.web.common import PAGE_ROWS, viewer, whole_number
from motley_portal.web.wording import counted

pages = Blueprint("files", __name__)

LARGEST_TEXT = 2**20
# Unicode's pictures of the control characters, such as ␊.
PICTURES = {code: 0x2400 + code for code in range(32)} | {0x7F: 0x2421}


@pages.route("/files", methods=["GET", "POST"])
def listing() -> ResponseReturnValue:
    folder = asked_path()
    if request.method == "POST":
        return _as_link("files.listing", "page")
    first = (max(1, whole_number("page", 1)) - 1) * PAGE_ROWS
    found = Files(viewer()).listing(str(folder), first, PAGE_ROWS, "hidden" in request.args)
    number, last = found["first"] // PAGE_ROWS + 1, -(-found["total"] // PAGE_ROWS)
    return show("files.html", folder, found=found, number=number, last=last, most=browsing.MOST_ENTRIES)


@pages.route("/files/search", methods=["GET", "POST"])
def search() -> ResponseReturnValue:
    folder, text = asked_path(), request.args.get("q", "").strip()
    if request.method == "POST":
        return _as_link("files.search", "q")
    if not text:
        return back_to(folder)
    found = Files(viewer()).search(str(folder), text, "hidden" in request.args)
    return show("files_found.html", folder, found=found, text=text, seconds=int(browsing.SEARCH_SECONDS))


@pages.route("/files/download", methods=["GET", "POST"])
def download() -> ResponseReturnValue:
    return download_response(Files(viewer()), str(asked_path()))


@pages.get("/files/token")
def token() -> ResponseReturnValue:
    """A page that outlives its session needs the next one's CSRF token."""
    return {"token": generate_csrf()}


@pages.route("/files/upload", methods=["PUT", "POST"])
def upload() -> ResponseReturnValue:
    """The page's script puts each file by itself. The bare form posts them all."""
    return _upload_body() if request.method == "PUT" else _upload_form()


@pages.post("/files/folder")
def make_folder() -> ResponseReturnValue:
    name = request.form.get("name", "").strip()
    Files(viewer()).make_folder(inside(asked_path(), name))
    flash(f"{printable(name)} is made.", "done")
    return back_to(asked_path())


def download_response(files: Files, path: str) -> Response:
    """Never shown as a page, where its scripts would act for the viewer."""
    size, blocks = files.download(path)
    name = quote(printable(PurePosixPath(path).name))
    headers = {"Content-Length": str(size), "Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(blocks, mimetype="application/octet-stream", headers=headers)


def show(template: str, folder: PurePosixPath, **values: Any) -> str:
    """A page about a folder, or about an entry of it."""
    roots = Files(viewer()).roots
    trail = [each for each in [*reversed(folder.parents), folder] if any(map(each.is_relative_to, roots))]
    tools = {"link": link, "printable": printable, "largest_text": LARGEST_TEXT}
    return render_template(template, folder=folder, trail=trail, roots=roots, **tools, **values)


def link(endpoint: str, path: PurePosixPath | str, **query: object) -> str:
    """A file's name is bytes, and need not be UTF-8. Hidden files stay shown, unless `hidden` is None."""
    query = {"path": os.fsencode(path), "hidden": request.args.get("hidden")} | query
    given = {key: value for key, value in query.items() if value is not None}
    return f"{url_for(endpoint)}?{urlencode(given, safe='/')}"


def back_to(folder: PurePosixPath) -> ResponseReturnValue:
    return redirect(link("files.listing", folder, page=whole_number("page", 0) or None), 303)


def printable(name: PurePosixPath | str) -> str:
    return os.fsencode(name).decode(errors="replace").translate(PICTURES)


def asked_path() -> PurePosixPath:
    path = parse_qs(os.fsdecode(request.query_string), errors="surrogateescape").get("path", [""])[0]
    return PurePosixPath(viewer().home, path)


def inside(folder: PurePosixPath, name: str) -> str:
    if name in ("", ".", "..") or "/" in name:
        raise Refused("Give a name without a slash.")
    return str(folder / name)


def reason(refusal: Refused, path: PurePosixPath | str) -> str:
    """For a page that names the file already."""
    return printable(str(refusal).removeprefix(f"{path}: "))


def _as_link(endpoint: str, field: str) -> ResponseReturnValue:
    """A form that is sent by GET would have to hold the folder's name, which may not be text."""
    return redirect(link(endpoint, asked_path(), **{field: request.form.get(field, "")[:255]}), 303)


def _upload_body() -> ResponseReturnValue:
    path, length = inside(asked_path(), request.args.get("name", "")), request.content_length
    if length is None:
        raise Refused("An upload must state its length.")
    _require_within_limit(length)
    try:
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(request.stream, file)
            # gunicorn ends the stream quietly when the sender goes away.
            if file.tell() != length:
                raise Refused("Only a part of it arrived.")
            Files(viewer()).store(path, file, "replace" in request.args)
    except OSError as error:
        raise Refused(f"The portal's host could not take it: {error.strerror}.") from None
    except Refused as refusal:
        raise type(refusal)(reason(refusal, path)) from None
    return {}


def _upload_form() -> ResponseReturnValue:
    chosen, stored = [file for file in request.files.getlist("files") if file.filename], 0
    _require_within_limit(sum(file.stream.seek(0, os.SEEK_END) for file in chosen))
    for file in chosen:
        try:
            path = inside(asked_path(), file.filename or "")
            Files(viewer()).store(path, file.stream, "replace" in request.form)
            stored += 1
        except Refused as refusal:
            flash(printable(str(refusal)), "problem")
    flash(f"Uploaded {stored} of {counted(len(chosen), 'file')}.", "problem" if chosen[stored:] else "done")
    return back_to(asked_path())


def _require_within_limit(length: int) -> None:
    if length > (most := settings().upload_mib) * 2**20:
        raise Refused(f"That is too large. An upload may be {most} MiB.")
