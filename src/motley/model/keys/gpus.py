"""GPUs, and NVIDIA's driver and toolkit."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import values as v
from motley.model.keys.section import Section

MigProfile = Annotated[
    str, v.matching(r"[1-8]g\.\d{1,4}gb([+-][a-z.]{1,10})?", "a MIG profile", "write it like 3g.40gb")
]


class Gpu(Section):
    type: v.Name = ""
    """The GRES type, and a Slurm feature. Without it, jobs can ask only for `gpu`."""
    count: Annotated[v.Count, Field(le=1024)] = 1
    """The number of GPUs of this type."""
    vendor: v.Choice[Literal["nvidia", "amd"]] | None = None
    """nvidia or amd. Default: nvidia, unless `files` are not NVIDIA's."""
    files: v.Words[v.Text] = ()
    """Device files, like /dev/nvidia[0-3]. Default: /dev/nvidia0 or /dev/dri/renderD128 on, in list order."""
    cores: Annotated[str, v.matching(r"\d+([,-]\d+)*", "a core list", "write it like 0-31"), v.SCALAR] = ""
    """Indices of the cores (not threads) near these GPUs. Must cover whole sockets."""
    mig: v.Words[MigProfile] = ()
    """MIG profiles to split each of these GPUs into, like [3g.40gb, 2g.20gb, 2g.20gb]."""

    @property
    def label(self) -> str:
        return self.type or "gpu"

    @property
    def is_nvidia(self) -> bool:
        return self.vendor != "amd" and (not self.files or self.files[0].startswith("/dev/nvidia"))

    @property
    def slurm_types(self) -> list[str]:
        """The GRES type of each MIG slice, or without MIG that of the GPU."""
        return [f"{self.type}_{profile.replace('+', '_')}" for profile in self.mig] or [self.type]


class Nvidia(Section):
    driver: v.Choice[Literal["none", "distribution", "nvidia"]] = "none"
    """The driver's source: distribution, nvidia (from `repositories.extra`), or none for the site's own."""
    branch: Annotated[str, v.matching(r"\d{3,4}", "a driver branch", "write it like 580"), v.SCALAR] = ""
    """With nvidia, or on Ubuntu: the branch to pin, like 580. Default: the newest at the first install."""
    open_modules: bool | None = None
    """The open kernel modules, for Turing and newer. Default: as the GPUs need; else true with nvidia."""
    cuda: Annotated[
        str,
        v.matching(r"\d\d\.\d|distribution|none", "a toolkit", "write 12.8, distribution or none"),
        v.SCALAR,
    ] = "none"
    """The CUDA toolkit on GPU and login nodes, as a module: NVIDIA's, like 12.8, or distribution."""
    persistence: bool = True
    """Persistence mode, which keeps the driver ready between jobs."""
    fabric_manager: bool | None = None
    """Installs Fabric Manager with the driver; false leaves it to the site. Default: with NVSwitch."""
    peermem: bool | None = None
    """Loads nvidia-peermem, for GPUDirect RDMA. Default: with a `driver`, InfiniBand and a vendor's stack."""
