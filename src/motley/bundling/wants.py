"""What a site's hosts and images install, by system and architecture."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from motley.derive.inventory import hosts_by_type
from motley.derive.repositories import pinned_slurm, slurm_origin, sources
from motley.derive.software import builders, host_arch
from motley.engine.evaluate import Evaluator, explained
from motley.model.catalogue import listed
from motley.model.site import Host, Site
from motley.model.systems import System, distribution, uses_rpm
from motley.model.units import Arch
from motley.roles.declaration import Bundled
from motley.software.images import debian_packages
from motley.software.oneapi import INTELS_PACKAGES


@dataclass(frozen=True, order=True)
class Want:
    """One install. Those of different hosts may conflict, so each is worked out alone."""

    packages: tuple[str, ...]
    # Where a source has several, the one that starts so.
    version: str = ""
    # Another release of Debian, and the packages that come from it.
    other_suite: str = ""
    from_other_suite: tuple[str, ...] = ()
    # The checksum of an archive that is to be compiled.
    builds: str = ""
    # Without updates, as a builder that is not Debian takes it.
    is_from_release: bool = False


@dataclass
class Wants:
    packages: dict[tuple[System, Arch], set[Want]] = field(default_factory=lambda: defaultdict(set))
    # Each one's path or URL, by its checksum.
    archives: dict[str, str] = field(default_factory=dict)
    # Each a version, an architecture and a folder.
    apptainers: set[tuple[str, ...]] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)


def wants_of(site: Site, evaluator: Evaluator) -> Wants:
    wants = Wants()
    for hosts in hosts_by_type(site):
        if hosts[0].profile.group.managed:
            _add_host(wants, site, evaluator, hosts[0])
    software = site.description.software
    for entry in listed(software) if software else ():
        application = entry.application
        for arch in site.image_architectures(application) if application.packages else ():
            names = tuple(debian_packages(application))
            wants.packages[application.os, arch].add(Want(names))
            if any(distribution(host.profile.os) != "debian" for host in builders(site).get(arch, ())):
                wants.packages[application.os, arch].add(Want(names, is_from_release=True))
        if application.definition:
            wants.left_out.add(f"what the definition of {entry.name} fetches as it runs; give it as `sif`")
    if software and software.oneapi and software.oneapi.source == "repository":
        for profile in (profile for profile in site.profiles if profile.runs_software):
            wants.packages[profile.os, "x86_64"].add(Want(software.oneapi.packages or INTELS_PACKAGES))
    if site.description.provisioning:
        wants.left_out.add("the installers of `provision`, which need a whole mirror")
    return wants


def _add_host(wants: Wants, site: Site, evaluator: Evaluator, host: Host) -> None:
    system, arch, kernel = host.profile.os, host_arch(site, host), host.profile.settings.pinned_kernel
    found = wants.packages[system, arch]
    for state in evaluator.states(host.name):
        declared, other = state.declared, state.declared.from_another_release
        with explained(f"{host.name}: role {state.name}"):
            stated = state.templar.available_variables.get(f"{state.name}_bundled", {})
            more = Bundled.model_validate(state.templar.template(stated))
        is_compiled = slurm_origin(site) == "source"
        own = tuple(name for name in declared.packages if not (is_compiled and name.startswith("slurm")))
        is_slurm = any("slurm" in name or name == "sackd" for name in own)
        found.add(Want(own, pinned_slurm(site, system) * is_slurm, other.suite, tuple(other.packages)))
        names = [name.replace("{kernel}", kernel or "{kernel}") for name in more.packages]
        for name in (name for name in names if "{kernel}" in name):
            wants.left_out.add(f"{name} for {host.profile.group_name}; give it a `pinned_kernel`")
        if more.source:
            wants.archives[more.sha256] = more.source
        builds = more.sha256 if more.source and not uses_rpm(system) else ""
        known = tuple(name for name in names if "{kernel}" not in name)
        found.add(Want(known, more.version, builds=builds))
        if more.apptainer:
            wants.apptainers.add(tuple(more.apptainer))
    if host.profile.settings.ansible_roles:
        wants.left_out.add("what the site's own roles install; list it under `packages`")


def source_settings(site: Site, evaluator: Evaluator, system: System, arch: Arch) -> dict[str, Any]:
    """The site's sources for such a host, and the role's knowledge of its distribution."""
    variables = evaluator.roles["repositories"].over({"repositories_os": system})
    layout = evaluator.templar(variables).resolve_variable_expression("repositories_system")
    return {**layout, **sources(site, system, arch)}
