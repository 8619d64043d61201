"""Forms that are kept to start from: the site's, and each user's own in their home."""

import re
from contextlib import suppress
from dataclasses import replace

from motley_portal.errors import Missing, Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.submit.form import Form
from motley_portal.submit.offer import Offer
from motley_portal.submit.sending import form_in, form_text
from motley_portal.user_files import Files

FOLDER, SUFFIX = "portal-templates", ".json"
NAME = re.compile(r"\w(?:[\w .,()+-]{0,58}[\w)])?")
NAME_RULE = "Give a name of up to 60 letters, digits, spaces and . , - + ( )."
MOST = 200


def of_site(name: str, offer: Offer) -> Form:
    if name not in settings().templates:
        raise Missing(f"The site has no template {name}.")
    form = Form.of(settings().templates[name])
    versions = (each for each in offer.modules if form.module in (each, each.partition("/")[0]))
    return replace(form, module=next(versions, form.module))


def names(user: User) -> list[str]:
    try:
        entries = _files(user).listing(_folder(user), count=MOST, hidden=False)["entries"]
    except Missing:
        return []
    found = (each["name"] for each in entries if not each["is_folder"])
    return [
        each[: -len(SUFFIX)]
        for each in found
        if each.endswith(SUFFIX) and NAME.fullmatch(each[: -len(SUFFIX)])
    ]


def load(user: User, name: str) -> Form:
    try:
        return form_in(user, _path(user, name))
    except Missing:
        raise Missing(f"You have no template {name}.") from None


def save(user: User, name: str, form: Form, replaces: bool) -> None:
    path, had = _path(user, name), names(user)
    if name not in had and len(had) >= MOST:
        raise Refused(f"You have {MOST} templates. Delete one first.")
    if not had:
        with suppress(Refused):
            _files(user).make_folder(_folder(user))
    _files(user).write(path, form_text(form), replaces)


def delete(user: User, name: str) -> None:
    _files(user).delete(_path(user, name))


def _path(user: User, name: str) -> str:
    if not NAME.fullmatch(name):
        raise Refused(NAME_RULE)
    return f"{_folder(user)}/{name}{SUFFIX}"


def _folder(user: User) -> str:
    return f"{user.home}/{FOLDER}"


def _files(user: User) -> Files:
    return Files(user, [_folder(user)])
