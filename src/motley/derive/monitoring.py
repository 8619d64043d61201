"""What the health check expects of a host, what it measures, and where that goes."""

import functools
import zlib
from typing import Any

from motley.derive.alerts import watched
from motley.derive.gpus import amd_files
from motley.derive.names import cluster_address
from motley.derive.nodes import real_memory
from motley.model.site import Host, Profile, Site

FIRST_PORT, PORTS = 8700, 300
# Twice what `discover` takes for the same size, and still less than one DIMM of 48.
MEASURED_MEMORY_SHARE = 0.981


@functools.lru_cache(maxsize=1)
def monitor(site: Site) -> Host | None:
    """The host that runs Ganglia."""
    hosts = site.with_role("monitor") if site.description.monitoring.ganglia else []
    return next((host for host in hosts if host.profile.group.managed), None)


def is_monitored(site: Site) -> bool:
    return bool(monitor(site) or site.exports_metrics)


@functools.lru_cache(maxsize=1)
def ganglia_ports(site: Site) -> dict[str, int]:
    """By node type. A port follows from the name, so that a new type rarely moves another's."""
    ports: dict[str, int] = {}
    for name in sorted({profile.node_type for profile in site.profiles if profile.group.managed}):
        port = FIRST_PORT + zlib.crc32(name.encode()) % PORTS
        while port in ports.values():
            port += 1
        ports[name] = port
    return ports


def ganglia_table(site: Site) -> list[dict[str, Any]]:
    with_gpus = {
        profile.node_type for profile in site.profiles if profile.has_nvidia_gpus or profile.has_amd_gpus
    }
    with_slurm = site.serving_controller.profile.node_type
    return [
        {"name": name, "port": port, "has_gpus": name in with_gpus, "has_slurm": name == with_slurm}
        for name, port in ganglia_ports(site).items()
    ]


def metrics_variables(site: Site, host: Host) -> dict[str, Any]:
    profile, server = host.profile, monitor(site)
    sources = {
        "gpus": profile.has_nvidia_gpus,
        "amd_gpus": profile.has_amd_gpus,
        "slurm": host is site.serving_controller,
        "fabric": site.fabrics_of(profile),
        "lustre": site.runs_lnet(profile),
        "faults": site.description.alerts,
    }
    return {
        "sources": [name for name, is_there in sources.items() if is_there],
        # Ganglia makes a file of each name.
        "lustre_mounts": {
            name.replace("/", "."): each.mount for name, each in site.filesystems_of(profile).items()
        },
        "watched": watched(site, host) if site.description.alerts else {},
        "cluster": profile.node_type,
        "server": cluster_address(site, server) if server else "",
        "port": ganglia_ports(site).get(profile.node_type, 0),
    }


def expectations(site: Site, profile: Profile) -> dict[str, Any]:
    settings, interfaces = profile.settings, profile.group.interfaces
    stated = settings.real_memory or real_memory(settings.memory or 0)
    machine = profile.machine
    measured = machine.memory if machine else None
    unnamed = [key for key in site.fabrics_of(profile) if not interfaces[key].device]
    return {
        "memory_mib": int(measured * MEASURED_MEMORY_SHARE) if measured else stated,
        "links": [link for key in interfaces if (link := site.link_of(profile.group, key))],
        "amd_gpus": amd_files(profile),
        "fabric_ports": len(site.fabrics_of(profile)) if unnamed else 0,
        "fabric_cards": len(machine.cards) if machine and site.fabrics_of(profile) else 0,
        # With a driver, the GPUs themselves are queried.
        "gpu_cards": machine.unread_gpus + machine.gpu_total if machine and machine.unread_gpus else 0,
        "disks": list(settings.health.disks),
        "min_free_mib": settings.health.min_free,
        "skip": list(settings.health.skip),
    }
