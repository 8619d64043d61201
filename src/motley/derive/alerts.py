"""What each host watches for the alerts, what Prometheus reads, and where mail goes."""

from typing import Any

from motley.derive.backups import backed_up_parts
from motley.derive.names import cluster_address
from motley.derive.private_tmp import BASE
from motley.derive.shares import mounts
from motley.model.keys.alerts import STORED
from motley.model.site import Host, Site

EXPORTER_PORT = 9100
# By label, the role that gives a host that label.
LABELS = {"controller": "controller", "database": "database", "router": "lnet_router"}


def mail_variables(site: Site) -> dict[str, Any]:
    if not (mail := site.description.mail):
        return {}
    stated = {"domain": mail.domain, "sender": mail.sender or f"slurm@{mail.domain}", "user": mail.user or ""}
    return mail.relay._asdict() | stated | {"uses_tls": mail.uses_tls}


def targets(site: Site) -> list[dict[str, Any]]:
    """As Prometheus's file_sd takes them."""
    return [_target(site, host) for host in site.hosts.values() if host.profile.is_in_service]


def _target(site: Site, host: Host) -> dict[str, Any]:
    marks = [label for label, role in LABELS.items() if host.profile.has(role)]
    marks += ["watcher"] * (host is site.alerts_watcher)
    labels = {"job": "motley", "cluster": site.name, "host": host.name} | dict.fromkeys(marks, "yes")
    return {"targets": [f"{cluster_address(site, host)}:{EXPORTER_PORT}"], "labels": labels}


def alerts_table(site: Site) -> dict[str, Any]:
    alerts, host = site.description.alerts, site.alerts_host
    if not alerts or not host:
        return {}
    return {
        "targets": targets(site),
        "watched": [_target(site, host)] if host.profile.is_in_service else [],
        "mail": list(alerts.mail),
        "webhook": alerts.webhook or "",
        "webhook_is_stored": alerts.webhook == STORED,
    }


def watched(site: Site, host: Host) -> dict[str, Any]:
    """For the host's collector."""
    description, profile, backup = site.description, host.profile, site.backups
    is_backed_up = backup and backup.at and backed_up_parts(site, host)
    services = {
        "slurmctld": profile.has("controller"),
        "accounting": profile.has("controller") and site.database_host,
        "prometheus": host in (site.alerts_host, site.alerts_watcher),
        "alertmanager": host in (site.alerts_host, site.alerts_watcher),
    }
    disks = [*profile.settings.health.disks]
    disks += [description.scheduler.state_dir] * profile.has("controller")
    disks += ["/var/lib/mysql"] * (host is site.database_host)
    disks += [backup.folder] if backup and is_backed_up else []
    certificates = [description.portal.certificate] * profile.has("portal")
    certificates += [description.monitoring.certificate] * profile.has("monitor")
    certificates += ["/etc/sssd/motley-ca.pem"] * bool(
        description.users.ldap and description.users.ldap.ca_file and profile.has("controller")
    )
    paths = [each["path"] for each in mounts(site, host)]
    return {
        "services": [name for name, is_there in services.items() if is_there],
        "mounts": paths,
        # A job may fill its own /tmp.
        "shares": [path for path in paths if path != BASE],
        "disks": [path for path in dict.fromkeys(disks) if not site.share_holding(path, host)],
        "backups": f"{backup.folder}/{site.name}-{host.name}-" if backup and is_backed_up else "",
        "certificates": [*filter(None, certificates)],
        "reads_xid": profile.has_nvidia_gpus,
    }
