"""Whether a site has backups."""

from motley.model.keys.backups import Backup
from motley.model.site import Site
from motley.model.systems import RELEASES


def backups_of(site: Site) -> Backup | None:
    """A site that says nothing has them, unless a host could not install the program that encrypts them."""
    backup = site.description.backup or Backup()
    if "backup" not in site.description.model_fields_set and any(
        "age" in RELEASES[host.profile.os].lacks for host in (*site.controllers, site.database_host) if host
    ):
        return None
    return backup if backup.managed else None
