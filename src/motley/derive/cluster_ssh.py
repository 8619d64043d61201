"""Logins between the cluster's hosts, and the host key that login nodes share."""

from pathlib import Path
from typing import Any

from motley.model.site import Host, Profile, Site

LOGIN_KEY = "login_host_key"


def is_client(site: Site, profile: Profile) -> bool:
    return site.description.access.ssh_to_nodes and (site.takes_logins(profile) or profile.has("compute"))


def ssh_variables(site: Site, profile: Profile) -> dict[str, Any]:
    """A login node keeps its own way to authenticate, which may have a second factor."""
    is_in = is_client(site, profile)
    return {
        "is_client": is_in,
        "is_server": is_in and not site.takes_logins(profile),
        "shares_key": bool(profile.group.alias),
    }


def own_names(site: Site, host: Host) -> list[str]:
    """Whatever a user may type after `ssh`."""
    stated = (host.profile.group.alias, host.slurm.get("NodeHostname"), host.slurm.get("NodeAddr"))
    return sorted(site.names_of(host) | {name.lower() for name in stated if name})


def client_names(site: Site) -> list[str]:
    """Whatever a client's address may resolve to."""
    hosts = (host for profile, each in site.profiles.items() if is_client(site, profile) for host in each)
    names = (name for host in hosts if host.profile.group.managed for name in own_names(site, host))
    return [name for name in dict.fromkeys(names) if not name.replace(".", "").isdigit()]


def known_login_keys(site: Site) -> Path | None:
    """A known_hosts file, so that Motley still connects once login nodes have the shared key."""
    has_alias = any(group.alias and group.managed for group in site.description.groups.values())
    return site.path(site.description.secrets.folder) / f"{LOGIN_KEY}.known_hosts" if has_alias else None
