"""What the portal needs of the rest of the site."""

import re

from motley.model.errors import Errors, nearest
from motley.model.keys.monitoring import GANGLIA_TLS_PORT
from motley.model.keys.portal import App
from motley.model.resolve import check_name
from motley.model.rules.monitoring import check_certificate
from motley.model.site import Site
from motley.model.units import SlurmVersion
from motley.model.web_apps import READY, web_apps

PORT = r"--port\b|[ :][0-9]{4,5}\b"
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
    for key in ("port", *["apps_port"] * bool(portal.apps)):
        if (port := getattr(portal, key)) in (22, description.ssh.port, *ganglias):
            errors.add(("portal", key), f"SSH or Ganglia has port {port} there", "choose another")
    if portal.apps and portal.apps_port == portal.port:
        errors.add(("portal", "apps_port"), f"the portal itself has port {portal.port}", "choose another")
    for name, app in web_apps(portal).items():
        if not errors.is_damaged("portal", "apps", name):
            _check_app(site, name, app, errors)
    for name, desktop in portal.desktops.items():
        if not errors.lost_in("partitions"):
            path = ("portal", "desktops", name, "partition")
            check_name(desktop.partition, ("partitions",), site.partitions, path, errors)


def _check_app(site: Site, name: str, app: App, errors: Errors) -> None:
    path, software = ("portal", "apps", name), site.description.software
    if not app.command:
        hint = f'did you mean "{meant}"?' if (meant := nearest(name, READY)) else "add `command`"
        errors.add(path, f"is not one of {', '.join(READY)}, and has no command", hint)
    elif name in READY and app.command == READY[name].command and not errors.is_damaged("software"):
        (module,) = READY[name].modules
        if not (software and module in software.applications):
            errors.add(path, f"needs the module {module}", "add that to `software.applications`")
        elif module not in (each.partition("/")[0] for each in app.modules):
            errors.add((*path, "modules"), f"lacks {module}", "add it")
    if "MOTLEY_APP_" not in app.command and re.search(PORT, app.command):
        errors.warn(
            (*path, "command"), "it seems to listen on a port", "have it listen on $MOTLEY_APP_SOCKET"
        )
    for partition in app.partitions if not errors.lost_in("partitions") else ():
        check_name(partition, ("partitions",), site.partitions, (*path, "partitions"), errors)
