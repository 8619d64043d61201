"""The controller, Slurm's version, partitions, and keys passed through to Slurm."""

from collections import Counter
from collections.abc import Mapping

from motley.model import slurm_keys as keys
from motley.model.hostlist import brief
from motley.model.mistakes import Findings, KeyPath, Severity, nearest
from motley.model.rules.site_files import check_archive
from motley.model.site import Site
from motley.model.systems import RELEASES, uses_rpm
from motley.model.units import LIVE_RECONFIGURE, SlurmVersion, format_duration

MAKES_DEBS = SlurmVersion(23, 11)


def check(site: Site, findings: Findings) -> None:
    _check_controllers(site, findings)
    _check_version(site, findings)
    _check_partitions(site, findings)
    description = site.description
    passed: list[tuple[KeyPath, Mapping[str, str], keys.Vocabulary]] = [
        (("slurm",), description.slurm, keys.CLUSTER),
        (("scheduler", "cgroup"), description.scheduler.cgroup, keys.CGROUP),
        (("accounting", "slurmdbd"), description.accounting.slurmdbd, keys.DATABASE),
        *(
            (("partitions", name, "slurm"), each.slurm, keys.PARTITION)
            for name, each in description.partitions.items()
        ),
    ]
    for section, entries in (("groups", description.groups), ("overrides", description.overrides)):
        for name, each in entries.items():
            passed.append(((section, name, "slurm"), each.slurm, keys.NODE))
            passed += [((section, name, "gres", at), line, keys.GRES) for at, line in enumerate(each.gres)]
    for path, settings, vocabulary in passed:
        _check_keys(settings, path, vocabulary, site.slurm_version, findings)


def _check_controllers(site: Site, findings: Findings) -> None:
    groups = site.description.groups
    if findings.lost_in("groups") or any(findings.is_lost("groups", name, "roles") for name in groups):
        return
    if not any("controller" in group.roles for group in groups.values()):
        findings.add(("groups",), "no controller", "give one group the role controller")
    if not any("compute" in group.roles for group in groups.values()):
        findings.add(("groups",), "no compute node", "give one group the role compute: Slurm needs one")
    if site.controllers and not site.serving_controller.profile.is_in_service:
        path = ("groups", site.serving_controller.profile.group_name)
        findings.warn(path, "every controller is offline or not managed", "none will get Slurm's settings")


def _check_version(site: Site, findings: Findings) -> None:
    if findings.is_damaged("scheduler") or findings.is_lost("os"):
        return
    scheduler, version = site.description.scheduler, site.slurm_version
    if not scheduler.install and not scheduler.version:
        findings.add(("scheduler", "install"), "settings depend on the version", "add `version`")
    if scheduler.sha256 and not scheduler.source:
        findings.add(("scheduler", "sha256"), "has no effect alone", "add `source`")
    if scheduler.install and scheduler.prefix != "/usr":
        findings.add(("scheduler", "prefix"), "packages install to /usr", "add `install: false`")
    if scheduler.configless and version < LIVE_RECONFIGURE:
        problem = f"configless needs Slurm {LIVE_RECONFIGURE} or newer, not {version}"
        findings.add(("scheduler", "configless"), problem, "remove it")
    if scheduler.source or scheduler.openhpc:
        _check_other_packages(site, findings)
        return
    for profile in filter(site.runs_slurm_packages, site.profiles):
        packaged = RELEASES[profile.os].slurm
        is_newer = scheduler.version and (not packaged or version > packaged)
        if packaged == version or (is_newer and site.extra_sources(profile.os, site.arch(profile))):
            continue
        path = ("scheduler", "version") if scheduler.version else profile.origins.get("os", ("os",))
        has = f"Slurm {packaged}, and the cluster runs {version}" if packaged else "no Slurm"
        cure = "give `scheduler.version` with its `source`, or with its packages in `repositories.extra`"
        findings.add(path, f"{profile.os} packages {has}", f"{cure}; or set `scheduler.install: false`")


def _check_other_packages(site: Site, findings: Findings) -> None:
    scheduler = site.description.scheduler
    path = ("scheduler", "source" if scheduler.source else "openhpc")
    profiles = list(filter(site.runs_slurm_packages, site.profiles))
    with_debs = sorted({profile.os for profile in profiles if not uses_rpm(profile.os)})
    if not scheduler.install or (scheduler.source and scheduler.openhpc):
        findings.add(path, "`source`, `openhpc` and `install: false` exclude each other", "keep one")
    elif not scheduler.version:
        findings.add(path, "settings depend on the version", "add `version`")
    elif scheduler.source and with_debs and scheduler.version < MAKES_DEBS:
        findings.add(
            path,
            f"Slurm {scheduler.version} makes no packages for {with_debs[0]}",
            f"use {MAKES_DEBS} or newer",
        )
    elif scheduler.source:
        check_archive(site, scheduler.source, scheduler.sha256, path, findings)
    elif with_debs:
        findings.add(path, f"OpenHPC has no packages for {with_debs[0]}", "use `source`")
    elif not all(site.extra_sources(each.os, site.arch(each)).keys() - {"epel"} for each in profiles):
        findings.warn(
            path,
            "the site names no source for it",
            "add it to `repositories.extra`, unless the hosts have it",
        )


def _check_partitions(site: Site, findings: Findings) -> None:
    partitions = site.description.partitions
    defaults = [name for name, partition in partitions.items() if partition.default]
    for name in defaults[1:]:
        findings.add(("partitions", name, "default"), f'"{defaults[0]}" is the default too', "keep one")
    for name, partition in partitions.items():
        if name.lower() == "default":
            findings.add(
                ("partitions", name), "Slurm reserves this name", "rename it, and set `default: true`"
            )
        if partition.max_time and (partition.default_time or 0) > partition.max_time:
            problem = f"is longer than max_time, {format_duration(partition.max_time)}"
            findings.add(("partitions", name, "default_time"), problem, "shorten it")
    offered = {node for nodes in site.partitions.values() for node in nodes}
    unoffered = [host.name for host in site.with_role("compute") if host.name not in offered]
    if unoffered and not findings.has_errors:
        findings.warn(("partitions",), f"{brief(unoffered)} is in no partition", "no job can use it")


def _check_keys(
    settings: Mapping[str, str],
    path: KeyPath,
    vocabulary: keys.Vocabulary,
    version: SlurmVersion,
    findings: Findings,
) -> None:
    spellings = Counter(map(str.lower, settings))
    for key in settings:
        at = (*path, key)
        if key.lower() in vocabulary.own:
            findings.add(at, "Motley sets this key", f"use `{vocabulary.own[key.lower()]}`")
        elif spellings[key.lower()] > 1:
            findings.add(at, "repeated key (Slurm ignores letter case)", "keep one")
        elif keys.is_fatal(key, version):
            findings.add(at, f"Slurm {version} does not have it, and would not start", "remove it")
        elif version >= keys.RETIRED.get(key.lower(), keys.NEVER):
            findings.warn(at, f"Slurm {keys.RETIRED[key.lower()]} has retired it", "remove it")
        elif key.lower() in vocabulary.known:
            continue
        elif meant := nearest(key, vocabulary.known.values(), cutoff=0.87):
            # A newer Slurm may really have a key that is so much like an old one.
            severity: Severity = "warning" if version > keys.NEWEST_KNOWN else "error"
            findings.add(at, f'unknown key "{key}"', f'did you mean "{meant}"?', severity)
        else:
            findings.warn(
                at, f"Slurm {keys.NEWEST_KNOWN} has no such key here", "remove it, unless yours does"
            )
