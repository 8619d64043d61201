#!/usr/bin/python
from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.records import replace_file

DOCUMENTATION = """
module: apptainer
short_description: Unpacks conda-forge's Apptainer on a host that has no internet
description:
  - The admin's machine fetches it once, and keeps it in its cache. Supports check mode.
options:
  version: {description: Apptainer's version., type: str, required: true}
  arch: {description: x86_64 or aarch64., type: str, required: true}
  prefix: {description: Its folder on the host., type: str, required: true}
  wrappers: {description: A folder to search first for its helpers., type: str, required: true}
  bundle: {description: A bundle on the admin's machine that has it., type: str, default: ""}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    """The action plugin copies the files if they are missing, and then calls this again."""
    prefix = params["prefix"]
    if not os.access(f"{prefix}/bin/apptainer", os.X_OK):
        run.change(f"install Apptainer {params['version']}")
        return {"is_missing": True}
    settings = (file := Path(prefix, "etc/apptainer/apptainer.conf")).read_text()
    wanted = settings.replace(f"\nbinary path = {prefix}/", f"\nbinary path = {params['wrappers']}:{prefix}/")
    if wanted != settings and run.change(f"add {params['wrappers']} to Apptainer's binary path"):
        replace_file(file, wanted.encode(), lambda draft: draft.chmod(0o644))
    return {"is_missing": False}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
