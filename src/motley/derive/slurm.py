"""The settings of slurm.conf, cgroup.conf, gres.conf and topology.conf."""

from collections.abc import Iterator, Mapping
from typing import Any

from motley.derive.names import cluster_address
from motley.derive.nodes import NodeKind, node_kinds
from motley.derive.placement import gpu_type_limits, mixed_partitions
from motley.derive.scheduling import partition_settings, scheduling_settings, token_settings
from motley.derive.settings import merge, stated_value, states
from motley.derive.topology import topology_lines, trees
from motley.model.description import Partition
from motley.model.hostlist import fold, fold_in_order
from motley.model.site import Host, Site
from motley.model.units import format_duration

DEFAULT_MEMORY_KEYS = ("DefMemPerCPU", "DefMemPerNode")
CONFINEMENT = {
    "CgroupPlugin": "autodetect",
    "ConstrainCores": "yes",
    "ConstrainRAMSpace": "yes",
    "ConstrainSwapSpace": "yes",
    "ConstrainDevices": "yes",
}
HEALTH_PROGRAM = "/usr/local/sbin/motley-health"


def slurm_tables(site: Site, held: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`held` has the `gres` and gres.conf `lines` that a node keeps until its jobs have ended."""
    kinds = list(_holding(node_kinds(site), held or {}))
    return {
        "controllers": [_controller(site, host) for host in site.controllers],
        "settings": merge(cluster_settings(site), {"GresTypes": "gpu"} if held else {}),
        "nodes": [line for kind in kinds for line in _node_lines(site, kind)],
        "partitions": [_partition_line(site, name, kinds) for name in site.partitions],
        "cgroup": merge(CONFINEMENT, site.description.scheduler.cgroup),
        "gres": [{"NodeName": fold(kind.names), **device} for kind in kinds for device in kind.devices],
        "topology": topology_lines(site) if has_topology(site) else [],
    }


def _holding(kinds: list[NodeKind], held: Mapping[str, Any]) -> Iterator[NodeKind]:
    for kind in kinds:
        if free := [name for name in kind.names if name not in held]:
            yield NodeKind(kind.arch, free, kind.settings, kind.devices)
        for name in (name for name in kind.names if name in held):
            settings = merge({**kind.settings, "Gres": held[name]["gres"]}, {})
            yield NodeKind(kind.arch, [name], settings, held[name]["lines"])


def gres_table(site: Site) -> list[dict[str, Any]]:
    return [
        {"nodes": fold(kind.names), "gres": ",".join(kind.gres), "lines": kind.devices}
        for kind in node_kinds(site)
    ]


def has_topology(site: Site) -> bool:
    """A site that names the plugin itself also brings its own topology.conf."""
    return bool(trees(site)) and not states(site.description.slurm, "TopologyPlugin")


def filters_submissions(site: Site) -> bool:
    description = site.description
    # It refuses users who have been removed. A site's own build may lack Lua, or have its own script.
    has_users = description.users.local or description.users.ldap
    plugins = stated_value(description.slurm, "JobSubmitPlugins")
    is_turned_off = states(description.slurm, "JobSubmitPlugins") and not plugins
    locks_out = has_users and description.scheduler.install and not ("lua" in plugins or is_turned_off)
    return bool(
        description.scheduler.submit_filter or mixed_partitions(site) or gpu_type_limits(site) or locks_out
    )


def conf_servers(site: Site) -> list[str]:
    """Where configless hosts fetch their settings."""
    port = stated_value(site.description.slurm, "SlurmctldPort").partition("-")[0]
    suffix = f":{port}" if port.isdecimal() else ""
    return [cluster_address(site, host) + suffix for host in site.controllers]


def _controller(site: Site, host: Host) -> str:
    address = cluster_address(site, host)
    return host.name if address == host.name else f"{host.name}({address})"


def cluster_settings(site: Site) -> dict[str, str]:
    scheduler, kinds = site.description.scheduler, node_kinds(site)
    derived = {
        "ClusterName": site.name.lower(),
        "SlurmUser": "slurm",
        "AuthType": "auth/munge",
        **token_settings(site, "slurmctld"),
        # The backup takes over in a third more than this. Slurm's own is two minutes.
        "SlurmctldTimeout": 15 if site.controllers[1:] else None,
        "StateSaveLocation": scheduler.state_dir,
        "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
        "SlurmctldPidFile": "/run/slurmctld/slurmctld.pid",
        "SlurmdPidFile": "/run/slurmd.pid",
        "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
        "SlurmdLogFile": "/var/log/slurm/slurmd.log",
        "SlurmctldParameters": "enable_configless" if site.is_configless else None,
        # 2 would also bring back a node that an admin set down.
        "ReturnToService": 1,
        **scheduling_settings(site),
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "ProctrackType": "proctrack/cgroup",
        "TaskPlugin": "task/cgroup,task/affinity",
        "JobAcctGatherType": "jobacct_gather/cgroup",
        "TopologyPlugin": "topology/tree" if has_topology(site) else None,
        "MpiDefault": "pmix",
        "LaunchParameters": "use_interactive_step",
        # RDMA needs the node's locked-memory limit, not the login shell's.
        "PropagateResourceLimitsExcept": "MEMLOCK",
        "GresTypes": ",".join(dict.fromkeys(gres.split(":")[0] for kind in kinds for gres in kind.gres)),
        "JobSubmitPlugins": "lua" if filters_submissions(site) else None,
        # Always named, and always on every node: a node that lacks a newly named script is drained.
        "Prolog": f"{scheduler.conf_dir}/motley-prolog",
        "Epilog": f"{scheduler.conf_dir}/motley-epilog",
        "PrologFlags": "Contain" if site.description.access.only_with_job else None,
    }
    if site.description.health.managed:
        derived["HealthCheckProgram"] = HEALTH_PROGRAM
        derived["HealthCheckInterval"] = site.description.health.interval
        # Spread over the interval, so that the nodes do not all ask the controller at once.
        derived["HealthCheckNodeState"] = "ANY,CYCLE"
    if states(site.description.slurm, "PropagateResourceLimits"):
        del derived["PropagateResourceLimitsExcept"]
    return merge(derived, site.description.slurm)


def _node_lines(site: Site, kind: NodeKind) -> list[dict[str, str]]:
    addresses = {name: cluster_address(site, site.hosts[name]) for name in kind.names}
    by_address = {name: address for name, address in addresses.items() if address != name}
    by_dns = [name for name in addresses if name not in by_address]
    starts = [
        {"NodeName": fold_in_order(by_address), "NodeAddr": fold_in_order(by_address.values())},
        {"NodeName": fold_in_order(by_dns)},
    ]
    return [{**start, **kind.settings} for start in starts if start["NodeName"]]


def _partition_line(site: Site, name: str, kinds: list[NodeKind]) -> dict[str, str]:
    partition, nodes = site.description.partitions.get(name, Partition()), set(site.partitions[name])
    has_own_default = states(partition.slurm | site.description.slurm, *DEFAULT_MEMORY_KEYS)
    # Without a default, a job that states no memory takes all of its node's.
    shares = [
        (kind.number("RealMemory") - kind.number("MemSpecLimit")) // (kind.number("CPUs") or 1)
        for kind in kinds
        if not nodes.isdisjoint(kind.names)
    ]
    derived = {
        "Default": "YES" if name == site.default_partition else None,
        "MaxTime": partition.max_time and format_duration(partition.max_time),
        "DefaultTime": partition.default_time and format_duration(partition.default_time),
        **partition_settings(site, partition),
        "DefMemPerCPU": max(min(shares), 1) if shares and not has_own_default else None,
    }
    return {"PartitionName": name, "Nodes": fold(nodes), **merge(derived, partition.slurm)}
