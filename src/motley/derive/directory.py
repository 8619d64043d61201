"""What each host takes from the site's directory, besides looking its users up."""

from typing import Any

from motley.derive.access import needs_job
from motley.derive.scheduling import longest_period
from motley.derive.shares import place_on, writer
from motley.derive.users import is_for_admins
from motley.model.site import Host, Site


def ad_variables(site: Site) -> dict[str, Any]:
    ad, domain = site.description.users.ad, site.description.names.domain or ""
    return ad.model_dump(mode="json", exclude_none=True) | {"host_domain": domain.lower()} if ad else {}


def admitted(site: Site, host: Host) -> list[str]:
    """The users and groups of Active Directory who may log in without a job."""
    description, profile = site.description, host.profile
    if not (ad := description.users.ad):
        return []
    is_open = not is_for_admins(site, host) and not needs_job(site, profile)
    names = (description.ssh.user, *description.access.admins, *(ad.allow if is_open else ()))
    return [*dict.fromkeys(map(str.lower, names))]


def member_variables(site: Site, host: Host) -> dict[str, Any]:
    """Empty on a host that has nothing to keep in step."""
    users, policy = site.description.users, site.description.policy
    if not (users.ad or (users.ldap and policy.follows_groups)):
        return {}
    # Slurm's daemons look up every user when they start. The serving controller's rounds do that anyway.
    is_server = host is site.database_host or host.profile.has("controller")
    duties = {
        "keeps_accounts": policy.follows_groups and host is site.serving_controller,
        "homes": _homes(site, host) if users.create_homes else {},
        "caches": site.takes_logins(host.profile) or (is_server and host is not site.serving_controller),
    }
    groups = sorted({group for account in policy.accounts.values() for group in account.groups})
    return duties | {"groups": groups, "patterns": list(policy.from_groups)} if any(duties.values()) else {}


def _homes(site: Site, host: Host) -> dict[str, str]:
    """The folder of the homes, where this host has it, and what must be mounted first."""
    ad = site.description.users.ad
    folder = ad.homes if ad else "/home"
    if not (share := site.share_holding(folder)):
        return {"folder": folder, "place": folder, "mount": ""} if site.takes_logins(host.profile) else {}
    if writer(site, share) != host.name:
        return {}
    mount = "" if share.server == host.name else share.path
    return {"folder": folder, "place": place_on(host.name, share, folder), "mount": mount}


def budget_variables(site: Site) -> dict[str, Any]:
    policy, alerts = site.description.policy, site.description.alerts
    return {
        "periods": [[name, budget.per] for name, budget in policy.budgets.items()],
        "longest": longest_period(site),
        "admins": list(alerts.mail) if alerts else [],
    }
