"""The local users and groups of a host, and whether they may log in there."""

from typing import Any

from motley.derive.shares import place_on, servers, writer
from motley.model.site import Host, Site

# What the site does not state is left as it is on an account that exists.
FIELDS = {"group": "group", "name": "comment", "shell": "shell", "home": "home"}


def is_for_admins(site: Site, host: Host) -> bool:
    """Whether sshd refuses the site's users. It holds the cluster's keys, its records or everyone's files."""
    profile = host.profile
    if profile.has("login"):
        return False
    if profile.has("compute"):
        is_server = profile.has("controller") or profile.has("database") or host.name in servers(site)
        # pam_slurm_adopt decides, and those whom it admits have a job's shell there anyway.
        return is_server and not site.only_with_job and not site.takes_logins(profile)
    return not site.takes_logins(profile)


def unix_groups(site: Site) -> list[dict[str, Any]]:
    users = site.description.users
    own = {name: user.uid for name, user in users.local.items() if not user.group}
    gids = own | {name: group.gid for name, group in users.groups.items()}
    return [{"name": name, "gid": gid} for name, gid in gids.items()]


def local_users(site: Site, host: Host) -> list[dict[str, Any]]:
    users = site.description.users
    return [
        {
            "name": name,
            "uid": user.uid,
            "group": user.group or name,
            "groups": list(user.groups),
            "comment": user.name,
            "shell": user.shell,
            "home": (home := user.home or f"/home/{name}"),
            "only_at_creation": [field for key, field in FIELDS.items() if key not in user.model_fields_set],
            "make_home_at": _home_to_make(site, host, home) if users.create_homes else "",
            "ssh_keys": list(user.keys),
        }
        for name, user in users.local.items()
    ]


def _home_to_make(site: Site, host: Host, home: str) -> str:
    share = site.share_holding(home)
    if share and writer(site, share) == host.name:
        return place_on(host.name, share, home)
    return "" if share and host.profile.mounts(share) else home
