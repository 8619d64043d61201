"""The settings of slurm.conf, cgroup.conf, gres.conf and topology.conf."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from motley.derive.names import controller_address, node_address
from motley.derive.nodes import NodeType, node_types
from motley.derive.placement import gpu_type_limits, mixed_partitions
from motley.derive.private_tmp import container_lines, container_settings
from motley.derive.scheduling import (
    charging_qos,
    limits_hours,
    partition_settings,
    scheduling_settings,
    token_settings,
)
from motley.derive.slurm_files import brings, plugins_of
from motley.derive.slurm_settings import merge, states
from motley.derive.task_prolog import job_networks, own_task_prolog, task_prolog
from motley.derive.topology import topology_lines, trees
from motley.model.hostlist import fold, fold_in_order
from motley.model.keys.slurm import Partition
from motley.model.resolve import node_set_members
from motley.model.site import Host, Site
from motley.model.slurm_keys import REPEATABLE_KEYS
from motley.model.slurm_values import full_plugin_name, listed, parse_number, per_node_text, stated_value
from motley.model.units import format_duration

DEFAULT_MEMORY_KEYS = ("DefMemPerCPU", "DefMemPerNode")
CONFINEMENT = {
    "CgroupPlugin": "autodetect",
    "ConstrainCores": "yes",
    "ConstrainRAMSpace": "yes",
    "ConstrainSwapSpace": "yes",
    "ConstrainDevices": "yes",
}
USUAL_MOST_TASKS = 512
HEALTH_PROGRAM = "/usr/local/sbin/motley-health"
MAIL_PROGRAM = "/usr/local/sbin/motley-mail"


def slurm_tables(site: Site, held: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`held` has the `gres` and gres.conf `lines` that a node keeps until its jobs have ended."""
    types = list(_with_old_gpus(node_types(site), held or {}))
    scheduler = site.description.scheduler
    settings = merge(cluster_settings(site), {"GresTypes": "gpu"} if held else {})
    repeated = {key: listed(settings.pop(key)) for key in [*settings] if key.lower() in REPEATABLE_KEYS}
    return {
        "controllers": [_controller(site, host) for host in site.controllers],
        "settings": settings,
        "lines": [
            *({key: script} for key, scripts in repeated.items() for script in scripts),
            *({"PowerAction": name, **merge({}, keys)} for name, keys in scheduler.power_actions.items()),
        ],
        "nodes": [line for node_type in types for line in _node_lines(site, node_type)],
        "node_sets": _node_set_lines(site),
        "partitions": [*partition_lines(site).values()],
        "cgroup": merge(CONFINEMENT, scheduler.cgroup),
        "gres": [
            *(merge({}, line) for line in scheduler.gres),
            *({"NodeName": fold(each.names), **device} for each in types for device in each.devices),
        ],
        "topology": _topology(site),
        "job_container": container_lines(site),
        "networks": job_networks(site),
        "own_task_prolog": own_task_prolog(site),
        # A site that names the plugin itself may have its own file on the hosts.
        "keeps_topology": bool(site.slurm_setting("TopologyPlugin")),
    }


def _with_old_gpus(types: list[NodeType], held: Mapping[str, Any]) -> Iterator[NodeType]:
    for node_type in types:
        if free := [name for name in node_type.names if name not in held]:
            yield NodeType(node_type.arch, free, node_type.settings, node_type.devices)
        for name in (name for name in node_type.names if name in held):
            settings = merge({**node_type.settings, "Gres": held[name]["gres"]}, {})
            yield NodeType(node_type.arch, [name], settings, held[name]["lines"])


def gres_table(site: Site) -> list[dict[str, Any]]:
    return [
        {"nodes": fold(node_type.names), "gres": ",".join(node_type.gres), "lines": node_type.devices}
        for node_type in node_types(site)
    ]


def has_topology(site: Site) -> bool:
    """Whether Slurm is told of the site's switches."""
    stated = site.description.slurm
    is_tree = not states(stated, "TopologyPlugin") or plugins_of(stated, "TopologyPlugin") == ["tree"]
    return bool(trees(site)) and is_tree and not brings(site, "topology.conf", "topology.yaml")


