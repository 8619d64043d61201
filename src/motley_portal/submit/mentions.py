"""Where a script names a folder, also by way of the home folder or the user's name."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from motley_portal.gate_client import User

QUOTES = "[\"']{0,2}"
HOME = r"\$HOME(?!\w)|\$\{HOME\}|~"
USER = r"\$(?:USER|LOGNAME)(?!\w)|\$\{(?:USER|LOGNAME)\}|\$\((?:whoami|id -un)\)|`(?:whoami|id -un)`|%u"


def replaced(text: str, user: User, old: str, new: str) -> str:
    """`new` must be safe in any quoting. A quote that opens or closes within the old path is kept."""
    return _path(user, old).sub(lambda found: new + re.sub(r"[^\"']", "", found[0]).replace('""', ""), text)


def may_name(text: str, user: User, folder: str) -> bool:
    """The last name is enough, as in $SCRATCH/case or ../case."""
    commands = re.sub(r"(?m)^[ \t]*#.*", "", text)
    name = re.escape(PurePosixPath(folder).name or "/")
    return bool(_path(user, folder).search(text) or re.search(rf"(?<![\w.+@-]){name}(?![\w.+@-])", commands))


def _path(user: User, folder: str) -> re.Pattern[str]:
    name = re.escape(user.name)

    def spelled(path: str) -> str:
        parts = filter(None, re.split(f"(/|{name})", path))
        return QUOTES.join(f"(?:{name}|{USER})" if part == user.name else re.escape(part) for part in parts)

    path = spelled(folder)
    if f"{folder}/".startswith(f"{user.home}/"):
        below = spelled(folder.removeprefix(user.home))
        path = f"(?:{spelled(user.home)}|~{name}|{HOME}){below and QUOTES}{below}"
    return re.compile(rf"(?<![\w./$}})])(?<![\w}})][\"']){path}(?!{QUOTES}[\w.+@$-])")
