"""Adds sssd to PAM and nsswitch.conf files that no tool manages, and leaves every other rule as it is."""

from __future__ import annotations

import re

from ..host import HostError

MARK = "  # added by Motley\n"
AFTER_PAM_UNIX = {
    "auth": ["sufficient pam_sss.so use_first_pass"],
    "password": ["sufficient pam_sss.so use_authtok"],
}
AT_THE_END = {
    # Local accounts must get in while sssd is down.
    "account": ["sufficient pam_localuser.so", "[default=bad success=ok user_unknown=ignore] pam_sss.so"],
    "session": ["optional pam_sss.so"],
}
DATABASES = ("passwd", "group")


def with_pam_sss(text: str, path: str) -> str:
    lines = [f"{line}\n" for line in text.splitlines()]
    for kind, added in {**AFTER_PAM_UNIX, **AT_THE_END}.items():
        stack = {
            n: line.partition("#")[0] for n, line in enumerate(lines) if re.match(rf"\s*-?{kind}\s", line)
        }
        if any("pam_sss.so" in rule for rule in stack.values()):
            continue
        place = _after_pam_unix(stack) if kind in AFTER_PAM_UNIX else max(stack, default=len(lines)) + 1
        if place is None:
            raise HostError(f"Motley cannot tell where pam_sss belongs in the {kind} rules of {path}; add it")
        lines[place:place] = [f"{kind} {rule}{MARK}" for rule in added]
    return "".join(lines)


def _after_pam_unix(stack: dict[int, str]) -> int | None:
    """The line after pam_unix. None if a new rule there would change what another rule does."""
    furthest = -1
    for position, (number, rule) in enumerate(stack.items()):
        if re.search(r"\ssufficient\s+pam_unix\.so", rule):
            return number + 1 if furthest < position else None
        control = re.search(r"\[.*?\]", rule)
        for skipped in re.findall(r"=(\d+)", control[0]) if control else ():
            furthest = max(furthest, position + int(skipped))
    return None


def without_added_rules(text: str) -> str:
    return "".join(line for line in text.splitlines(keepends=True) if not line.endswith(MARK))


def databases_without_sss(text: str) -> list[str]:
    return [name for name in DATABASES if not re.search(rf"(?m)^{name}:[^#\n]*\bsss\b", text)]


def with_nss_sss(text: str) -> str:
    for name in databases_without_sss(text):
        text, count = re.subn(rf"(?m)^{name}:([^#\n]*[^#\s])?", r"\g<0> sss", text)
        text = text if count else f"{text.rstrip()}\n{name}: files sss\n"
    return text


def without_nss_sss(text: str, databases: list[str]) -> str:
    for name in databases:
        text = re.sub(rf"(?m)^({name}:[^#\n]*) sss\b", r"\1", text)
    return text
