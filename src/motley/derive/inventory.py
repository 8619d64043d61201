"""The site as Ansible's groups and variables. Values are JSON types, and do not grow with the cluster."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from motley.derive import (
    access,
    alerts,
    backups,
    cluster_ssh,
    directory,
    gpus,
    job_usage,
    lnet,
    monitoring,
    names,
    networks,
    policy,
    portal,
    private_tmp,
    repositories,
    scheduling,
    shares,
    slurm,
    slurm_files,
    software,
    user_scratch,
    users,
)
from motley.derive.nodes import node_type
from motley.derive.roles import ansible_roles, holds_slurm_conf, left_to_site
from motley.grouping import grouped
from motley.model.description import RoleName, SiteFile
from motley.model.rules.policy import partition_qos
from motley.model.site import Host, Site
from motley.model.units import LIVE_RECONFIGURE


@dataclass(frozen=True)
class Inventory:
    variables: dict[str, Any]
    # Members are groups where a whole group belongs, which keeps a large inventory cheap; else hosts.
    groups: dict[str, list[str]]
    hosts: dict[str, dict[str, Any]]


def inventory(site: Site) -> Inventory:
    groups: dict[str, list[str]] = {name: [] for name in site.description.groups}
    motley_groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    hosts: dict[str, dict[str, Any]] = {name: {} for name in site.hosts}
    for of_type in hosts_by_type(site):
        site_group, variables = of_type[0].profile.group_name, _host_variables(site, of_type[0])
        for host in of_type:
            hosts[host.name] = {"ansible_host": names.ssh_address(site, host), **variables}
        members = [host.name for host in of_type]
        for name, is_member in _memberships(site, of_type[0]).items():
            motley_groups[f"motley_{name}"][site_group] += members if is_member else []
    for host in site.hosts.values():
        groups[host.profile.group_name].append(host.name)
    for name, by_group in motley_groups.items():
        groups[name] = [
            member
            for group, members in by_group.items()
            for member in ([group] if len(members) == len(groups[group]) else members)
        ]
    groups["motley_primary"] = [site.controllers[0].name]
    # Slurm may have a node of this name, which to Ansible is the admin's machine.
    if hosts.pop("localhost", None):
        groups = {name: [each for each in members if each != "localhost"] for name, members in groups.items()}
    return Inventory(_site_variables(site), groups, hosts)


def secret_store(site: Site) -> dict[str, str]:
    secrets = site.description.secrets
    password_file = secrets.password_file or f"~/.config/motley/{site.name}.vault-password"
    return {"folder": str(site.path(secrets.folder)), "password_file": str(site.path(password_file))}


def hosts_by_type(site: Site) -> list[list[Host]]:
    """The hosts of one list have the same roles and variables."""
    special = shares.servers(site) | networks.subnet_managers(site) | {host.name for host in site.controllers}
    special |= software.special_hosts(site) | {host.name for host in site.with_role("monitor")}
    special |= {host.name for host in site.with_role("database")}
    special |= {site.provisioner.name} if site.provisioner else set()
    special |= {host.name for host in (site.alerts_host, site.alerts_watcher) if host}
    special |= {name for share in site.shares if (name := shares.writer(site, share))}
    firsts = (hosts[0] for profile, hosts in site.profiles.items() if profile.has_nvidia_gpus)
    special |= {host.name for host in firsts if gpus.is_driver_canary(site, host)}
    sets = [[site.hosts[name]] for name in sorted(special)]
    sets += [[host for host in hosts if host.name not in special] for hosts in site.profiles.values()]
    # A partition with desktops or web applications may take only some of a group's hosts.
    desktops, apps = portal.desktop_packages(site), portal.app_nodes(site)
    parts = (grouped(hosts, lambda host: (desktops.get(host.name), host.name in apps)) for hosts in sets)
    return [part for each in parts for part in each.values()]


def _memberships(site: Site, host: Host) -> dict[str, bool]:
    group = host.profile.group
    return {
        "managed": group.managed,
        "offline": bool(host.profile.settings.offline),
        "handed_over": not group.managed and site.runs_lnet(host.profile),
        # Preflight fills it.
        "unfit": False,
        **{role: group.managed and role in group.roles for role in get_args(RoleName)},
        **ansible_roles(site, host),
    }


def _host_variables(site: Site, host: Host) -> dict[str, Any]:
    profile, settings = host.profile, host.profile.settings
    slurms, roles = slurm_files.slurms_files(site, profile), ansible_roles(site, host)
    description, holds_conf = site.description, holds_slurm_conf(site, host)
    described = {
        "group": profile.group_name,
        "roles": list(profile.group.roles),
        "os": profile.os,
        "arch": site.arch(profile) or "",
        "kernel": settings.pinned_kernel or "",
        "repositories": repositories.sources(site, profile.os, site.arch(profile)),
        "pinned_slurm": repositories.pinned_slurm(site, profile.os),
        "holds_slurm_conf": holds_conf,
        "slurm_conf": f"{description.scheduler.conf_dir if holds_conf else '/run/slurm/conf'}/slurm.conf",
        "runs_sackd": not holds_conf and not profile.has("compute"),
        "has_external_database": roles["slurmdbd"] and bool(description.accounting.server),
        "daemon_uids": _daemon_uids(site, roles),
        "traffic": {"roles": list(profile.group.roles), "is_managed": roles["firewall"]},
        "left_to_site": left_to_site(site, host),
        "is_primary": host is site.controllers[0],
        "mounts": shares.mounts(site, host),
        **({"fabric": networks.fabric_variables(site, host)} if site.fabrics_of(profile) else {}),
        **({"lustre": lnet.lustre_variables(site, profile)} if site.runs_lnet(profile) else {}),
        **({"software": software.software_variables(site, host)} if roles["modules"] else {}),
        **({"nvidia": gpus.nvidia_variables(site, profile)} if gpus.has_nvidia_role(profile) else {}),
        **({"is_driver_canary": gpus.is_driver_canary(site, host)} if profile.has_nvidia_gpus else {}),
        **({"metrics": monitoring.metrics_variables(site, host)} if monitoring.is_monitored(site) else {}),
        **({"job_usage": job_usage.job_usage_variables(site, host)} if roles["job_usage"] else {}),
        **({"user_scratch": user_scratch.scratch_variables(site, host)} if roles["user_scratch"] else {}),
        **({"ssh": cluster_ssh.ssh_variables(site, profile)} if roles["cluster_ssh"] else {}),
        **({"per_user": settings.per_user.model_dump(exclude_none=True)} if settings.per_user else {}),
        **({"scratch": private_tmp.scratch_variables(profile)} if roles["scratch"] else {}),
        **({"members": directory.member_variables(site, host)} if roles["members"] else {}),
        **({"is_alerts_watcher": host is site.alerts_watcher} if roles["alerts"] else {}),
        "is_serving": host is site.serving_controller,
        "desktop_packages": list(portal.desktop_packages(site).get(host.name, ())),
        "admitted": directory.admitted(site, host),
        "is_for_admins": users.is_for_admins(site, host),
        "firewall_rules": access.firewall_rules(site, host),
        "backup": backups.backup_variables(site, host),
        "expected": monitoring.expectations(site, profile),
        "is_managed": profile.group.managed,
        "packages": list(settings.packages),
        "files": [_file(site, file) for file in settings.files if file not in slurms],
        "slurm_files": [_file(site, file) for file in slurms],
        "slurm_flaw": repositories.slurm_flaw(site, profile),
        "lacks_gpu_files": profile.has("compute") and node_type(site, profile).lacks_gpu_files(site),
        "site_roles": [str(site.folder / "roles" / role) for role in settings.ansible_roles],
    }
    # As a host variable, so that no group_vars file can undo it.
    refusal = {"ansible_connection": "motley.hpc.refuse"} if description.example else {}
    return {"motley_host": described, **refusal}


def _daemon_uids(site: Site, roles: dict[str, bool]) -> dict[str, int]:
    """Of the accounts that its roles make, beside the role slurm's."""
    tree = site.description.software
    uids = {"slurm": site.description.scheduler.uid} if roles["slurmdbd"] else {}
    return uids | ({"motley-software": tree.uid} if tree and roles["modules"] else {})


