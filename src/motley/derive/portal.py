"""What the portal is told, and which nodes run its desktops and web applications."""

import functools
import math
from typing import Any

from motley.derive.job_templates import job_templates
from motley.derive.job_usage import usage_store
from motley.model.site import Site
from motley.model.web_apps import web_apps


def portal_table(site: Site) -> dict[str, Any]:
    description = site.description
    return description.portal.model_dump(mode="json", exclude_none=True) | {
        "apps": _apps(site),
        "sign_in": _sign_in(site),
        "templates": job_templates(site),
        "has_accounting": bool(site.database_host),
        "has_budgets": bool(site.description.policy.budgets),
        "software": description.software.path if description.software else "",
        "has_job_usage": bool(usage_store(site)),
    }


def _sign_in(site: Site) -> dict[str, Any]:
    sign_in = site.description.portal.sign_in
    table = sign_in.model_dump(mode="json", exclude_none=True)
    if sign_in.oidc and sign_in.oidc.ca_file:
        table["oidc"]["ca_file"] = str(site.path(sign_in.oidc.ca_file))
    return table


@functools.lru_cache(maxsize=1)
def desktop_packages(site: Site) -> dict[str, tuple[str, ...]]:
    """By node. One that runs no desktop is left out."""
    found: dict[str, tuple[str, ...]] = {}
    for desktop in site.description.portal.desktops.values():
        for name in site.partitions.get(desktop.partition, ()):
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), *desktop.packages)))
    return found


def _apps(site: Site) -> list[dict[str, Any]]:
    """A list, to keep the site's order. `built` has the modules that the tree must have first."""
    software = site.description.software
    in_tree = {*software.applications, *software.environments} if software else set()
    return [
        app.model_dump(mode="json")
        | {"name": name, "title": app.title or name, "idle": 0 if math.isinf(app.idle) else round(app.idle)}
        | {"built": [module for module in app.modules if module.partition("/")[0] in in_tree]}
        for name, app in web_apps(site.description.portal).items()
    ]


@functools.lru_cache(maxsize=1)
def app_nodes(site: Site) -> frozenset[str]:
    names = {
        name for app in site.description.portal.apps.values() for name in app.partitions or site.partitions
    }
    return frozenset(node for name in names for node in site.partitions.get(name, ()))
