"""What the portal needs of the rest of the site."""

from motley.model.errors import Errors
from motley.model.keys.monitoring import GANGLIA_TLS_PORT
from motley.model.resolve import check_name
from motley.model.rules.monitoring import check_certificate
from motley.model.site import Site
from motley.model.units import SlurmVersion

REST_STANDS_ALONE = SlurmVersion(24, 5)


def check(site: Site, errors: Errors) -> None:
    description, portal = site.description, site.description.portal
    groups = {name: group for name, group in description.groups.items() if "portal" in group.roles}
    if portal.model_fields_set and not groups and not errors.lost_in("groups"):
        errors.add(("portal",), "no host runs the portal", "give a login node's group the role portal")
    for name in (name for name, group in groups.items() if "login" not in group.roles):
        errors.add(("groups", name, "roles"), "the portal runs only on a login node", "add the role login")
    check_certificate(portal.certificate, portal.key, "portal", errors)
    if portal.rest and not description.access.tokens and not errors.is_lost("access", "tokens"):
        errors.add(("portal", "rest"), "Slurm takes no tokens", "set `access: {tokens: true}`")
    if portal.rest and not site.database_host and site.slurm_version < REST_STANDS_ALONE:
        problem = f"the slurmrestd of Slurm {site.slurm_version} does not start without accounting"
        errors.add(("portal", "rest"), problem, "give one host the role database")
    ganglias = (80, GANGLIA_TLS_PORT) if any("monitor" in group.roles for group in groups.values()) else ()
    if portal.port in (22, description.ssh.port, *ganglias):
        errors.add(("portal", "port"), f"SSH or Ganglia has port {portal.port} there", "choose another")
    for name, desktop in portal.desktops.items():
        if not errors.lost_in("partitions"):
            path = ("portal", "desktops", name, "partition")
            check_name(desktop.partition, ("partitions",), site.partitions, path, errors)
