"""The cluster as `show` tells it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from motley.derive.nodes import NodeType, node_types
from motley.derive.policy import policy_table
from motley.derive.scheduling import database_variables
from motley.derive.slurm import partition_lines
from motley.grouping import grouped
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.model.units import counted, format_size

HOST_HEADINGS = ("Hosts", "Group", "Roles", "Arch", "CPUs", "Memory", "GRES", "Features", "Note")


def summary(site: Site, hosts: list[Host]) -> dict[str, Any]:
    type_of = {name: node_type for node_type in node_types(site) for name in node_type.names}
    members = {name: set(nodes) for name, nodes in site.partitions.items()}
    return {
        "name": site.name,
        "slurm_version": str(site.slurm_version),
        "hosts": {
            host.name: _host(site, host, type_of.get(host.name))
            | {"partitions": [name for name, nodes in members.items() if host.name in nodes]}
            for host in hosts
        },
        "partitions": {
            name: {
                "nodes": line["Nodes"],
                "size": len(members[name]),
                "default": "Default" in line,
                "max_time": line.get("MaxTime", "UNLIMITED"),
                "architectures": sorted({type_of[node].arch for node in members[name]}),
            }
            for name, line in partition_lines(site).items()
        },
        "slurmdbd": _slurmdbd(site),
        "policy": policy_table(site),
    }


def _slurmdbd(site: Site) -> dict[str, Any] | None:
    if not site.database_host:
        return None
    return {"host": site.database_host.name, "settings": database_variables(site)["settings"]}


def policy_rows(policy: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Of a summary's policy. Members are counted, as there may be thousands."""
    database, follows = policy["database"], policy.get("follows", {})
    members = Counter(name.partition("/")[0] for name in database.get("member", ()))
    for name, fields in database.get("account", {}).items():
        people = [counted(members[name], "user")] * bool(members[name])
        people += [f"@{group}" for group in follows.get("groups", {}).get(name, ())]
        yield "account", name, "; ".join(filter(None, (", ".join(people), _settings(fields))))
    for each in follows.get("patterns", ()):
        yield "account", each["pattern"], f"one for each such group; {_settings(each['fields'])}"
    for kind, label in (("qos", "QOS"), ("licence", "licence")):
        yield from ((label, name, _settings(fields)) for name, fields in database.get(kind, {}).items())
    for name, each in policy["reservations"].items():
        when = " ".join(filter(None, (each["repeat"].lower(), each.get("date"), each["clock"]))) or "always"
        yield (
            "reservation",
            name,
            f"{each['nodes']} for {','.join(each['users'] or each['accounts'])}; {when}",
        )


def _settings(fields: dict[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in fields.items())


def _host(site: Site, host: Host, node_type: NodeType | None) -> dict[str, Any]:
    profile = host.profile
    return {
        "group": profile.group_name,
        "roles": list(profile.group.roles),
        "managed": profile.group.managed,
        "offline": profile.settings.offline or None,
        "os": profile.os,
        "arch": site.arch(profile),
        "memory_mib": profile.settings.memory,
        "addresses": {network: str(address) for network, address in host.addresses.items()},
        "cpus": node_type and node_type.number("CPUs"),
        "real_memory_mib": node_type and node_type.number("RealMemory"),
        "weight": node_type and node_type.number("Weight"),
        "gres": node_type.gres if node_type else [],
        "features": node_type.features if node_type else [],
    }


def host_rows(hosts: dict[str, dict[str, Any]]) -> list[tuple[str, ...]]:
    """Of a summary's hosts. Hosts of one type share a row."""
    return [(fold(names), *row) for row, names in grouped(hosts, lambda name: _cells(hosts[name])).items()]


def _cells(host: dict[str, Any]) -> tuple[str, ...]:
    memory = host["memory_mib"] or host["real_memory_mib"]
    roles, gres, features = (" ".join(host[key]) for key in ("roles", "gres", "features"))
    cpus, size = str(host["cpus"] or ""), format_size(memory) if memory else ""
    note = f"offline: {host['offline']}" if host["offline"] else "" if host["managed"] else "not managed"
    return host["group"], roles, host["arch"] or "", cpus, size, gres, features, note
