#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import serve
from ..module_utils.state.state_file import StateFile
from ..module_utils.users.directory import join_directory

DOCUMENTATION = """
module: authselect
short_description: Has PAM and the name service follow a profile
description:
  - A site's own profile stays.
  - Files that authselect did not write keep all their rules, and only gain the lines for sssd.
options:
  profile: {description: Its name., type: str, required: true}
"""

EXAMPLES = """
- name: Users are looked up through sssd
  motley.hpc.authselect:
    profile: sssd
"""

ARGUMENTS = {"profile": {"type": "str", "required": True}}


def ensure(run: Run, params: dict[str, Any]) -> None:
    join_directory(run, StateFile(read_only=run.check_mode), params["profile"])


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
