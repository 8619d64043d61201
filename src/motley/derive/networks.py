"""What a host needs for InfiniBand and Omni-Path."""

from typing import Any

from motley.model.keys.networks import Network
from motley.model.site import Host, Profile, Site

HIGHEST_PRIORITY = 15


def managed_fabrics(site: Site, profile: Profile) -> dict[str, Network]:
    """By interface."""
    return {key: network for key, network in site.fabrics_of(profile).items() if network.managed}


def subnet_managers(site: Site) -> set[str]:
    return {name for network in site.description.networks.values() for name in network.subnet_managers}


def ipoib_interfaces(site: Site, host: Host) -> list[dict[str, Any]]:
    """Never the one that Motley connects through."""
    return [
        {
            "device": interface.device,
            "kind": network.kind,
            "address": f"{host.addresses[key]}/{network.subnet.prefixlen}",
            **interface.model_dump(include={"pci", "port"}, exclude_none=True),
            **network.model_dump(include={"mode", "mtu"}, exclude_none=True),
        }
        for key, network in managed_fabrics(site, host.profile).items()
        if (interface := host.profile.group.interfaces[key]).device
        and key != (site.description.ssh.network or site.network)
    ]


def fabric_variables(site: Site, host: Host) -> dict[str, Any]:
    profile, fabrics = host.profile, managed_fabrics(site, host.profile)
    managers = {
        network.kind: {
            # With a single port there is none to choose.
            "device": profile.group.interfaces[key].device if len(site.fabrics_of(profile)) > 1 else "",
            "priority": max(HIGHEST_PRIORITY - 1 - list(network.subnet_managers).index(host.name), 0),
        }
        for key, network in fabrics.items()
        if key in site.description.networks and host.name in network.subnet_managers
    }
    return {
        "kinds": sorted({network.kind for network in fabrics.values()}),
        "stack": profile.settings.rdma.stack,
        "packages": list(profile.settings.rdma.packages),
        "managers": managers,
    }
