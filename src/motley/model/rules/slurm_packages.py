"""Slurm's release, and whose packages of it the hosts get."""

import re
from pathlib import PurePosixPath

from motley.model.errors import Errors
from motley.model.rules.site_files import check_archive
from motley.model.site import Profile, Site
from motley.model.slurm_keys import NEWEST_KNOWN
from motley.model.slurm_values import named_plugins
from motley.model.systems import RELEASES, uses_rpm
from motley.model.units import LIVE_RECONFIGURE, SlurmVersion

MAKES_DEBS = SlurmVersion(23, 11)
OTHER_SOURCE = (
    "beside `scheduler.version`, give SchedMD's archive as `source` and `sha256`, "
    "or name its packages in `repositories.extra`"
)
# The first patch level of each release that fixes a buffer overflow in slurmstepd, which runs as root.
OVERFLOW = "CVE-2026-65108"
FIXED_IN = {SlurmVersion(25, 5): 9, SlurmVersion(25, 11): 8, SlurmVersion(26, 5): 4}


def check(site: Site, errors: Errors) -> None:
    if errors.is_damaged("scheduler") or errors.is_lost("os"):
        return
    scheduler, version = site.description.scheduler, site.slurm_version
    if not scheduler.install and not scheduler.version:
        errors.add(("scheduler", "install"), "settings depend on the version", "add `version`")
    if scheduler.sha256 and not scheduler.source:
        errors.add(("scheduler", "sha256"), "has no effect alone", "add `source`")
    if scheduler.install and scheduler.prefix != "/usr":
        errors.add(("scheduler", "prefix"), "packages install to /usr", "add `install: false`")
    if scheduler.configless and version < LIVE_RECONFIGURE:
        problem = f"configless needs Slurm {LIVE_RECONFIGURE} or newer, not {version}"
        errors.add(("scheduler", "configless"), problem, "remove it")
    if version > NEWEST_KNOWN:
        problem = f"Motley knows Slurm's keys up to {NEWEST_KNOWN}"
        errors.warn(("scheduler", "version"), problem, "run `plan`, which tries them on your Slurm")
    if scheduler.source or scheduler.openhpc:
        _check_other_packages(site, errors)
        _check_upstream_fixes(site, errors)
    else:
        for profile in filter(site.runs_slurm_packages, site.profiles):
            _check_systems_packages(site, profile, errors)


def _check_systems_packages(site: Site, profile: Profile, errors: Errors) -> None:
    stated, version, release = site.description.scheduler.version, site.slurm_version, RELEASES[profile.os]
    is_newer = stated and (not release.slurm or version > release.slurm)
    if is_newer and site.extra_sources(profile.os, site.arch(profile)).keys() - {"epel"}:
        return
    path = ("scheduler", "version") if stated else profile.origins.get("os", ("os",))
    hint = f"{OTHER_SOURCE}; or keep your own with `scheduler.install: false` and its `version`"
    if release.slurm != version:
        has = f"Slurm {release.slurm}, and the cluster runs {version}" if release.slurm else "no Slurm"
        errors.add(path, f"{profile.os} packages {has}", hint)
        return
    for key, value in site.description.slurm.items():
        for name in {*named_plugins(key, value)} & {*release.missing_plugins}:
            problem = f"the Slurm that {profile.os} packages has no working {name}"
            errors.add(("slurm", key), problem, f"remove it; or {hint}")
    # The lab's hosts have no users but their owner.
    if (flaw := release.slurm_flaw) and not site.reaches_only_the_lab:
        problem = f"the Slurm that {profile.os} packages {flaw.effect}"
        problem += ", so `apply` does not install it" if flaw.last_known else ""
        errors.add(path, problem, hint, "error" if flaw.is_final else "warning")


def _archive_version(site: Site) -> tuple[str, int]:
    """The release and patch level in the archive's name. The release is empty if the name has none."""
    name = PurePosixPath(site.description.scheduler.source or "").name
    named = re.match(r"slurm-(\d\d\.\d\d)\.(\d+)", name)
    return (named[1], int(named[2])) if named else ("", 0)


def _check_upstream_fixes(site: Site, errors: Errors) -> None:
    version, (release, patch) = site.slurm_version, _archive_version(site)
    if version < min(FIXED_IN) or (release == str(version) and patch < FIXED_IN.get(version, 0)):
        sound = ", ".join(f"{release}.{first}" for release, first in FIXED_IN.items())
        problem = f"this Slurm lacks SchedMD's fix for {OVERFLOW}, by which a user may become root"
        errors.warn(("scheduler", "version"), problem, f"use {sound} or a later one")


def _check_other_packages(site: Site, errors: Errors) -> None:
    scheduler = site.description.scheduler
    path = ("scheduler", "source" if scheduler.source else "openhpc")
    profiles = list(filter(site.runs_slurm_packages, site.profiles))
    with_debs = sorted({profile.os for profile in profiles if not uses_rpm(profile.os)})
    if not scheduler.install or (scheduler.source and scheduler.openhpc):
        errors.add(path, "`source`, `openhpc` and `install: false` exclude each other", "keep one")
    elif not scheduler.version:
        errors.add(path, "settings depend on the version", "add `version`")
    elif scheduler.source and with_debs and scheduler.version < MAKES_DEBS:
        problem = f"Slurm {scheduler.version} makes no packages for {with_debs[0]}"
        errors.add(path, problem, f"use {MAKES_DEBS} or newer")
    elif (release := _archive_version(site)[0]) and release != str(scheduler.version):
        errors.add(path, f"it is Slurm {release}, and `version` is {scheduler.version}", "correct one")
    elif scheduler.source:
        check_archive(site, scheduler.source, scheduler.sha256, path, errors)
    elif with_debs:
        errors.add(path, f"OpenHPC has no packages for {with_debs[0]}", "use `source`")
    elif not all(site.extra_sources(each.os, site.arch(each)).keys() - {"epel"} for each in profiles):
        hint = "add it to `repositories.extra`, unless the hosts have it"
        errors.warn(path, "the site names no source for it", hint)
