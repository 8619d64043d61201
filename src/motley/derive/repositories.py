"""Where a host's packages come from, Slurm's among them."""

import re
from pathlib import Path
from typing import Any

from motley.model.keys.repositories import BUNDLE_KEY, Repository
from motley.model.site import Profile, Site
from motley.model.systems import RELEASES, System, uses_rpm
from motley.model.units import Arch

DOWNLOADED = re.compile("https?://")


def bundle_folder(site: Site) -> Path | None:
    stated = site.description.repositories.bundle
    return site.path(stated) if stated else None


def archive_place(site: Site, source: str, sha256: str) -> str:
    """A path on the admin's machine, or a URL."""
    if not DOWNLOADED.match(source):
        return str(site.path(source))
    return str(bundle / "sources" / sha256) if (bundle := bundle_folder(site)) else source


def sources(site: Site, system: System, arch: Arch | None) -> dict[str, Any]:
    repositories, mirrors = site.description.repositories, site.mirrors(system)

    def reached(url: str | None) -> str:
        # A proxy cannot answer for an https server. Packages are signed by their source or by the bundle.
        return re.sub("^https:", "http:", url or "") if repositories.bundle else url or ""

    def key_of(source: Repository) -> str:
        if source.unsigned and DOWNLOADED.match(source.url) and (bundle := bundle_folder(site)):
            return str(bundle / BUNDLE_KEY)
        return str(site.path(source.key)) if source.key else ""

    extra = site.extra_sources(system, arch)
    return {
        "proxy": repositories.proxy or "",
        "mirror": reached((arch == "aarch64" and mirrors.arm_mirror) or mirrors.mirror),
        "security_mirror": reached(mirrors.security_mirror),
        "extra": [
            {
                "name": name,
                "url": reached(each.url),
                "suite": each.suite,
                "components": list(each.components),
                "key": key_of(each),
                "unsigned": each.unsigned,
            }
            for name, each in extra.items()
        ],
        "adds_epel": repositories.epel,
        "is_bundled": bool(repositories.bundle),
    }


def has_sources(site: Site, system: System, arch: Arch | None) -> bool:
    found = sources(site, system, arch)
    return bool(
        found["proxy"] or found["mirror"] or found["extra"] or (uses_rpm(system) and found["adds_epel"])
    )


def slurm_origin(site: Site) -> str:
    scheduler = site.description.scheduler
    return "source" if scheduler.source else "openhpc" if scheduler.openhpc else "distribution"


def slurm_source(site: Site) -> dict[str, str]:
    scheduler = site.description.scheduler
    source, sha256 = scheduler.source or "", scheduler.sha256 or ""
    return {"source": source and archive_place(site, source, sha256), "sha256": sha256}


def slurm_flaw(site: Site, profile: Profile) -> dict[str, str]:
    """What the host must know to refuse its system's Slurm. Empty where the site takes another."""
    release = RELEASES[profile.os]
    is_systems = slurm_origin(site) == "distribution" and site.slurm_version == release.slurm
    is_at_risk = is_systems and site.runs_slurm_packages(profile) and not site.reaches_only_the_lab
    if (flaw := release.slurm_flaw) and flaw.last_known and is_at_risk:
        return {"effect": flaw.effect, "last_known": flaw.last_known}
    return {}


def pinned_slurm(site: Site, system: System) -> str:
    """The release, where a source may offer others too."""
    scheduler = site.description.scheduler
    is_foreign = scheduler.openhpc or site.slurm_version != RELEASES[system].slurm
    return str(site.slurm_version) if is_foreign and scheduler.install and not scheduler.source else ""
