#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.sql_server import server_problems

DOCUMENTATION = """
module: sql_server
short_description: Fails if the site's own database server is set up in a way that Slurm does not support
description: Changes nothing. Preflight checks the same, but only once the host has MariaDB's client.
options:
  settings: {description: The settings of slurmdbd.conf., type: dict, required: true}
  password: {description: The password of C(StorageUser)., type: str, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["password"])


def ensure(run: Run, params: dict[str, Any]) -> None:
    for problem in server_problems(params["settings"], params["password"]):
        raise HostError(problem)


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
