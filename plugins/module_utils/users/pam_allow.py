"""Keeps the directory's other users from the console and from su. sshd and the portal have own rules."""

from __future__ import annotations

import re

from .pam_files import MARK, without_added_rules

SERVICES = ("pam.d/login", "pam.d/su")


def allow_rules(names: list[str], admits_root: bool = False) -> list[str]:
    """PAM's rules that admit local accounts and these names. With `admits_root`, root's su too."""
    if not names:
        return []
    tests = ["pam_rootok.so"] * admits_root + ["pam_localuser.so"]
    tests += [f"pam_succeed_if.so quiet user in [{':'.join(names)}]"]
    tests += [f"pam_succeed_if.so quiet user ingroup [{name}]" for name in names]
    rules = [f"account [success={len(tests) - n} default=ignore] {test}" for n, test in enumerate(tests)]
    return [*rules, "account requisite pam_deny.so"]


def with_allow_rules(text: str, names: list[str], admits_root: bool) -> str:
    """They come first, where no other rule jumps over them."""
    own = without_added_rules(text)
    end = re.match(r"(#%PAM.*\n)?", own)
    assert end
    return end[0] + "".join(rule + MARK for rule in allow_rules(names, admits_root)) + own[end.end() :]
