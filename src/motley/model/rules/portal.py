"""What the portal needs of the rest of the site."""

from motley.model.keys.watching import GANGLIA_TLS_PORT
from motley.model.mistakes import Findings
from motley.model.resolve import check_name
from motley.model.site import Site
from motley.model.units import SlurmVersion

REST_STANDS_ALONE = SlurmVersion(24, 5)


def check(site: Site, findings: Findings) -> None:
    description, portal = site.description, site.description.portal
    groups = {name: group for name, group in description.groups.items() if "portal" in group.roles}
    if portal.model_fields_set and not groups and not findings.lost_in("groups"):
        findings.add(("portal",), "no host runs the portal", "give a login node's group the role portal")
    for name in (name for name, group in groups.items() if "login" not in group.roles):
        findings.add(("groups", name, "roles"), "the portal runs only on a login node", "add the role login")
    if bool(portal.certificate) != bool(portal.key) and not findings.lost_in("portal"):
        given, missing = ("certificate", "key") if portal.certificate else ("key", "certificate")
        findings.add(("portal", given), f"it comes without its {missing}", f"give `{missing}` too")
    if portal.rest and not description.access.tokens and not findings.is_lost("access", "tokens"):
        findings.add(("portal", "rest"), "Slurm takes no tokens", "set `access: {tokens: true}`")
    if portal.rest and not site.database_host and site.slurm_version < REST_STANDS_ALONE:
        problem = f"the slurmrestd of Slurm {site.slurm_version} does not start without accounting"
        findings.add(("portal", "rest"), problem, "give one host the role database")
    ganglias = (80, GANGLIA_TLS_PORT) if any("monitor" in group.roles for group in groups.values()) else ()
    if portal.port in (22, description.ssh.port, *ganglias):
        findings.add(("portal", "port"), f"SSH or Ganglia has port {portal.port} there", "choose another")
    for name, desktop in portal.desktops.items():
        if not findings.lost_in("partitions"):
            path = ("portal", "desktops", name, "partition")
            check_name(desktop.partition, ("partitions",), site.partitions, path, findings)
