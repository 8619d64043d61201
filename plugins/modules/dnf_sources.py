#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.dnf_settings import SOURCES, ensure_proxy, rewrite, with_enabled
from ..module_utils.packages.manager import ensure_packages

DOCUMENTATION = """
module: dnf_sources
short_description: Gives dnf its proxy, and turns on the sources that the roles need
description: Only single lines are changed, as these files contain the site's own settings too.
options:
  proxy: {description: An HTTP proxy; empty to take back one that was set here., type: str, default: ""}
  enable: {description: A pattern for the ids of sources to turn on., type: str, default: ""}
  packages: {description: Packages that bring further sources., type: list, elements: str, default: []}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> None:
    ensure_proxy(run, params["proxy"])
    for file in sorted(SOURCES.glob("*.repo")) if params["enable"] else ():
        rewrite(run, file, with_enabled(file.read_text(), params["enable"]), f"turn on a source in {file}")
    ensure_packages(run, params["packages"])


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
