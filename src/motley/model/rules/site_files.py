"""Files that the description names."""

import os
import re
from collections import Counter
from pathlib import Path

from motley.files import digest_of
from motley.model.description import Additions
from motley.model.errors import Errors, KeyPath, quoted
from motley.model.permissions import is_private, no_wider_than
from motley.model.site import Site

PRIVATE_KEY = re.compile(r"(?m)^[ \t]*-----BEGIN [A-Z ]*PRIVATE KEY")
KEY_IS_OPEN = "holds a private key, which every user could read"
LONGEST_KEY_FILE = 2**20


def check(site: Site, errors: Errors) -> None:
    description = site.description
    scheduler = description.scheduler
    for key, scripts in (("prologs", scheduler.prologs), ("epilogs", scheduler.epilogs)):
        for index, script in enumerate(scripts):
            text = text_in_site(site, script, ("scheduler", key, index), errors)
            if text is not None and not text.startswith("#!"):
                errors.add(("scheduler", key, index), f"{script} cannot be run", "start it with #!/bin/sh")
    if scheduler.submit_filter:
        text_in_site(site, scheduler.submit_filter, ("scheduler", "submit_filter"), errors)
    if description.users.ldap and description.users.ldap.ca_file:
        at = ("users", "ldap", "ca_file")
        check_is_public(text_in_site(site, description.users.ldap.ca_file, at, errors) or "", at, errors)
    password_file = description.secrets.password_file
    if password_file and site.path(password_file).resolve().is_relative_to(site.folder):
        errors.add(("secrets", "password_file"), "lies in the site folder", "keep it outside, away from git")
    for key, is_wrong, problem in (
        ("folder", os.path.isfile, "is a file"),
        ("password_file", os.path.isdir, "is a folder"),
    ):
        if (written := getattr(description.secrets, key)) and is_wrong(site.path(written)):
            errors.add(("secrets", key), f"{written} {problem}", "correct the path")
    for profile in site.profiles:
        targets = {file.path for file in profile.settings.files}
        for folder in targets & {str(parent) for target in targets for parent in Path(target).parents}:
            errors.add(profile.origins["files"], f"{folder} is both a file and a folder", "keep one")
    for path, additions in (((), description), *description.layers):
        _check_additions(site, additions, path, errors)


def _check_additions(site: Site, additions: Additions, path: KeyPath, errors: Errors) -> None:
    targets = Counter(file.path for file in additions.files)
    for index, file in enumerate(additions.files):
        at = (*path, "files", index)
        if (file.source is None) == (file.content is None):
            errors.add(at, "needs either `source` or `content`", "give exactly one of them")
        elif file.source is not None:
            source = existing(site, file.source, (*at, "source"), errors)
            if source and not file.mode:
                _check_unstated_mode(source, file.source, at, errors)
        elif not file.mode and PRIVATE_KEY.search(file.content or ""):
            errors.add(at, KEY_IS_OPEN, 'add `mode: "0600"`')
        if targets[file.path] > 1:
            errors.add(at, f"{file.path} is listed twice", "keep one")
    for role in additions.ansible_roles:
        if not (site.folder / "roles" / role).is_dir():
            errors.add((*path, "ansible_roles"), f'no role "{role}"', f"put it in the site's roles/{role}/")


def _check_unstated_mode(source: Path, written: str, at: KeyPath, errors: Errors) -> None:
    if not os.access(source, os.R_OK):
        errors.add((*at, "source"), f"you may not read {written}", "correct its owner or mode")
    elif is_private(source):
        problem = f"{written} is private, and git does not keep that for other copies of the site"
        errors.warn(at, problem, f'add `mode: "{no_wider_than(source, "0644")}"`')
    else:
        with source.open(encoding="utf-8-sig", errors="replace") as stream:
            if PRIVATE_KEY.search(stream.read(LONGEST_KEY_FILE)):
                errors.add(at, KEY_IS_OPEN, 'add `mode: "0600"`')


def existing(site: Site, written: str, path: KeyPath, errors: Errors) -> Path | None:
    if Path(written).is_absolute() or written.startswith("~") or ".." in Path(written).parts:
        errors.add(path, f"{quoted(written)} is outside the site folder", "copy it in; give a relative path")
    elif len(written) > 255 or not site.path(written).is_file():
        errors.add(path, f"no file {quoted(written)} in the site folder", "add it, or correct the path")
    else:
        return site.path(written)
    return None


def check_is_public(text: str, path: KeyPath, errors: Errors) -> None:
    """For a certificate or a signing key, which is readable by everyone on the host."""
    if PRIVATE_KEY.search(text):
        errors.add(path, KEY_IS_OPEN, "keep only the public part")


def check_archive(site: Site, source: str, sha256: str | None, path: KeyPath, errors: Errors) -> None:
    """Checks a source archive that hosts are to compile."""
    if not sha256:
        errors.add(path, "has no checksum", "add `sha256`, as sha256sum prints it")
    elif source.startswith(("http://", "https://")):
        return
    elif len(source) > 255 or not site.path(source).is_file():
        errors.warn(path, f"no file {quoted(source)}", "`apply` needs it, unless it has the packages")
    elif (found := digest_of(site.path(source))) != sha256:
        errors.add(path, f"its SHA-256 is {found}", "fetch the archive again, or correct `sha256`")


def text_in_site(site: Site, written: str, path: KeyPath, errors: Errors) -> str | None:
    file = existing(site, written, path, errors)
    try:
        return file.read_text(encoding="utf-8-sig") if file else None
    except UnicodeDecodeError:
        errors.add(path, f"{written} is not UTF-8 text", "save it as UTF-8")
        return None