def _topology(site: Site) -> list[dict[str, str]]:
    if has_topology(site):
        return topology_lines(site)
    is_tree = plugins_of(site.description.slurm, "TopologyPlugin") == ["tree"]
    if not is_tree or brings(site, "topology.conf", "topology.yaml"):
        return []
    return [{"SwitchName": "unplaced", "Nodes": fold(node.name for node in site.with_role("compute"))}]


def lacks_submit_script(site: Site) -> bool:
    """The site turns the plugin on, and slurmctld does not start without a script for it."""
    has_lua = "lua" in plugins_of(site.description.slurm, "JobSubmitPlugins")
    return has_lua and not filters_submissions(site) and not brings(site, "job_submit.lua")


def filters_submissions(site: Site) -> bool:
    description = site.description
    # It refuses users who have been removed. A site's own build may lack Lua, or have its own script.
    has_users = description.users.local or description.users.has_directory
    plugins = stated_value(description.slurm, "JobSubmitPlugins")
    is_turned_off = states(description.slurm, "JobSubmitPlugins") and not plugins
    locks_out = has_users and description.scheduler.install and not ("lua" in plugins or is_turned_off)
    has_work = mixed_partitions(site) or gpu_type_limits(site) or charging_qos(site)
    return bool(description.scheduler.submit_filter or has_work or locks_out)


def conf_servers(site: Site) -> list[str]:
    """Where configless hosts fetch their settings."""
    port = stated_value(site.description.slurm, "SlurmctldPort").partition("-")[0]
    suffix = f":{port}" if port.isdecimal() else ""
    return [controller_address(site, host) + suffix for host in site.controllers]


def _controller(site: Site, host: Host) -> str:
    address = controller_address(site, host)
    return host.name if address == host.name else f"{host.name}({address})"


def cluster_settings(site: Site) -> dict[str, str]:
    scheduler, types = site.description.scheduler, node_types(site)
    stated = {key: full_plugin_name(key, value) for key, value in site.description.slurm.items()}
    most_cpus = max((node_type.cpus for node_type in types), default=0)
    derived = {
        "ClusterName": site.name.lower(),
        "SlurmUser": scheduler.user,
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
        # Else a job that none of its partitions allows would wait for ever.
        "EnforcePartLimits": "ANY",
        # A job that has much to write back or to delete takes longer to end than Slurm's own minute.
        "UnkillableStepTimeout": 600,
        **_mail(site),
        **scheduling_settings(site),
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Memory" if selects_linear(stated) else "CR_Core_Memory",
        "MaxTasksPerNode": most_cpus if most_cpus > USUAL_MOST_TASKS else None,
        "ProctrackType": "proctrack/cgroup",
        "TaskPlugin": "task/cgroup,task/affinity",
        "JobAcctGatherType": "jobacct_gather/cgroup",
        "TopologyPlugin": "topology/tree" if has_topology(site) else None,
        "MpiDefault": "pmix",
        "LaunchParameters": "use_interactive_step",
        # RDMA needs the node's locked-memory limit, not the login shell's.
        "PropagateResourceLimitsExcept": "MEMLOCK",
        "GresTypes": ",".join(dict.fromkeys(gres.split(":")[0] for each in types for gres in each.gres)),
        "JobSubmitPlugins": "lua" if filters_submissions(site) else None,
        # Always named, and always on every node: a node that lacks a newly named script is drained.
        "Prolog": f"{scheduler.conf_dir}/motley-prolog",
        "Epilog": f"{scheduler.conf_dir}/motley-epilog",
        "PrologFlags": "Contain" if _needs_containing(site) else None,
        **container_settings(site),
    }
    if site.description.health.managed:
        derived["HealthCheckProgram"] = HEALTH_PROGRAM
        derived["HealthCheckInterval"] = site.description.health.interval
        # Spread over the interval, so that the nodes do not all ask the controller at once.
        derived["HealthCheckNodeState"] = "ANY,CYCLE"
    if script := task_prolog(site):
        # It runs the site's own.
        derived["TaskProlog"] = script
        stated = {key: value for key, value in stated.items() if key.lower() != "taskprolog"}
    return merge(derived, stated)


def _mail(site: Site) -> dict[str, str]:
    return {"MailProg": MAIL_PROGRAM, "MailDomain": mail.domain} if (mail := site.description.mail) else {}


def selects_linear(settings: Mapping[str, str]) -> bool:
    plugins = plugins_of(settings, "SelectType")
    # Cray's plugin leaves the choice of nodes to select/linear, unless it is told of another.
    has_other = "other_cons_" in stated_value(settings, "SelectTypeParameters").lower()
    return plugins == ["linear"] or (plugins == ["cray_aries"] and not has_other)


