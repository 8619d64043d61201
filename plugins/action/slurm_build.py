"""Compiles Slurm once for hosts of one type."""

from motley.engine.building import BuildOnce


class ActionModule(BuildOnce):
    module = "motley.hpc.slurm_build"
    program = "Slurm"
