"""Package sources, and what a host's system lacks."""

import os
import re
from collections.abc import Iterator

from motley.model.errors import Errors, KeyPath
from motley.model.keys.repositories import BUNDLE_KEY, Mirrors, Repository
from motley.model.rules.site_files import check_is_public, existing
from motley.model.site import Profile, Site
from motley.model.systems import RELEASES, System, distribution, uses_rpm

AT = ("repositories",)


def check(site: Site, errors: Errors) -> None:
    if errors.is_lost("os"):
        return
    repositories = site.description.repositories
    _check_mirrors(repositories, site.description.os, AT, errors)
    for system, mirrors in repositories.by_os.items():
        _check_mirrors(mirrors, system, (*AT, "by_os", system), errors)
    for name, source in repositories.extra.items():
        if not errors.is_damaged(*AT, "extra", name):
            _check_extra(site, source, (*AT, "extra", name), errors)
    if repositories.bundle and not repositories.proxy and not errors.is_lost(*AT, "proxy"):
        hint = "add `proxy`, with the address at which `bundle --serve` is to listen"
        errors.add((*AT, "bundle"), "hosts have no way to its packages", hint)
    _check_pmix(site, errors)
    apptainer = site.description.software and site.description.software.apptainer
    if apptainer and apptainer.install == "conda-forge" and re.match(r"0\.|1\.[0-3]\b", apptainer.version):
        problem = "pulls for another architecture need Apptainer 1.4"
        errors.add(("software", "apptainer", "version"), problem, "use that or a newer one")
    for profile in (profile for profile in site.profiles if profile.group.managed):
        _check_host(site, profile, errors)


def _check_pmix(site: Site, errors: Errors) -> None:
    """srun and the nodes must load the same plugin, and there is one for each major version."""
    uses_pmix = site.slurm_setting("MpiDefault", "pmix").lower().startswith("pmix")
    # OpenHPC brings its own.
    if not uses_pmix or site.description.scheduler.openhpc:
        return
    submits_there = not site.with_role("login")
    by_version = {
        RELEASES[profile.os].pmix: profile
        for profile in filter(site.runs_slurm_packages, site.profiles)
        if profile.runs_software or (submits_there and profile.has("controller"))
    }
    # Systems that package different Slurms have an error for that already.
    if len(by_version) > 1 and not errors.has_errors:
        path = max((each.origins.get("os", ("os",)) for each in by_version.values()), key=len)
        systems = " and ".join(f"{each.os} (PMIx {version})" for version, each in sorted(by_version.items()))
        hint = "set `slurm: {MpiDefault: pmi2}`, or give those hosts one system"
        errors.add(path, f"every srun would fail between {systems}", hint)


def _check_mirrors(mirrors: Mirrors, system: System, path: KeyPath, errors: Errors) -> None:
    for key, of in (("security_mirror", "debian"), ("arm_mirror", "ubuntu")):
        if getattr(mirrors, key) and not mirrors.mirror:
            errors.add((*path, key), "has no effect alone", "add `mirror`")
        elif getattr(mirrors, key) and distribution(system) != of:
            errors.add((*path, key), f"{system} has these packages on its `mirror`", "remove it")
    if mirrors.mirror and not mirrors.security_mirror and distribution(system) == "debian":
        errors.warn((*path, "mirror"), "hosts will get no security updates", "add `security_mirror`")
    if mirrors.mirror and distribution(system) == "rhel":
        hint = "list the repositories of your copy under `extra`"
        errors.add((*path, "mirror"), "RHEL's sources come with its subscription", hint)


