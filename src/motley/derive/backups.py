"""What each host's backup holds."""

from typing import Any

from motley.derive.cluster_ssh import LOGIN_KEY, is_client, known_login_keys
from motley.derive.scheduling import runs_slurmdbd
from motley.model.site import Host, Site


def backed_up_parts(site: Site, host: Host) -> list[str]:
    parts = {"state": host.profile.has("controller"), "database": runs_slurmdbd(site, host)}
    return [part for part, is_here in parts.items() if is_here and site.backups]


def slurm_secrets(site: Site) -> list[str]:
    used = {
        "munge_key": True,
        "jwt_key": site.description.access.tokens,
        "database_password": site.database_host and runs_slurmdbd(site, site.database_host),
    }
    return [name for name, is_used in used.items() if is_used]


def _ssh_secrets(site: Site) -> list[str]:
    """With new ones, a restored host and the others would not know each other."""
    used = {
        "ssh_authority": any(is_client(site, each) and each.group.managed for each in site.profiles),
        LOGIN_KEY: known_login_keys(site),
    }
    return [name for name, is_used in used.items() if is_used]


def backup_variables(site: Site, host: Host) -> dict[str, Any]:
    if not (parts := backed_up_parts(site, host)) or not (backup := site.backups):
        return {"parts": []}
    stated = backup.model_dump(mode="json", exclude={"managed"})
    return {"parts": parts, "secrets": slurm_secrets(site) + _ssh_secrets(site)} | stated
