"""The hardware of a node type."""

from typing import Annotated

from motley.model import values as v
from motley.model.keys.gpus import Gpu
from motley.model.keys.section import Section


class Cpu(Section):
    sockets: v.Count = 1
    """Sockets in the machine."""
    cores: v.Count
    """Cores in each socket."""
    threads: v.Count = 1
    """Threads in each core."""


class Scratch(Section):
    disk: (
        Annotated[str, v.matching(r"/dev(/\w[\w.:+-]*)+", "a disk", "write it like /dev/nvme0n1")] | None
    ) = None
    """A disk or partition, which Motley formats if it is blank, and never otherwise."""
    path: v.HostPath | None = None
    """In place of `disk`: a folder on a local file system that you mount yourself."""


class Hardware(Section):
    arch: v.Arch | None = None
    """x86_64 (amd64) or aarch64 (arm64)."""
    cpu: Cpu | None = None
    """The CPU layout."""
    memory: v.Size | None = None
    """The installed memory, like 192G."""
    gpus: v.Several[Gpu] | None = None
    """One entry for each GPU type."""
    features: v.Words[v.Name] = ()
    """Slurm features, added to the derived ones."""
    cpus: v.Count | None = None
    """Slurm's CPUs. Default: every thread."""
    real_memory: v.RealMemory | None = None
    """Slurm's RealMemory; a bare number is MiB. Default: `memory` less headroom."""
    weight: v.Weight | None = None
    """Slurm's Weight. Default: grows with memory, and far more with GPUs."""
    reserved_cores: v.Number | None = None
    """Cores kept from jobs (CoreSpecCount)."""
    clock: v.Clock | None = None
    """The CPU's clock, like 2.6GHz, for the theoretical peak. Default: the node's base clock."""
    flops_per_cycle: v.Count | None = None
    """Double-precision flops per core and cycle, for the theoretical peak. Default: by the CPU's model."""
