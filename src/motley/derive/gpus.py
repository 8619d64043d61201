"""A node's GPUs, as Slurm and as the driver's role see them."""

import itertools
from collections import Counter
from typing import Any

from motley.derive.slurm_settings import merge
from motley.model.generations import FIRST_OPEN_BRANCH, LAST_CLOSED_BRANCH, generations_of
from motley.model.gpus import device_files
from motley.model.hostlist import fold, in_order
from motley.model.keys.gpus import Gpu
from motley.model.site import Host, Profile, Site
from motley.node.gpu_setup import slice_files


def _in_device_order(profile: Profile) -> list[tuple[str, Gpu]]:
    gpus = profile.settings.gpus or ()
    entries = {file: gpu for gpu, files in zip(gpus, device_files(gpus), strict=True) for file in files}
    return [(file, entries[file]) for file in in_order(entries)]


def gres_counts(profile: Profile) -> Counter[str]:
    return Counter(name for _, gpu in _in_device_order(profile) for name in gpu.slurm_types)


def gres_lines(profile: Profile) -> list[dict[str, str]]:
    """In the order of the device files, as Slurm needs them, whatever their types."""
    lines = []
    for gpu, run in itertools.groupby(_in_device_order(profile), key=lambda each: each[1]):
        files, near = [file for file, _ in run], {"Cores": gpu.cores} if gpu.cores else {}
        near |= {"Flags": "amd_gpu_env"} if gpu.vendor == "amd" else {}
        if not gpu.mig:
            lines.append(merge({"Name": "gpu", "Type": gpu.type, "File": fold(files), **near}, {}))
        for file, position in itertools.product(files, range(len(gpu.mig))):
            devices = ",".join([file, *slice_files(file, position)])
            lines.append({"Name": "gpu", "Type": gpu.slurm_types[position], "MultipleFiles": devices, **near})
    return [*lines, *(merge({}, line) for line in profile.settings.gres)]


def has_nvidia_role(profile: Profile) -> bool:
    return profile.has_nvidia_gpus or (profile.has("login") and profile.settings.nvidia.cuda != "none")


def nvidia_variables(site: Site, profile: Profile) -> dict[str, Any]:
    stated, generations = profile.settings.nvidia, generations_of(profile)
    driver = stated.driver if profile.has_nvidia_gpus else "none"
    branch = int(stated.branch or LAST_CLOSED_BRANCH)
    has_open = branch > LAST_CLOSED_BRANCH or (stated.driver == "nvidia" and branch >= FIRST_OPEN_BRANCH)
    wishes = (stated.open_modules, *(each.open_modules for each in generations), has_open)
    # The kernel's own RDMA drivers lack what peermem needs, and reach a GPU by DMA-BUF.
    has_ofed = profile.settings.rdma.stack == "vendor" and any(
        network.kind == "infiniband" for network in site.fabrics_of(profile).values()
    )
    peermem = has_ofed and driver != "none" if stated.peermem is None else stated.peermem
    return stated.model_dump() | {
        "driver": driver,
        "open_modules": next(each for each in wishes if each is not None),
        "fabric_manager": stated.fabric_manager is not False,
        "nvswitch": _known_nvswitch(profile),
        "peermem": peermem and profile.has_nvidia_gpus,
        "gpus": [{"file": file, "mig": list(gpu.mig)} for file, gpu in _in_device_order(profile)],
    }


def amd_files(profile: Profile) -> list[str]:
    return [file for file, gpu in _in_device_order(profile) if gpu.vendor == "amd"]


def _known_nvswitch(profile: Profile) -> str:
    if not profile.has_fabric_manager:
        return ""
    is_new = any("Blackwell" in each.name for each in generations_of(profile))
    return (profile.machine and profile.machine.nvswitch) or ("nvlink5" if is_new else "pci")


def is_driver_canary(site: Site, host: Host) -> bool:
    """Of the GPU nodes with the same driver settings, `apply` changes the driver on this one only."""
    firsts = [
        hosts[0]
        for profile, hosts in site.profiles.items()
        if profile.has_nvidia_gpus
        and profile.is_in_service
        and profile.settings.nvidia == host.profile.settings.nvidia
    ]
    # Not one that has more to lose than its jobs.
    return host is min(firsts, key=lambda each: len(each.profile.group.roles), default=None)
