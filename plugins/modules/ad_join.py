#!/usr/bin/python
from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.manager import ensure_packages
from ..module_utils.packages.own_packages import installs_for
from ..module_utils.state.state_file import StateFile
from ..module_utils.users import domain
from ..module_utils.users.directory import admit_only, at_work

DOCUMENTATION = """
module: ad_join
short_description: Joins the host to Active Directory, and says whom its console admits
description:
  - Takes over no computer account of another machine. A host that has joined needs no password.
  - With an empty C(domain), it undoes that.
options:
  domain: {description: The DNS domain., type: str, default: ""}
  computer: {description: The name of the computer's account., type: str, default: ""}
  full_name: {description: The host's name in the directory., type: str, default: ""}
  servers: {description: Domain controllers to use., type: list, elements: str, default: []}
  ou: {description: The DN of the unit for the account., type: str, default: ""}
  join_user: {description: An account that may join computers., type: str, default: Administrator}
  password: {description: Its password., type: str, default: ""}
  id_mapping: {description: Whether sssd derives the ids., type: bool, default: true}
  admitted: {description: The users and groups that may log in., type: list, elements: str, default: []}
  packages: {description: What joining needs., type: list, elements: str, default: []}
"""

ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["password"])
SSSD_CONF = Path("/etc/sssd/sssd.conf")


def require_same_ids(params: dict[str, Any]) -> None:
    """Users would lose their running jobs and sessions if their uids changed under them."""
    text = SSSD_CONF.read_text(errors="replace") if SSSD_CONF.exists() else ""
    found = dict(re.findall(r"(?m)^(id_provider|ldap_id_mapping) *= *(\S+)", text.lower()))
    maps = found.get("ldap_id_mapping", str(found.get("id_provider") == "ad").lower()) == "true"
    wants_mapping = bool(params["domain"] and params["id_mapping"])
    is_other = maps != wants_mapping or (maps and params["domain"] not in text.lower())
    if found and is_other and text.startswith("# Managed by Motley") and (users := at_work()):
        names = ", ".join(sorted(users.values())[:5])
        raise HostError(
            f"the directory's users would get other uids, and {names} has processes here; wait for them"
        )


@installs_for("sssd")
def ensure(run: Run, params: dict[str, Any]) -> None:
    state_file = StateFile(read_only=True)
    require_same_ids(params)
    if not params["domain"]:
        domain.leave(run, state_file)
    elif not domain.is_joined(params["domain"], params["computer"]):
        ensure_packages(run, params["packages"] if params["password"] else [])
        domain.join(run, state_file, params)
    admit_only(run, params["admitted"] if params["domain"] else [])


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