def _file(site: Site, file: SiteFile) -> dict[str, Any]:
    source = {"source": str(site.path(file.source))} if file.source else {}
    return file.model_dump(exclude_none=True) | source


def _site_variables(site: Site) -> dict[str, Any]:
    description = site.description
    ssh, ldap = description.ssh, description.users.ldap
    ca_file = str(site.path(ldap.ca_file)) if ldap and ldap.ca_file else ""
    connection = {
        "ansible_user": ssh.user,
        "ansible_port": ssh.port,
        "ansible_ssh_private_key_file": ssh.key and str(site.path(ssh.key)),
        "ansible_ssh_common_args": names.ssh_arguments(site),
        "ansible_host_key_checking": True,
        # Root may not be able to read a home on a share.
        "ansible_remote_tmp": None if ssh.user == "root" else "/var/tmp",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    return {
        **{key: value for key, value in connection.items() if value is not None},
        "motley_site": {"name": site.name, "file": str(site.file), "example": description.example},
        "motley_secrets": secret_store(site),
        "motley_time": {
            "controllers": [names.cluster_address(site, host) for host in site.controllers],
            "clients": access.time_and_metrics_senders(site),
            **({} if description.time.servers is None else {"servers": list(description.time.servers)}),
        },
        "motley_ldap": ldap.model_dump(mode="json", exclude_none=True) | {"ca_file": ca_file} if ldap else {},
        "motley_ad": directory.ad_variables(site),
        "motley_mail": alerts.mail_variables(site),
        "motley_budgets": directory.budget_variables(site),
        "motley_admins": list(description.access.admins),
        "motley_tools": list(description.login.tools),
        "motley_monitoring": description.monitoring.model_dump(mode="json")
        | {"prometheus": site.exports_metrics},
        "motley_scheduler": _scheduler(site),
        "motley_database": scheduling.database_variables(site) if site.database_host else {},
        "motley_licences": policy.remote_licences(site),
    }


def _scheduler(site: Site) -> dict[str, Any]:
    scheduler, settings = site.description.scheduler, slurm.cluster_settings(site)
    named_qos = {name for _, _, name in partition_qos(site)}
    return {
        "controller_log": settings.get("SlurmctldLogFile", ""),
        "node_log": settings.get("SlurmdLogFile", ""),
        **scheduler.model_dump(include={"install", "prefix", "conf_dir", "state_dir", "uid", "user"}),
        "foreign_logs": slurm_files.foreign_logs(settings),
        "spool": settings.get("SlurmdSpoolDir", "/var/spool/slurmd"),
        "plugins": slurm_files.stated_plugins(site),
        "mpi": "".join(slurm_files.plugins_of(settings, "MpiDefault")),
        "lacks_submit_script": slurm.lacks_submit_script(site),
        "version": str(site.slurm_version),
        "partition_qos": sorted(site.description.policy.qos.keys() & named_qos),
        "origin": repositories.slurm_origin(site),
        **repositories.slurm_source(site),
        "reconfigures_live": site.slurm_version >= LIVE_RECONFIGURE,
        "controller": site.serving_controller.name,
        "conf_servers": slurm.conf_servers(site),
        "filters_submissions": slurm.filters_submissions(site),
        "submit_filter": str(site.path(scheduler.submit_filter)) if scheduler.submit_filter else "",
        "takes_tokens": site.description.access.tokens,
        "prologs": _scripts(site, scheduler.prologs),
        "epilogs": _scripts(site, scheduler.epilogs),
    }


def _scripts(site: Site, scripts: tuple[str, ...]) -> list[dict[str, str]]:
    found = []
    for position, script in enumerate(scripts, start=1):
        name = re.sub("[^A-Za-z0-9._-]", "_", Path(script).name)
        found.append({"name": f"{position:02}-{name}", "source": str(site.path(script))})
    return found
