"""Which hosts make users' scratch folders, and where."""

from typing import Any

from motley.model.keys.shares import Share
from motley.model.site import Host, Profile, Site


def _served_by(site: Site, host: Host) -> Share | None:
    shares = site.description.shares.values()
    return next((each for each in shares if each.user_scratch and each.server == host.name), None)


def _is_client(site: Site, profile: Profile) -> bool:
    return profile.uses_slurm and site.has_scratch(profile)


def makes_scratch(site: Site, host: Host) -> bool:
    return _is_client(site, host.profile) or bool(_served_by(site, host))


def scratch_variables(site: Site, host: Host) -> dict[str, Any]:
    profile, share, users = host.profile, _served_by(site, host), site.description.users
    export = (share.export or share.path) if share else ""
    is_squashed = bool(share and share.squashes_root)
    is_plain_folder = export == site.scratch_path
    return {
        "path": site.scratch_path if _is_client(site, profile) else "",
        "is_mounted": not is_plain_folder,
        "export": export,
        # The server makes the folders of listed users. Any other user has to, as the clients' root cannot.
        "opens": is_squashed and (users.has_directory or not users.local),
        "takes_logins": site.takes_logins(profile),
    }


def scratch_users(site: Site, host: Host) -> list[str]:
    """Those whose folders this host makes beforehand: a share's server if it can, or else the login nodes."""
    has_server = any(
        share.user_scratch
        and share.server
        and host.profile.mounts(share)
        and site.hosts[share.server].profile.group.managed
        for share in site.description.shares.values()
    )
    is_maker = _served_by(site, host) or (site.takes_logins(host.profile) and not has_server)
    return list(site.description.users.local) if is_maker else []
