"""Filters for any role. All of Motley's filters are pure functions, as hosts share their results."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.vars import merge_hash

from motley.engine.state import unit_name
from motley.model.systems import FAMILIES, distribution

from ..module_utils.lustre.lnetctl import import_text
from ..module_utils.systems import system_name


def for_os(by_system: Mapping[str, Mapping[str, Any]], system: str, slurm: str = "") -> dict[str, Any]:
    """A role's values, in layers: `all`, `el`, `rocky`, `rocky9`, and by Slurm's origin `el openhpc`."""
    if not system:
        raise AnsibleError("the host's OS is not known: gather facts, or set the role's `_os` variable")
    if not (family := FAMILIES.get(distribution(system))):
        raise AnsibleError(f"{system} is not supported; the roles know {', '.join(FAMILIES)}")
    found: dict[str, Any] = {}
    for key in dict.fromkeys(("all", family, distribution(system), system, f"{family} {slurm}")):
        found = dict(merge_hash(found, dict(by_system.get(key, {}))))
    return found


def os_name(facts: Mapping[str, Any]) -> str:
    """The OS as a site names it, for a role that is used without a site."""
    return system_name(facts.get("distribution", ""), facts.get("distribution_version", ""))


def pick(table: Mapping[str, Any], keys: Iterable[str]) -> list[Any]:
    """The table's distinct values for those of the keys that it has."""
    values = [table[key] for key in keys if key in table]
    return [value for position, value in enumerate(values) if value not in values[:position]]


def packages_of(tools: Iterable[str], table: Mapping[str, list[str]]) -> list[str]:
    """A tool that the table lacks is a package itself."""
    return list(dict.fromkeys(package for tool in tools for package in table.get(tool, [tool])))


def role_names(groups: list[str]) -> list[str]:
    """Of a host that is in these inventory groups."""
    return [group.removeprefix("motley_") for group in groups]


def kernel_packages(names: Mapping[str, Any], release: str) -> list[str]:
    return [name.replace("{kernel}", release) for name in (names["image"], names["headers"], *names["more"])]


def has_mount_type(mounts: list[Mapping[str, Any]], *types: str) -> bool:
    """`nfs` also stands for `nfs4`."""
    return any(mount.get("type", "nfs").startswith(types) for mount in mounts)


def mount_units(paths: list[str]) -> list[str]:
    return [unit_name(path) for path in paths]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        filters = (
            for_os,
            os_name,
            pick,
            packages_of,
            role_names,
            kernel_packages,
            has_mount_type,
            mount_units,
        )
        return {each.__name__: each for each in filters} | {"lnet_conf": import_text}
