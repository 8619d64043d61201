"""A module's version must be that of the package inside its image."""

from __future__ import annotations

import re
from typing import Any

from .running import BuildError

# Runs in an image that the site supplied, and prints a name and a version on each line. It may lack any tool.
LISTING = """set +e
dpkg-query --show
rpm --query --all --queryformat '%{NAME} %{VERSION}\\n'
python3 -I -c 'import importlib.metadata as m
for each in m.distributions(): print(each.metadata["Name"], each.version)'
ls /usr/local/conda-meta /opt/conda/conda-meta | sed 's/-\\([^-]*\\)-[^-]*\\.json$/ \\1/'
true"""


def installed(listing: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^([\w.+-]+)(?::\w+)?\s+(\d\S*)$", listing))


def _numbers(version: str) -> list[int]:
    """Those at its start, after Debian's epoch."""
    found = re.match(r"(?:\d+:)?(\d+(?:\.\d+)*)", version)
    return [int(part) for part in found[1].split(".")] if found else []


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def require_version(request: dict[str, Any], versions: dict[str, str]) -> None:
    """2.2 fits 2.2.4, and so does 2.2-tuned. A label that starts with no number claims nothing."""
    label = request["module"].partition("/")[2]
    known = {_canonical(name): version for name, version in versions.items()}
    name = next((name for name in request["version_of"] if _canonical(name) in known), None)
    if not name and request["needs_version_of"]:
        stated = ", ".join(request["version_of"])
        raise BuildError(f"it has no package or wheel {stated}; correct `version_of`, or set it to none")
    if name and (claimed := _numbers(label)):
        version = known[_canonical(name)]
        if (_numbers(version) + [0] * len(claimed))[: len(claimed)] != claimed:
            raise BuildError(
                f"its version is {label}, but the package {name} in it is {version}; "
                "correct `version`, or set `version_of: none` if the number is your own"
            )
