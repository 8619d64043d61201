"""From plain data to a Description. A bad value is reported and set aside, so the rest is still checked."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from motley.model.description import FORMAT, PLUGIN, Description
from motley.model.document import Document
from motley.model.errors import BadValue, Errors, InvalidSite, KeyPath, nearest, quoted
from motley.model.hostlist import TooManyHosts
from motley.model.keys.section import NoValue, Section, UnknownKey

Shape = TypeVar("Shape", bound=Section)

# What stands in for a required key while the rest is checked.
REQUIRED: dict[str, Any] = {"plugin": PLUGIN, "name": "unnamed", "os": "debian13", "groups": {}}
ADD_HINTS = {"plugin": f"add `plugin: {PLUGIN}`", "os": "add it, like `os: debian13`"}


def validate(data: Any, errors: Errors) -> Description:
    if not isinstance(data, dict):
        problem = "the file is empty" if data is None else "the file is not a mapping of keys to values"
        errors.add((), problem, "`motley init` writes one to start from")
        raise InvalidSite(errors.diagnostics)
    refuse_other_format(data.get("format"), errors)
    is_first_pass = True
    while True:
        try:
            return Description.model_validate(data)
        except ValidationError as failure:
            details = failure.errors(include_url=False)
        if is_first_pass:
            report(details, errors)
        is_first_pass = False
        for error in details:
            errors.set_aside(_remove(data, _path(error)))
        data = REQUIRED | data


def refuse_other_format(stated: Any, errors: Errors) -> None:
    is_number = isinstance(stated, str) and stated.isascii() and stated.isdigit()
    if is_number and stated.lstrip("0") != str(FORMAT):
        problem = f"this Motley reads format {FORMAT}, not {quoted(stated)}"
        errors.add(("format",), problem, "use the Motley that wrote the file, or a newer one")
        raise InvalidSite(errors.diagnostics)


def validated(shape: type[Shape], data: Any, errors: Errors) -> Shape:
    """Raises InvalidSite."""
    try:
        return shape.model_validate(data)
    except ValidationError as failure:
        report(failure.errors(include_url=False), errors)
        raise InvalidSite(errors.diagnostics) from None


def validated_stored(shape: type[Shape], document: Document) -> Shape:
    """Validates a file that Motley wrote into the site. Raises InvalidSite."""
    data = document.data
    refuse_other_format(data.get("format") if isinstance(data, dict) else None, document.errors)
    return validated(shape, data, document.errors)


def _path(error: ErrorDetails) -> KeyPath:
    return tuple(part for part in error["loc"] if part != "[key]")


def report(details: list[ErrorDetails], errors: Errors) -> None:
    for error in details:
        if isinstance(unknown := error["input"], UnknownKey):
            _report_unknown(_path(error), unknown.known, errors)
    for error in details:
        is_misspelt = error["type"] == "missing" and errors.is_lost(*_path(error))
        if not is_misspelt and not isinstance(error["input"], UnknownKey):
            errors.add(_path(error), *_explain(error))
    if any(isinstance(error.get("ctx", {}).get("error"), TooManyHosts) for error in details):
        raise InvalidSite(errors.diagnostics)


def _report_unknown(path: KeyPath, known: tuple[str, ...], errors: Errors) -> None:
    key = str(path[-1])
    if meant := nearest(key, known):
        hint = f'did you mean "{meant}"?'
        errors.set_aside((*path[:-1], meant))
    else:
        hint = f"the keys here are {', '.join(known)}"
    if "\xa0" in key:
        hint = "replace the no-break spaces on this line with plain spaces"
    elif ":" in key:
        hint = "put a space after the colon"
    elif not meant and (key.isdigit() or "@" in key):
        hint = "within { }, a comma starts a new key; write a list as [a, b], and a number without commas"
    errors.add(path, f"unknown key {quoted(key)}", hint)


def _explain(error: ErrorDetails) -> tuple[str, str]:
    context, value = error.get("ctx", {}), error["input"]
    if isinstance(value, NoValue):
        return "has no value", "give one, or remove the key"
    if isinstance(bad := context.get("error"), BadValue):
        return bad.problem, bad.hint
    match error["type"]:
        case "missing":
            return "is missing", ADD_HINTS.get(str(error["loc"][-1]), "add it")
        case "bool_parsing" | "bool_type":
            return f"{quoted(value)} is neither true nor false", "write true or false"
        case "greater_than_equal":
            return f"{value} is too small", f"give {context['ge']} or more"
        case "less_than_equal":
            return f"{value} is too large", f"give {context['le']} or less"
        case "too_short":
            return "is empty", "give a value, or remove the key"
        case "too_long":
            return "is too long", f"give {context['max_length']} at most"
        case "dict_type" | "model_type":
            found = "a list" if isinstance(value, list) else quoted(value)
            return f"must be a mapping, not {found}", "write `key: value` pairs, indented or inside { }"
        case "tuple_type":
            return "must be a list", "write [one, two]"
        case _:
            return error["msg"].lower(), "correct the value"


def _remove(data: dict[str, Any], path: KeyPath) -> KeyPath:
    """Removes the value, or the nearest key that holds it: its list, or the entry that lacks it."""
    holder, depth = data, 0
    while depth + 1 < len(path):
        child = holder.get(str(path[depth]))
        if not isinstance(child, dict) or path[depth + 1] not in child:
            break
        holder, depth = child, depth + 1
    holder.pop(str(path[depth]), None)
    return path[: depth + 1]
