"""From groups, overrides and partitions to single hosts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from motley.model.addresses import assign_addresses
from motley.model.description import Additions, Description, Override, Partition, SiteFile
from motley.model.discovered import MeasuredKind
from motley.model.gpus import placed
from motley.model.hostlist import Hostlist, brief
from motley.model.keys.hardware import Cpu
from motley.model.keys.section import Section
from motley.model.mistakes import BadValue, Findings, KeyPath, suggest
from motley.model.permissions import no_wider_than
from motley.model.site import Host, Profile, Site
from motley.model.sizes import refuse_oversize

HOST_NAME = re.compile(r"(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
RESERVED_HOSTS = frozenset({"all", "default", "localhost", "ungrouped"})
ADDING_KEYS = ("features", *Additions.model_fields)
SITE_WIDE_KEYS = ("kernel", "rdma", "lustre", "nvidia", "health", "install", "bmc", *Additions.model_fields)
MERGED_SECTIONS = ("rdma", "lustre", "lnet", "nvidia", "health", "install", "bmc")
MEASURED_KEYS = ("arch", "cpu", "memory", "gpus")
PLACEHOLDERS: dict[str, Any] = {"arch": "x86_64", "cpu": Cpu.model_construct(cores=1), "memory": 1024}


def resolve(
    folder: Path,
    description: Description,
    machines: Mapping[str, MeasuredKind],
    is_sketch: bool,
    findings: Findings,
) -> Site:
    overrides = _override_hostlists(description, findings)
    refuse_oversize(description, overrides, findings)
    group_of = _group_hosts(description, findings)
    overridden: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for key, hostlist in overrides.items():
        for name in known_hosts(hostlist, group_of, ("overrides", key), findings):
            overridden[name] += (key,)
    addresses = assign_addresses(description, group_of, findings)
    kind_of = {host: name for name, kind in machines.items() for host in kind.hosts}
    profiles: dict[tuple[str, tuple[str, ...], str], Profile] = {}
    hosts = {}
    for name, group in group_of.items():
        like = (group, overridden.get(name, ()), kind_of.get(name, ""))
        if like not in profiles:
            profiles[like] = _profile(folder, description, *like, machines.get(like[2]), is_sketch)
        hosts[name] = Host(name, profiles[like], addresses.get(name, {}))
    partitions = _partitions(description, hosts, findings)
    return Site(
        folder, description, hosts, partitions, findings.line_of, machines=machines, is_sketch=is_sketch
    )


def is_host_name(name: str) -> bool:
    return bool(HOST_NAME.fullmatch(name)) and name.lower() not in RESERVED_HOSTS


def known_hosts(
    names: Iterable[str], known: Mapping[str, Any], path: KeyPath, findings: Findings
) -> list[str]:
    wanted = dict.fromkeys(names)
    unknown = [name for name in wanted if name not in known]
    if unknown and not findings.lost_in("groups"):
        findings.add(path, f"no host {brief(unknown)} in any group", "add it to a group, or correct the name")
    return [name for name in wanted if name in known]


def check_name(
    name: str, section: KeyPath, known: Mapping[str, Any], path: KeyPath, findings: Findings
) -> None:
    """Reports a name that no entry of a section bears."""
    if name not in known and not findings.is_lost(*section, name):
        noun = str(section[-1]).removesuffix("s")
        cure = suggest(name, known, f"add it under `{'.'.join(map(str, section))}`")
        findings.add(path, f'no {noun} "{name}"', cure)


def _override_hostlists(description: Description, findings: Findings) -> dict[str, Hostlist]:
    hostlists = {}
    for key in description.overrides:
        try:
            hostlists[key] = Hostlist.parse(key)
        except BadValue as error:
            findings.add(("overrides", key), error.problem, error.cure)
    return hostlists


def _group_hosts(description: Description, findings: Findings) -> dict[str, str]:
    group_of: dict[str, str] = {}
    for group_name, group in description.groups.items():
        path = ("groups", group_name, "hosts")
        counts = Counter(group.hosts)
        if not counts:
            findings.add(path, "names no host", "give a hostlist, or remove the group")
        if repeated := [name for name, count in counts.items() if count > 1]:
            findings.add(path, f"{brief(repeated)} is listed twice", "list each host once")
        if bad := [name for name in counts if not is_host_name(name)]:
            cure = "use the short name; a domain goes in `names.domain`, an address in `interfaces`"
            findings.add(path, f"{brief(bad)} cannot be a host's name", cure)
        taken = defaultdict(list)
        for name in counts:
            if group_of.setdefault(name, group_name) != group_name:
                taken[group_of[name]].append(name)
        for other, names in taken.items():
            problem = (
                f'{brief(names)} is also in group "{other}" (line {findings.line_of(("groups", other))})'
            )
            findings.add(path, problem, "keep a host in one group, which can have several roles")
    return group_of


def _profile(
    folder: Path,
    description: Description,
    group_name: str,
    override_keys: tuple[str, ...],
    machine_name: str,
    machine: MeasuredKind | None,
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
                value = merged.get(key, {}) | value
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
    return Profile(group_name, group, settings, system, origins, machine, machine_name, unstated)


def _with_mode(folder: Path, file: SiteFile) -> SiteFile:
    mode = file.mode or (no_wider_than(folder / file.source, "0644") if file.source else "0644")
    return file.model_copy(update={"mode": mode})


def _partitions(
    description: Description, hosts: dict[str, Host], findings: Findings
) -> dict[str, tuple[str, ...]]:
    nodes = [host for host in hosts.values() if host.profile.has("compute")]
    stated = description.partitions or ({"main": Partition()} if nodes else {})
    return {name: _members(name, each, description, hosts, findings) for name, each in stated.items()}


def _members(
    name: str, partition: Partition, description: Description, hosts: dict[str, Host], findings: Findings
) -> tuple[str, ...]:
    path = ("partitions", name)
    are_roles_lost = any(findings.is_lost("groups", group, "roles") for group in description.groups)
    for group in partition.groups:
        check_name(group, ("groups",), description.groups, (*path, "groups"), findings)
        if (
            group in description.groups
            and "compute" not in description.groups[group].roles
            and not are_roles_lost
        ):
            findings.add((*path, "groups"), f'group "{group}" runs no jobs', "give it the role compute")
    named = set(known_hosts(partition.hosts, hosts, (*path, "hosts"), findings))
    if (idle := [host for host in named if not hosts[host].profile.has("compute")]) and not are_roles_lost:
        findings.add((*path, "hosts"), f"{brief(idle)} runs no jobs", "give its group the role compute")
    excluded = set(
        known_hosts(partition.exclude, {**hosts, **description.groups}, (*path, "exclude"), findings)
    )
    takes_all = not {"groups", "hosts"} & partition.model_fields_set
    offered = [
        host
        for host in hosts.values()
        if (takes_all or host.name in named or host.profile.group_name in partition.groups)
        and host.profile.has("compute")
    ]
    members = tuple(
        host.name for host in offered if excluded.isdisjoint((host.name, host.profile.group_name))
    )
    if not members and (offered or not (takes_all or partition.groups or partition.hosts)):
        findings.warn(path, "has no nodes", "jobs sent to it will be refused")
    return members
