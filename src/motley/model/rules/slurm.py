"""The controllers and the partitions."""

from motley.model.errors import Errors
from motley.model.hostlist import brief
from motley.model.resolve import are_roles_lost
from motley.model.site import Site
from motley.model.units import format_duration


def check(site: Site, errors: Errors) -> None:
    _check_controllers(site, errors)
    _check_user(site, errors)
    _check_partitions(site, errors)


def _check_controllers(site: Site, errors: Errors) -> None:
    groups = site.description.groups
    if errors.lost_in("groups") or are_roles_lost(site.description, errors):
        return
    if not any("controller" in group.roles for group in groups.values()):
        errors.add(("groups",), "no controller", "give one group the role controller")
    if not any("compute" in group.roles for group in groups.values()) and not site.takes_dynamic_nodes:
        errors.add(("groups",), "no compute node", "give one group the role compute: Slurm needs one")
    if site.controllers and not site.serving_controller.profile.is_in_service:
        path = ("groups", site.serving_controller.profile.group_name)
        errors.warn(path, "every controller is offline or not managed", "none will get Slurm's settings")
    controllers = {each.name for each in site.controllers}
    for name in site.description.scheduler.controller_addresses.keys() - controllers:
        errors.add(("scheduler", "controller_addresses", name), "is no controller", "remove it")


def _check_user(site: Site, errors: Errors) -> None:
    description = site.description
    as_slurm = {
        "the role database": site.database_host,
        "the role portal": site.with_role("portal"),
        "`access.tokens`": description.access.tokens,
        "`policy.reservations`": description.policy.reservations,
    }
    for need in filter(as_slurm.get, as_slurm) if description.scheduler.user == "root" else ():
        hint = "remove it, stop slurmctld, give the files in `state_dir` to slurm, and apply"
        errors.add(("scheduler", "user"), f"{need} needs a slurmctld that runs as slurm", hint)


def _check_partitions(site: Site, errors: Errors) -> None:
    partitions = site.description.partitions
    defaults = [name for name, partition in partitions.items() if partition.default]
    for name in defaults[1:]:
        errors.add(("partitions", name, "default"), f'"{defaults[0]}" is the default too', "keep one")
    if defaults and not site.description.scheduler.default_partition:
        path = ("partitions", defaults[0], "default")
        errors.add(path, "`scheduler.default_partition` is false", "keep one")
    for name in site.description.node_sets:
        if name in site.hosts or name.upper() == "ALL":
            errors.add(("node_sets", name), "Slurm would take this for a node's name", "rename the set")
    for name, partition in partitions.items():
        if name.lower() == "default":
            errors.add(("partitions", name), "Slurm reserves this name", "rename it, and set `default: true`")
        if partition.max_time and (partition.default_time or 0) > partition.max_time:
            problem = f"is longer than max_time, {format_duration(partition.max_time)}"
            errors.add(("partitions", name, "default_time"), problem, "shorten it")
    offered = {node for nodes in site.partitions.values() for node in nodes}
    unoffered = [host.name for host in site.with_role("compute") if host.name not in offered]
    if unoffered and not errors.has_errors:
        errors.warn(("partitions",), f"{brief(unoffered)} is in no partition", "no job can use it")
