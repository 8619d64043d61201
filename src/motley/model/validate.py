"""From plain data to a Description. A bad value is reported and set aside, so the rest is still checked."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from motley.model.description import FORMAT, PLUGIN, Description
from motley.model.document import Document
from motley.model.hostlist import TooManyHosts
from motley.model.keys.section import NoValue, Section, UnknownKey
from motley.model.mistakes import BadValue, Findings, InvalidSite, KeyPath, nearest, quoted

Shape = TypeVar("Shape", bound=Section)

# What stands in for a required key while the rest is checked.
REQUIRED: dict[str, Any] = {"plugin": PLUGIN, "name": "unnamed", "os": "debian13", "groups": {}}
ADD_HINTS = {"plugin": f"add `plugin: {PLUGIN}`", "os": "add it, like `os: debian13`"}


def validate(data: Any, findings: Findings) -> Description:
    if not isinstance(data, dict):
        problem = "the file is empty" if data is None else "the file is not a mapping of keys to values"
        findings.add((), problem, "`motley init` writes one to start from")
        raise InvalidSite(findings.mistakes)
    refuse_other_format(data.get("format"), findings)
    is_first_pass = True
    while True:
        try:
            return Description.model_validate(data)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        if is_first_pass:
            report(errors, findings)
        is_first_pass = False
        for error in errors:
            findings.set_aside(_remove(data, _path(error)))
        data = REQUIRED | data


def refuse_other_format(stated: Any, findings: Findings) -> None:
    if (
        isinstance(stated, str)
        and stated.isascii()
        and stated.isdigit()
        and stated.lstrip("0") != str(FORMAT)
    ):
        problem = f"this Motley reads format {FORMAT}, not {quoted(stated)}"
        findings.add(("format",), problem, "use the Motley that wrote the file, or a newer one")
        raise InvalidSite(findings.mistakes)


def validated(shape: type[Shape], data: Any, findings: Findings) -> Shape:
    """Raises InvalidSite."""
    try:
        return shape.model_validate(data)
    except ValidationError as failure:
        report(failure.errors(include_url=False), findings)
        raise InvalidSite(findings.mistakes) from None


def validated_stored(shape: type[Shape], document: Document) -> Shape:
    """A file that Motley wrote into the site. Raises InvalidSite."""
    data = document.data
    refuse_other_format(data.get("format") if isinstance(data, dict) else None, document.findings)
    return validated(shape, data, document.findings)


def _path(error: ErrorDetails) -> KeyPath:
    return tuple(part for part in error["loc"] if part != "[key]")


def report(errors: list[ErrorDetails], findings: Findings) -> None:
    for error in errors:
        if isinstance(unknown := error["input"], UnknownKey):
            _report_unknown(_path(error), unknown.known, findings)
    for error in errors:
        is_misspelt = error["type"] == "missing" and findings.is_lost(*_path(error))
        if not is_misspelt and not isinstance(error["input"], UnknownKey):
            findings.add(_path(error), *_explain(error))
    if any(isinstance(error.get("ctx", {}).get("error"), TooManyHosts) for error in errors):
        raise InvalidSite(findings.mistakes)


def _report_unknown(path: KeyPath, known: tuple[str, ...], findings: Findings) -> None:
    key = str(path[-1])
    if meant := nearest(key, known):
        cure = f'did you mean "{meant}"?'
        findings.set_aside((*path[:-1], meant))
    else:
        cure = f"the keys here are {', '.join(known)}"
    if "\xa0" in key:
        cure = "replace the no-break spaces on this line with plain spaces"
    elif ":" in key:
        cure = "put a space after the colon"
    findings.add(path, f"unknown key {quoted(key)}", cure)


def _explain(error: ErrorDetails) -> tuple[str, str]:
    context, value = error.get("ctx", {}), error["input"]
    if isinstance(value, NoValue):
        return "has no value", "give one, or remove the key"
    if isinstance(bad := context.get("error"), BadValue):
        return bad.problem, bad.cure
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
        if not isinstance(child, dict):
            break
        if path[depth + 1] not in child:
            break
        holder, depth = child, depth + 1
    holder.pop(str(path[depth]), None)
    return path[: depth + 1]
