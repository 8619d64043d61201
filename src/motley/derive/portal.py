"""What the portal is told, and which nodes run its desktops."""

import functools
from typing import Any

from motley.derive.monitoring import monitor
from motley.derive.names import cluster_address
from motley.model.site import Site

GMETAD_PORT = 8652


def portal_table(site: Site) -> dict[str, Any]:
    description, server = site.description, monitor(site)
    gpu_clusters = sorted({profile.node_type for profile in site.profiles if profile.has_nvidia_gpus})
    return description.portal.model_dump(mode="json", exclude_none=True) | {
        "has_accounting": bool(site.database_host),
        "software": description.software.path if description.software else "",
        "gmetad": cluster_address(site, server) if server and gpu_clusters else "",
        "gpu_clusters": gpu_clusters,
    }


def gmetad_readers(site: Site) -> list[str]:
    """The portal queries it for the use of a job's GPUs."""
    has_gpus = any(profile.has_nvidia_gpus for profile in site.profiles)
    return [cluster_address(site, host) for host in site.with_role("portal")] if has_gpus else []


@functools.lru_cache(maxsize=1)
def desktop_packages(site: Site) -> dict[str, tuple[str, ...]]:
    """By node. One that runs no desktop is left out."""
    found: dict[str, tuple[str, ...]] = {}
    for desktop in site.description.portal.desktops.values():
        for name in site.partitions.get(desktop.partition, ()):
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), *desktop.packages)))
    return found
