"""Browsing, uploading and downloading."""

from __future__ import annotations

import os
from pathlib import PurePosixPath
from urllib.parse import parse_qs, quote

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Refused
from motley_portal.settings import settings
from motley_portal.user_files import Files
from motley_portal.web.common import Page, viewer

pages = Blueprint("files", __name__)


@pages.get("/files")
def listing() -> ResponseReturnValue:
    files, folder = Files(viewer()), _path()
    found = files.listing(str(folder))
    entries = sorted(found["entries"], key=lambda each: (not each["is_folder"], each["name"].lower()))
    shown = [each for each in entries if "hidden" in request.args or not each["name"].startswith(".")]
    trail = [
        each for each in [*reversed(folder.parents), folder] if any(map(each.is_relative_to, files.roots))
    ]
    return render_template(
        "files.html",
        folder=folder,
        trail=trail,
        roots=files.roots,
        page=Page.of(shown),
        is_cut=found["is_cut"],
        link=link,
        printable=printable,
    )


@pages.route("/files/download", methods=["GET", "POST"])
def download() -> ResponseReturnValue:
    return download_response(Files(viewer()), str(_path()))


@pages.post("/files/upload")
def upload() -> ResponseReturnValue:
    chosen, most = [file for file in request.files.getlist("files") if file.filename], settings().upload_mib
    if sum(file.stream.seek(0, os.SEEK_END) for file in chosen) > most * 2**20:
        raise Refused(f"That is too large. An upload may be {most} MiB.")
    for file in chosen:
        try:
            # The gate is given the descriptor, which only then exists for a small file.
            file.stream.fileno()
            file.stream.seek(0)
            Files(viewer()).store(_inside(file.filename or ""), file.stream, "replace" in request.form)
            flash(f"{file.filename} is uploaded.", "done")
        except Refused as refusal:
            flash(printable(str(refusal)), "problem")
    return redirect(link("listing", _path()), 303)


@pages.post("/files/folder")
def make_folder() -> ResponseReturnValue:
    Files(viewer()).make_folder(_inside(request.form.get("name", "").strip()))
    return redirect(link("listing", _path()), 303)


def download_response(files: Files, path: str) -> Response:
    """Never shown as a page, where its scripts would act for the viewer."""
    size, blocks = files.download(path)
    name = quote(printable(PurePosixPath(path).name))
    headers = {"Content-Length": str(size), "Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(blocks, mimetype="application/octet-stream", headers=headers)


def link(endpoint: str, path: PurePosixPath | str) -> str:
    """A file's name is bytes, and need not be UTF-8."""
    return f"{url_for(f'files.{endpoint}')}?path={quote(os.fsencode(path))}"


def printable(name: PurePosixPath | str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _path() -> PurePosixPath:
    path = parse_qs(os.fsdecode(request.query_string), errors="surrogateescape").get("path", [""])[0]
    return PurePosixPath(viewer().home, path)


def _inside(name: str) -> str:
    if name in ("", ".", "..") or "/" in name:
        raise Refused("Give a name without a slash.")
    return str(_path() / name)
