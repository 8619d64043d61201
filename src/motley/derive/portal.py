"""What the portal is told, and which nodes run its desktops."""

import functools
from typing import Any

from motley.derive.job_usage import usage_store
from motley.model.site import Site


def portal_table(site: Site) -> dict[str, Any]:
    description = site.description
    return description.portal.model_dump(mode="json", exclude_none=True) | {
        "has_accounting": bool(site.database_host),
        "software": description.software.path if description.software else "",
        "has_job_usage": bool(usage_store(site)),
    }


@functools.lru_cache(maxsize=1)
def desktop_packages(site: Site) -> dict[str, tuple[str, ...]]:
    """By node. One that runs no desktop is left out."""
    found: dict[str, tuple[str, ...]] = {}
    for desktop in site.description.portal.desktops.values():
        for name in site.partitions.get(desktop.partition, ()):
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), *desktop.packages)))
    return found
