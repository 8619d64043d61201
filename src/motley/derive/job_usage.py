"""Which hosts record what jobs use, and where that is stored."""

from typing import Any

from motley.derive.names import controller_address
from motley.derive.slurm_settings import states
from motley.model.keys.monitoring import JOB_USAGE_PORT
from motley.model.site import Host, Site

# Without accounting, Slurm forgets a job within minutes, and nothing can ask for its record.
DAYS_WITHOUT_ACCOUNTING = 7


def usage_store(site: Site) -> Host | None:
    primary = site.controllers[0]
    return primary if site.description.monitoring.job_usage and primary.profile.group.managed else None


def has_job_usage(site: Site, host: Host) -> bool:
    store = usage_store(site)
    return bool(store) and (host is store or host.profile.has("compute") or host.profile.has("portal"))


def job_usage_variables(site: Site, host: Host) -> dict[str, Any]:
    return {
        "store": controller_address(site, site.controllers[0]),
        "port": JOB_USAGE_PORT,
        "records": host.profile.has("compute"),
        "stores": host is usage_store(site),
        "has_scripts": not states(site.description.slurm, "Prolog", "Epilog"),
        "kept_days": 0 if site.database_host else DAYS_WITHOUT_ACCOUNTING,
    }
