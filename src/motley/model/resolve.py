"""From groups, overrides and partitions to single hosts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from motley.model.addresses import assign_addresses
from motley.model.description import Additions, Description, Override, SiteFile
from motley.model.discovered import MeasuredType, NodeTypes
from motley.model.errors import Errors, KeyPath, suggest
from motley.model.gpus import placed
from motley.model.hostlist import Hostlist, brief
from motley.model.keys.nodes import Cpu
from motley.model.keys.section import Section
from motley.model.keys.slurm import Partition
from motley.model.permissions import no_wider_than
from motley.model.site import Host, Profile, Site
from motley.model.sizes import refuse_oversize
from motley.model.slurm_keys import PER_NODE_KEYS
from motley.model.slurm_values import per_node, stated_value

HOST_NAME = re.compile(r"(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
LABEL = re.compile(r"[A-Za-z0-9_-]{1,63}")
RESERVED_HOSTS = frozenset({"all", "default", "localhost", "ungrouped"})
ADDING_KEYS = ("features", *Additions.model_fields)
SITE_WIDE_KEYS = ("kernel", "rdma", "lustre", "nvidia", "health", "install", "bmc", *Additions.model_fields)
MERGED_SECTIONS = ("rdma", "lustre", "lnet", "nvidia", "health", "install", "bmc")
MEASURED_KEYS = ("arch", "cpu", "memory", "gpus")
NOTHING: Mapping[str, str] = {}
PLACEHOLDERS: dict[str, Any] = {"arch": "x86_64", "cpu": Cpu.model_construct(cores=1), "memory": 1024}


def resolve(
    folder: Path, description: Description, node_types: NodeTypes, is_sketch: bool, errors: Errors
) -> Site:
    overrides = _override_hostlists(description, errors)
    refuse_oversize(description, overrides, errors)
    group_of = _group_hosts(description, errors)
    overridden: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for key, hostlist in overrides.items():
        for name in known_hosts(hostlist, group_of, ("overrides", key), errors):
            overridden[name] += (key,)
    addresses = assign_addresses(description, group_of, errors)
    own = _per_node_settings(description, overrides, errors)
    type_of = {host: name for name, each in node_types.items() for host in each.hosts}
    profiles: dict[tuple[str, tuple[str, ...], str], Profile] = {}
    hosts = {}
    for name, group in group_of.items():
        basis = (group, overridden.get(name, ()), type_of.get(name, ""))
        if basis not in profiles:
            profiles[basis] = _profile(folder, description, *basis, node_types.get(basis[2]), is_sketch)
        hosts[name] = Host(name, profiles[basis], addresses.get(name, {}), own.get(name, NOTHING))
    partitions = _partitions(description, hosts, errors)
    return Site(
        folder, description, hosts, partitions, errors.place_of, node_types=node_types, is_sketch=is_sketch
    )


def is_host_name(name: str) -> bool:
    return bool(HOST_NAME.fullmatch(name)) and name.lower() not in RESERVED_HOSTS


def is_node_name(name: str) -> bool:
    """Slurm also takes a name with its domain."""
    return all(map(LABEL.fullmatch, name.split(".")[1:])) and is_host_name(name.partition(".")[0])


def known_hosts(names: Iterable[str], known: Mapping[str, Any], path: KeyPath, errors: Errors) -> list[str]:
    wanted = dict.fromkeys(names)
    unknown = [name for name in wanted if name not in known]
    if unknown and not errors.lost_in("groups"):
        errors.add(path, f"no host {brief(unknown)} in any group", "add it to a group, or correct the name")
    return [name for name in wanted if name in known]


def check_name(name: str, section: KeyPath, known: Mapping[str, Any], path: KeyPath, errors: Errors) -> None:
    """Reports a name that is not an entry of the section."""
    if name not in known and not errors.is_lost(*section, name):
        noun = str(section[-1]).removesuffix("s")
        hint = suggest(name, known, f"add it under `{'.'.join(map(str, section))}`")
        errors.add(path, f'no {noun} "{name}"', hint)


def _override_hostlists(description: Description, errors: Errors) -> dict[str, Hostlist]:
    hostlists = {}
    for key in description.overrides:
        with errors.catching(("overrides", key)):
            hostlists[key] = Hostlist.parse(key)
    return hostlists


def _group_hosts(description: Description, errors: Errors) -> dict[str, str]:
    group_of: dict[str, str] = {}
    for group_name, group in description.groups.items():
        path = ("groups", group_name, "hosts")
        counts = Counter(group.hosts)
        if not counts:
            errors.add(path, "names no host", "give a hostlist, or remove the group")
        if repeated := [name for name, count in counts.items() if count > 1]:
            errors.add(path, f"{brief(repeated)} is listed twice", "list each host once")
        # With `names.managed`, Motley sets host names; and slurmctld needs a controller's short name.
        is_any_node = not description.names.managed and group.roles == ("compute",)
        is_valid = is_node_name if is_any_node and not description.names.domain else is_host_name
        only_named = {"localhost"} if is_any_node and not group.managed else set()
        if bad := [name for name in counts if not is_valid(name) and name not in only_named]:
            hint = "use the short name; a domain goes in `names.domain`, an address in `interfaces`"
            errors.add(path, f"{brief(bad)} cannot be a host's name", hint)
        taken = defaultdict(list)
        for name in counts:
            if group_of.setdefault(name, group_name) != group_name:
                taken[group_of[name]].append(name)
        for other, names in taken.items():
            problem = f'{brief(names)} is also in group "{other}" ({errors.mention(("groups", other), path)})'
            errors.add(path, problem, "keep a host in one group, which can have several roles")
    return group_of


def _per_node_settings(
    description: Description, overrides: Mapping[str, Hostlist], errors: Errors
) -> dict[str, dict[str, str]]:
    layers: list[tuple[KeyPath, Hostlist, Override]] = [
        *((("groups", name), group.hosts, group) for name, group in description.groups.items()),
        *((("overrides", key), hosts, description.overrides[key]) for key, hosts in overrides.items()),
    ]
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for path, hosts, layer in layers:
        for key in (key for key in PER_NODE_KEYS if stated_value(layer.slurm, key)):
            with errors.catching((*path, "slurm", key)):
                parts = per_node(key, stated_value(layer.slurm, key), len(hosts))
                for name, part in zip(hosts, parts, strict=True):
                    found[name][key] = part
    return found


def _profile(
    folder: Path,
    description: Description,
    group_name: str,
    override_keys: tuple[str, ...],
    measured_type: str,
    machine: MeasuredType | None,
    is_sketch: bool,
) -> Profile:
    group = description.groups[group_name]
    stated: list[tuple[KeyPath, Override]] = [(("groups", group_name), group)]
    stated += [(("overrides", key), description.overrides[key]) for key in override_keys]
    layers: list[tuple[KeyPath, Section]] = [((), description), *stated]
    hardware = next((layer.hardware for _, layer in reversed(stated) if layer.hardware), None)
    if hardware in description.hardware:
        layers.insert(1, (("hardware", hardware), description.hardware[hardware]))

    merged: dict[str, Any] = {}
    origins: dict[str, KeyPath] = {}
    for path, layer in layers:
        for key in layer.model_fields_set.intersection(Override.model_fields if path else SITE_WIDE_KEYS):
            value = getattr(layer, key)
            if key == "files":
                files = (*merged.get(key, ()), *(_with_mode(folder, file) for file in value))
                value = tuple({file.path: file for file in files}.values())
            elif key in ADDING_KEYS:
                value = tuple(dict.fromkeys((*merged.get(key, ()), *value)))
            elif key == "slurm":
                replaced = {name.lower() for name in value}
                value = {k: v for k, v in merged.get(key, {}).items() if k.lower() not in replaced} | value
            elif key in MERGED_SECTIONS:
                stated_here = {inner: getattr(value, inner) for inner in value.model_fields_set}
                origins |= {f"{key}.{inner}": (*path, key, inner) for inner in stated_here}
                value = merged.get(key, value).model_copy(update=stated_here)
            merged[key], origins[key] = value, (*path, key)
    measured = {key: value for key in MEASURED_KEYS if (value := getattr(machine, key, None))}
    if "gpus" in merged.keys() & measured.keys():
        merged["gpus"] = placed(merged["gpus"], measured["gpus"])
    known = (PLACEHOLDERS if is_sketch and "compute" in group.roles else {}) | measured
    unstated = frozenset(known.keys() - merged.keys())
    origins |= dict.fromkeys(unstated, ("groups", group_name))
    settings, system = Override.model_construct(**known | merged), merged.get("os", description.os)
    return Profile(group_name, group, settings, system, origins, machine, measured_type, unstated)


def _with_mode(folder: Path, file: SiteFile) -> SiteFile:
    mode = file.mode or (no_wider_than(folder / file.source, "0644") if file.source else "0644")
    return file.model_copy(update={"mode": mode})


def node_set_members(description: Description, hosts: Mapping[str, Host], name: str) -> set[str]:
    node_set = description.node_sets[name]
    profiles = {host.profile for host in hosts.values()} if node_set.feature else set()
    having = {
        each for each in profiles if each.has("compute") and node_set.feature in each.features(description)
    }
    return {*node_set.hosts, *(host.name for host in hosts.values() if host.profile in having)}


def _partitions(
    description: Description, hosts: dict[str, Host], errors: Errors
) -> dict[str, tuple[str, ...]]:
    for name, node_set in description.node_sets.items():
        _compute_nodes(node_set.hosts, description, hosts, ("node_sets", name, "hosts"), errors)
    needs_one = any(host.profile.has("compute") for host in hosts.values()) or description.has_dynamic_nodes
    has_main = needs_one and description.scheduler.default_partition
    stated = description.partitions or ({"main": Partition()} if has_main else {})
    return {name: _members(name, each, description, hosts, errors) for name, each in stated.items()}


def are_roles_lost(description: Description, errors: Errors) -> bool:
    return any(errors.is_lost("groups", group, "roles") for group in description.groups)


def _compute_nodes(
    names: Hostlist, description: Description, hosts: dict[str, Host], path: KeyPath, errors: Errors
) -> set[str]:
    named = set(known_hosts(names, hosts, path, errors))
    idle = [host for host in named if not hosts[host].profile.has("compute")]
    if idle and not are_roles_lost(description, errors):
        errors.add(path, f"{brief(idle)} runs no jobs", "give its group the role compute")
    return named


def _members(
    name: str, partition: Partition, description: Description, hosts: dict[str, Host], errors: Errors
) -> tuple[str, ...]:
    path = ("partitions", name)
    for group in partition.groups:
        check_name(group, ("groups",), description.groups, (*path, "groups"), errors)
        is_idle = group in description.groups and "compute" not in description.groups[group].roles
        if is_idle and not are_roles_lost(description, errors):
            errors.add((*path, "groups"), f'group "{group}" runs no jobs', "give it the role compute")
    named = _compute_nodes(partition.hosts, description, hosts, (*path, "hosts"), errors)
    for node_set in partition.node_sets:
        check_name(node_set, ("node_sets",), description.node_sets, (*path, "node_sets"), errors)
        if node_set in description.node_sets:
            named |= node_set_members(description, hosts, node_set)
    if partition.exclude and partition.node_sets:
        errors.add((*path, "exclude"), "Slurm takes a node set whole", "name its hosts in place of the set")
    known, takes_all = {**hosts, **description.groups}, partition.takes_all
    excluded = set(known_hosts(partition.exclude, known, (*path, "exclude"), errors))
    offered = [
        host
        for host in hosts.values()
        if (takes_all or host.name in named or host.profile.group_name in partition.groups)
        and host.profile.has("compute")
    ]
    members = tuple(
        host.name for host in offered if excluded.isdisjoint((host.name, host.profile.group_name))
    )
    is_open = description.has_dynamic_nodes and partition.node_sets
    if not members and (offered or not (takes_all or partition.groups or partition.hosts or is_open)):
        errors.warn(path, "has no nodes", "jobs sent to it will be refused")
    return members
