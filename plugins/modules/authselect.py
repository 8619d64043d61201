#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.state.state_file import StateFile
from ..module_utils.users.directory import join_directory

DOCUMENTATION = """
module: authselect
short_description: Selects an authselect profile for PAM and the name service
description:
  - A site's own profile stays.
  - Files that authselect did not write keep all their rules, and only gain the lines for sssd.
options:
  profile: {description: The profile's name., type: str, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> None:
    join_directory(run, StateFile(read_only=run.check_mode), params["profile"])


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
