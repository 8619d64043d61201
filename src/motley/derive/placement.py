"""What the submit filter must know to keep a job on one architecture, and within limits on GPU types."""

from collections import defaultdict
from typing import Any

from motley.derive.nodes import node_types
from motley.derive.scheduling import charging_qos
from motley.grouping import by_key, grouped
from motley.model.hostlist import fold
from motley.model.keys.policy import ANY_GPU, Limited, Resources
from motley.model.rules.policy import partition_qos
from motley.model.site import Site
from motley.model.units import SlurmVersion

# From this release on, a request is written gres/gpu.
SLASHED_GRES = SlurmVersion(23, 11)


def mixed_partitions(site: Site) -> list[str]:
    """Those in which the filter must keep a job to one of the architectures."""
    return [
        name
        for name, nodes in site.partitions.items()
        if len({site.hosts[node].profile.settings.arch for node in nodes}) > 1
        and site.description.scheduler.one_architecture
    ]


def placement_table(site: Site) -> dict[str, Any]:
    offered_in = by_key((node, partition) for partition, nodes in site.partitions.items() for node in nodes)
    types = []
    for node_type in node_types(site):
        by_partitions = grouped(node_type.names, lambda name: tuple(offered_in.get(name, ())))
        # A job may ask for `gpu` or for `gpu:a100`.
        gres = [word.split(":") for word in node_type.gres]
        offered = sorted({parts[0] for parts in gres} | {":".join(parts[:2]) for parts in gres if parts[2:]})
        types += [
            {
                "arch": node_type.arch,
                "nodes": fold(names),
                "partitions": list(partitions),
                "features": node_type.features,
                "gres": offered,
                "gpus": [
                    {"type": parts[1] if parts[2:] else "", "count": int(parts[-1])}
                    for parts in gres
                    if parts[0] == "gpu" and parts[-1].isdecimal()
                ],
            }
            for partitions, names in by_partitions.items()
        ]
    submit_hosts: dict[str, list[str]] = defaultdict(list)
    for profile, hosts in site.profiles.items():
        if (arch := site.arch(profile)) and not profile.has("compute"):
            submit_hosts[arch] += [host.name for host in hosts]
    return {
        "kinds": types,
        "submit_hosts": {arch: fold(names) for arch, names in submit_hosts.items()},
        "may_mix": not site.description.scheduler.one_architecture,
        "gpu_limits": gpu_type_limits(site),
        "charging_qos": charging_qos(site),
        "default_partition": site.default_partition or "",
    }


def gpu_type_limits(site: Site) -> dict[str, Any]:
    """By account, QOS and partition: the most GPUs of each limited type that one job could get.

    Empty where no type has a limit. An account has the limits above it, and `users` has those of its users.
    """
    policy = site.description.policy
    qos = {name: _ceilings(each) for name, each in policy.qos.items()}
    accounts = {
        name: _ceilings(each, *(policy.accounts[above] for above in policy.ancestors(name)))
        for name, each in policy.accounts.items()
    }
    # The filter takes an account that it does not know for one that the directory has made.
    made = (
        part
        for each in policy.from_groups.values()
        for part in (each, *map(policy.accounts.__getitem__, policy.line_from(each.parent)))
    )
    accounts |= {"*": _ceilings(*made)} if policy.from_groups else {}
    users = {
        f"{name}/{'*' if user.startswith('@') else user}": limits
        for name, each in policy.accounts.items()
        for user, member in each.users.items()
        if member.model_fields_set and (limits := _ceilings(member))
    }
    partitions = {
        partition: qos.get(name, {}) for partition, key, name in partition_qos(site) if key.lower() == "qos"
    }
    tables = {"accounts": accounts, "users": users, "qos": qos, "partitions": partitions}
    if not any(limits for table in tables.values() for limits in table.values()):
        return {}
    return tables | {"prefix": "gres/" if site.slurm_version >= SLASHED_GRES else "gres:"}


def _ceilings(*limited: Limited) -> dict[str, int]:
    found: dict[str, int] = {}
    stated = (getattr(each, key) for each in limited for key in sorted(each.model_fields_set))
    for resources in (each for each in stated if isinstance(each, Resources)):
        for model, count in resources.gpus.items():
            if model != ANY_GPU:
                found[model.lower()] = min(count, found.get(model.lower(), count))
    return found
