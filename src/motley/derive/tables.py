"""Values that grow with the cluster. Roles fetch them by lookup, so host variables stay small."""

from collections.abc import Callable
from typing import Any

from motley.derive import (
    access,
    alerts,
    cluster_ssh,
    ethernet,
    lnet,
    monitoring,
    names,
    networks,
    placement,
    policy,
    portal,
    provisioning,
    scheduling,
    shares,
    slurm,
    task_prolog,
    user_scratch,
    users,
)
from motley.derive.nodes import node_types
from motley.derive.topology import trees
from motley.model.site import Host, Site


def _offline(site: Site) -> dict[str, str]:
    nodes = site.with_role("compute")
    return {node.name: reason for node in nodes if (reason := node.profile.settings.offline)}


def _kept(site: Site) -> dict[str, Any]:
    """All that jobs depend on."""
    lines = slurm.partition_lines(site)
    return {
        "nodes": {node.name: names.node_address(site, node) for node in site.with_role("compute")},
        "node_types": [{"names": each.names, "settings": each.settings} for each in node_types(site)],
        "partitions": {
            name: {"nodes": [*nodes], "settings": lines[name]} for name, nodes in site.partitions.items()
        },
        "node_sets": {name: each.feature or "" for name, each in site.description.node_sets.items()},
        "islands": [sorted(tree.nodes) for tree in trees(site)] if slurm.has_topology(site) else [],
        "settings": slurm.cluster_settings(site),
        "policy": policy.policy_table(site),
        "users": [{"name": name, "uid": user.uid} for name, user in site.description.users.local.items()],
        "has_directory": site.description.users.has_directory,
    }


def _members(site: Site) -> dict[str, Any]:
    """No daemons are known of a host that is not managed."""
    members: dict[str, Any] = {}
    for profile, hosts in site.profiles.items():
        wanted = {
            "slurmd": profile.has("compute"),
            "sackd": profile.has("login") and not profile.has("compute"),
            "slurmctld": profile.has("controller"),
            "slurmdbd": scheduling.runs_slurmdbd(site, hosts[0]),
            "munge": profile.uses_slurm or profile.has("database"),
        }
        daemons = [name for name in wanted if wanted[name]] if profile.group.managed else None
        members |= {
            host.name: {
                "address": names.ssh_address(site, host),
                "node_address": names.node_address(site, host) if wanted["slurmd"] else "",
                "daemons": daemons,
            }
            for host in hosts
        }
    return members


SITE_TABLES: dict[str, Callable[[Site], Any]] = {
    "alerts": alerts.alerts_table,
    "ganglia": monitoring.ganglia_table,
    "gres": slurm.gres_table,
    "groups": users.unix_groups,
    "hosts": names.hosts_table,
    "kept": _kept,
    "members": _members,
    "offline": _offline,
    "placement": placement.placement_table,
    "policy": policy.policy_table,
    "portal": portal.portal_table,
    "provisioner": provisioning.provisioner_table,
    "slurm": slurm.slurm_tables,
    "ssh_clients": cluster_ssh.client_names,
    "task_prolog": task_prolog.first_use,
    "traffic": access.traffic_table,
}
HOST_TABLES: dict[str, Callable[[Site, Host], Any]] = {
    "ethernet": ethernet.links,
    "exports": shares.exports,
    "ipoib": networks.ipoib_interfaces,
    "lnet": lnet.lnet_config,
    "scratch_users": user_scratch.scratch_users,
    "ssh_names": cluster_ssh.own_names,
    "users": users.local_users,
}
