from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin

from motley.derive.inventory import inventory as derive_inventory
from motley.engine.fence import INSIDE_VARIABLE, is_rehearsal
from motley.engine.sites import site_at
from motley.model.errors import InvalidSite
from motley.model.site import SITE_FILE

DOCUMENTATION = """
name: cluster
short_description: A Motley site as an inventory
description:
  - Reads a site's C(cluster.yml), and refuses it if C(motley check) would.
  - Gives the site's groups, a C(motley_<role>) group for each role, and C(motley_*) variables.
"""


class InventoryModule(BaseInventoryPlugin):
    NAME = "motley.hpc.cluster"

    def verify_file(self, path: str) -> bool:
        return Path(path).name == SITE_FILE and Path(path).is_file()

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        if is_rehearsal(Path(path).parent) and INSIDE_VARIABLE not in os.environ:
            raise AnsibleParserError(
                "this site is a rehearsal, which plain Ansible would not keep from real machines; "
                "run `motley apply --site lab`"
            )
        try:
            derived = derive_inventory(site_at(path))
        except InvalidSite as error:
            raise AnsibleParserError(f"the site has errors:\n{error}") from None
        for name, value in derived.variables.items():
            inventory.set_variable("all", name, value)
        for group in derived.groups:
            inventory.add_group(group)
        for host, variables in derived.hosts.items():
            inventory.add_host(host)
            for name, value in variables.items():
                inventory.set_variable(host, name, value)
        for group, members in derived.groups.items():
            for member in members:
                inventory.add_child(group, member)
