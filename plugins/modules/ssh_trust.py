#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.users import ssh_trust

DOCUMENTATION = """
module: ssh_trust
short_description: Signs the host's SSH key, and lists the hosts that may vouch for their users
description: With no C(names), it undoes that.
options:
  names: {description: The host's names and addresses., type: list, elements: str, required: true}
  clients: {description: The names of the hosts that may vouch., type: list, elements: str, default: []}
  authority: {description: The private key that signs., type: str, default: ""}
  authority_public: {description: Its public half., type: str, default: ""}
  served: {description: The public key that sshd offers in place of the host's own., type: str, default: ""}
"""

ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["authority"])


def ensure(run: Run, params: dict[str, Any]) -> None:
    if not params["names"]:
        ssh_trust.remove_trust(run)
        return
    names = ssh_trust.with_own_domain(params["names"])
    authority = params["authority_public"], params["authority"]
    public, beside = ssh_trust.own_key()
    ssh_trust.ensure_certificate(run, beside, public, names, authority)
    ssh_trust.ensure_certificate(run, ssh_trust.SERVED, params["served"] or public, names, authority)
    ssh_trust.ensure_clients(run, ssh_trust.with_own_domain(params["clients"]))


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
