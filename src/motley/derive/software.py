"""Where software is built, and what hosts need to run it."""

import functools
from typing import Any

from motley.derive.repositories import bundle_folder
from motley.derive.shares import place_on, writer
from motley.model.site import Host, Site
from motley.model.units import Arch

# The role `modules` writes a compute node's node type here.
KIND_FILE = "/etc/motley/hardware"


def host_arch(site: Site, host: Host) -> Arch:
    return site.arch(host.profile) or site.architectures[0]


@functools.lru_cache(maxsize=1)
def builders(site: Site) -> dict[Arch, list[Host]]:
    """For each architecture. A login node comes before a compute node, which has jobs to run."""
    software = site.description.software
    able = [host for host in site.hosts.values() if host.profile.runs_software and host.profile.is_in_service]
    able.sort(key=lambda host: not host.profile.has("login"))
    named = {*software.builders} if software else set()
    chosen = [host for host in able if host.name in named]
    found = {}
    for arch in dict.fromkeys((*site.architectures, *(host_arch(site, host) for host in able))):
        native = [host for host in (chosen if named else able) if host_arch(site, host) == arch]
        found[arch] = (native or chosen) if named else (native or able)[:1]
    return found


@functools.lru_cache(maxsize=1)
def tree_maker(site: Site) -> tuple[str, str]:
    """The host that makes the tree's folder, and its path there."""
    if not (software := site.description.software):
        return "", ""
    if not (share := site.share_holding(software.path)):
        return next((hosts[0].name for hosts in builders(site).values() if hosts), ""), software.path
    name = writer(site, share) or ""
    return name, place_on(name, share, software.path)


def special_hosts(site: Site) -> set[str]:
    if not site.description.software:
        return set()
    return {tree_maker(site)[0], *(host.name for hosts in builders(site).values() for host in hosts)} - {""}


def software_variables(site: Site, host: Host) -> dict[str, Any]:
    software, profile = site.description.software, host.profile
    assert software
    builds = [arch for arch, hosts in builders(site).items() if host.name in {each.name for each in hosts}]
    shares = (share.path for share in site.description.shares.values() if profile.mounts(share))
    lustre = (each.mount for each in site.filesystems_of(profile).values())
    maker, folder = tree_maker(site)
    return {
        "path": software.path,
        "uid": software.uid,
        "arch": host_arch(site, host),
        "node_type": profile.node_type if profile.has("compute") else "",
        "is_user": profile.runs_software,
        "has_toolchain": software.has_toolchain,
        "builds": bool(builds),
        "emulates": any(arch != host_arch(site, host) for arch in builds),
        "makes": folder if maker == host.name else "",
        "binds": sorted({*shares, *lustre, *software.binds}),
        "apptainer": software.apptainer.model_dump(),
        "bundle": str(bundle_folder(site) or ""),
    }
