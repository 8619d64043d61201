"""Turns an OSError on the admin's machine into a sentence: where, what, and what to do."""

import errno
import re

# A path that the user gave causes these, so they are bad input. Any other is a failure.
USERS = {
    errno.ENOENT: "check the path",
    errno.EACCES: "check its owner and mode, and those of its folders",
    errno.EPERM: "check its owner and mode, and those of its folders",
    errno.EEXIST: "move it away, or name another place",
    errno.EISDIR: "a file is needed there",
    errno.ENOTDIR: "a part of the path is a file",
    errno.ELOOP: "fix the link",
    errno.ENAMETOOLONG: "use a shorter one",
    errno.EROFS: "name a place that can be written",
}
HINTS = USERS | dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "make room, and run again")
AS_PYTHON_SAYS = re.compile(
    r"\[Errno (-?\d+)\] (\w[\w /-]*\w)(?:: b?(['\"])(.*?)\3(?: -> b?(['\"])(.*?)\5)?)?"
)


def is_users(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in USERS


def described(error: object) -> str:
    """Works on the error's text, as Ansible and urllib pass such errors on inside their own messages."""
    return AS_PYTHON_SAYS.sub(_sentence, str(error))


def _sentence(match: re.Match[str]) -> str:
    # A rename fails for its target, and its source is a draft that the user never named.
    place, hint = match[6] or match[4], HINTS.get(int(match[1]))
    cause = match[2][0].lower() + match[2][1:]
    return (f"{place}: " if place else "") + cause + (f"; {hint}" if hint else "")
