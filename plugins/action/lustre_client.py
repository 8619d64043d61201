"""Compiles the Lustre client once for hosts of one type."""

from motley.engine.building import BuildOnce


class ActionModule(BuildOnce):
    module = "motley.hpc.lustre_client"
    program = "Lustre"
