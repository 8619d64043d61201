from __future__ import annotations

from typing import Any

from ansible.plugins.lookup import LookupBase

from motley.derive.slurm import slurm_tables
from motley.engine.sites import site_at, table

DOCUMENTATION = """
name: table
short_description: A cluster-wide table derived from the site
description: Values that grow with the cluster are fetched when used, not stored on every host.
options:
  _terms:
    description: A name from C(motley.derive.tables), such as hosts, slurm or users.
    required: true
  default:
    description: The value outside a Motley site. A required argument of a role has C(omit) here.
    type: raw
  held:
    description: With slurm, the nodes that keep their old GPUs, as the module slurm_gpus returns them.
    type: dict
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        if "motley_site" not in variables:
            return [kwargs.get("default")]
        site = site_at(variables["motley_site"]["file"])
        if kwargs.get("held"):
            return [slurm_tables(site, kwargs["held"])]
        return [table(site, name, variables["inventory_hostname"]) for name in terms]