def _check_extra(site: Site, source: Repository, path: KeyPath, errors: Errors) -> None:
    formats = {uses_rpm(system) for system in source.os or (site.description.os,)}
    if len(formats) > 1:
        errors.add((*path, "os"), "one source cannot serve apt and dnf", "make it two")
    elif True in formats and source.model_fields_set & {"suite", "components"}:
        errors.add(path, "dnf has no `suite` or `components`", "give the folder that has repodata as `url`")
    elif source.suite.endswith("/") == bool(source.components):
        hint = "give a suite with `components`, or a folder that ends in / without"
        errors.add(path, "`suite` and `components` do not go together", hint)
    if source.unsigned and source.key:
        errors.add((*path, "unsigned"), "would turn off the check that `key` is for", "keep one of the two")
    elif source.unsigned and source.url.startswith("http:"):
        problem = "over http, anyone on the way could replace its packages"
        errors.add((*path, "unsigned"), problem, "give an https URL, or a copy as file:/path")
    elif not (source.key or source.unsigned or source.url.startswith("file:")):
        hint = "add `key`; if it has none, use https and say `unsigned: true`"
        errors.add(path, "its packages could not be trusted", hint)
    bundle = site.description.repositories.bundle
    is_bundled = source.unsigned and source.url.startswith("https:")
    if bundle and is_bundled and not os.path.exists(site.path(bundle) / BUNDLE_KEY):
        errors.warn((*path, "unsigned"), f"{bundle} has no signed copy of it yet", "run `bundle`")
    if source.key and existing(site, source.key, (*path, "key"), errors):
        text = site.path(source.key).read_text(encoding="latin-1")
        check_is_public(text, (*path, "key"), errors)
        is_armoured = "-----BEGIN PGP" in text
        if True in formats and not is_armoured:
            errors.add((*path, "key"), "rpm reads only a key that is text", "export it with gpg --armor")
        elif not source.key.endswith(suffix := ".asc" if is_armoured else ".gpg"):
            errors.add((*path, "key"), "a key is read by its ending", f"rename it to end in {suffix}")


def _check_host(site: Site, profile: Profile, errors: Errors) -> None:
    description, system, path = site.description, profile.os, profile.origins.get("os", ("os",))
    arch, mirrors = site.arch(profile), site.mirrors(system)
    extra = site.extra_sources(system, arch)
    if uses_rpm(system) and "firewall" not in description.access.model_fields_set:
        hint = "give `networks` and `access: {firewall: true}`, or set that to false and open them yourself"
        errors.warn(path, f"`apply` stops where the firewalld of {system} keeps Slurm's ports closed", hint)
    if system == "rhel9" and description.repositories.epel and "epel" not in extra:
        hint = "add `repositories.extra.epel`, or set `repositories.epel: false` if the hosts have it"
        errors.warn(path, "the roles need EPEL, and RHEL has no package that adds it", hint)
    if distribution(system) == "ubuntu" and arch == "aarch64" and mirrors.mirror and not mirrors.arm_mirror:
        errors.add(path, "Ubuntu keeps its ARM packages apart", "add `arm_mirror` beside its `mirror`")
    for package, needed_by in _needs(site, profile):
        if package in RELEASES[system].lacks and not extra.keys() - {"epel"}:
            hint = "add a source to `repositories.extra`, or give that to a host of another system"
            errors.add(path, f"{system} has no {package}, which {needed_by} needs", hint)


def _needs(site: Site, profile: Profile) -> Iterator[tuple[str, str]]:
    description = site.description
    if profile.has("portal"):
        yield "python3-flask-wtf", "the portal"
        yield from [("python3-wsproto", "a desktop in the portal")] * bool(description.portal.desktops)
    if profile.has("monitor") and description.monitoring.ganglia:
        yield "ganglia-webfrontend 3.7.6", "the monitor"
    if site.backups and (profile.has("controller") or profile.has("database")):
        yield "age", "`backup`"
    if any(network.kind == "omnipath" for network in site.fabrics_of(profile).values()):
        yield "opa-basic-tools", "Omni-Path"
    if not (software := description.software):
        return
    if profile.runs_software and software.apptainer.install == "packages":
        yield "apptainer", "`install: packages`"
    builders = {site.hosts[name].profile for name in software.builders if name in site.hosts}
    if profile in builders and set(site.architectures) - set(map(site.arch, builders)):
        yield "qemu-user-static", "building for another architecture"