def _needs_containing(site: Site) -> bool:
    stated = site.description.slurm
    is_implied = {"x11", "runinjob"} & {*listed(site.slurm_setting("PrologFlags").lower())}
    needs = (
        *plugins_of(stated, "JobContainerType"),
        *plugins_of(stated, "NamespaceType"),
        "enable_stepmgr" in listed(site.slurm_setting("SlurmctldParameters").lower()),
    )
    return site.only_with_job or site.description.scheduler.private_tmp or (any(needs) and not is_implied)


def _node_lines(site: Site, node_type: NodeType) -> list[dict[str, str]]:
    """Nodes share a line if they have the same keys of their own."""
    by_keys: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
    for host in map(site.hosts.__getitem__, node_type.names):
        own = {"NodeAddr": node_address(site, host), **host.slurm}
        if own["NodeAddr"] == own.get("NodeHostname", host.name):
            del own["NodeAddr"]
        by_keys.setdefault(tuple(own), {})[host.name] = own
    return [
        {
            "NodeName": fold_in_order(hosts),
            **{key: per_node_text(key, [own[key] for own in hosts.values()]) for key in keys},
            **node_type.settings,
        }
        for keys, hosts in sorted(by_keys.items(), reverse=True)
    ]


def _node_set_lines(site: Site) -> list[dict[str, str]]:
    return [
        merge({"NodeSet": name, "Nodes": fold(each.hosts), "Feature": each.feature}, {})
        for name, each in site.description.node_sets.items()
    ]


def partition_lines(site: Site) -> dict[str, dict[str, str]]:
    types = node_types(site)
    return {name: _partition_line(site, name, types) for name in site.partitions}


def _partition_line(site: Site, name: str, types: list[NodeType]) -> dict[str, str]:
    partition, nodes = site.description.partitions.get(name, Partition()), set(site.partitions[name])
    # Else Slurm would give a job all the hours of its budget as its time limit, and then refuse it.
    default_time = partition.default_time or (partition.max_time if limits_hours(site) else None)
    derived = {
        "Default": "YES" if name == site.default_partition else None,
        "MaxTime": partition.max_time and format_duration(partition.max_time),
        "DefaultTime": default_time and format_duration(default_time),
        **partition_settings(site, partition),
        "DefMemPerCPU": _default_memory(site, partition, [each for each in types if nodes & {*each.names}]),
    }
    # On a partition's own line, Slurm takes this ALL for a host's name, and lets nobody submit.
    stated = {
        key: value for key, value in partition.slurm.items() if f"{key}={value}".lower() != "allocnodes=all"
    }
    return {"PartitionName": name, "Nodes": _offered(site, partition, nodes), **merge(derived, stated)}


def _offered(site: Site, partition: Partition, nodes: set[str]) -> str:
    """Only ALL and a node set take in a node that joins later."""
    if site.takes_dynamic_nodes and partition.takes_all and not partition.exclude:
        return "ALL"
    in_sets = (node_set_members(site.description, site.hosts, name) for name in partition.node_sets)
    return ",".join(filter(None, [*partition.node_sets, fold(nodes.difference(*in_sets))]))


def memory_rule(bound: str, partition: Mapping[str, str], cluster: Mapping[str, str]) -> tuple[str, int]:
    """The key of Def or Max that counts in a partition, and its MiB. These are 0 where there is none."""
    for settings, key in itertools.product((partition, cluster), (f"{bound}MemPerNode", f"{bound}MemPerCPU")):
        if 0 < (amount := parse_number(stated_value(settings, key) or "0")) < 2**63:
            return key, amount
    return "", 0


def _default_memory(site: Site, partition: Partition, types: list[NodeType]) -> int | None:
    """Without a default, a job that states no memory takes all of its node's."""
    if not types or states(partition.slurm | site.description.slurm, *DEFAULT_MEMORY_KEYS):
        return None
    key, limit = memory_rule("Max", partition.slurm, site.description.slurm)
    shares = [node_type.memory // node_type.cpus for node_type in types]
    if limit:
        shares += [limit // (node_type.cpus if key == "MaxMemPerNode" else 1) for node_type in types]
    return max(min(shares), 1)
