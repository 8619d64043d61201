#!/usr/bin/python
from __future__ import annotations

import os
from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve

DOCUMENTATION = """
module: apptainer
short_description: Unpacks conda-forge's Apptainer on a host that has no internet
description:
  - The admin's machine fetches it once, and keeps it in its cache. Supports check mode.
options:
  version: {description: Apptainer's version., type: str, required: true}
  arch: {description: x86_64 or aarch64., type: str, required: true}
  prefix: {description: Its folder on the host., type: str, required: true}
  bundle: {description: A bundle on the admin's machine that has it., type: str, default: ""}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> None:
    """Only reports the change: the action plugin copies the files."""
    if not os.access(f"{params['prefix']}/bin/apptainer", os.X_OK):
        run.change(f"install Apptainer {params['version']}")


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
