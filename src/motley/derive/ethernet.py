"""The bonds, VLANs and addresses that Motley sets up on Ethernet."""

from typing import Any

from motley.model.site import Host, Site

MODES = {"active-backup": "active-backup", "lacp": "802.3ad"}


def links(site: Site, host: Host) -> list[dict[str, Any]]:
    """Every device, each after those that it lies on."""
    group, networks = host.profile.group, site.description.networks
    found: dict[str, dict[str, Any]] = {}

    def link(name: str, mtu: int | None, **keys: object) -> None:
        entry = found.setdefault(name, {"name": name, "kind": "ethernet"})
        entry |= keys | ({"mtu": max(mtu, entry.get("mtu", 0))} if mtu else {})

    keys = sorted(site.ethernet_of(group), key=lambda key: not group.interfaces[key].bond)
    # A host may be the gateway of the others.
    routed = [
        key for key in keys if networks[group.network_of[key]].gateway not in (None, host.addresses[key])
    ]
    # Slurm's network is the cluster's own, so the way out is the other.
    way_out = min(routed, key=lambda key: key == site.network, default=None)
    for key in keys:
        interface, network = group.interfaces[key], networks[group.network_of[key]]
        device, own = interface.device or "", site.link_of(group, key) or ""
        for card in interface.bond:
            link(card, None, bond=device)
        bond = {"kind": "bond", "mode": MODES[interface.bond_mode]} if interface.bond else {}
        # A VLAN's frames are no larger than those of the device below it.
        link(device, network.mtu if not network.vlan or (network.mtu or 0) > 1500 else None, **bond)
        if network.vlan:
            link(own, network.mtu or 1500, kind="vlan", parent=device, id=network.vlan)
        route = {"gateway": str(network.gateway)} if key == way_out else {}
        link(own, None, address=f"{host.addresses[key]}/{network.subnet.prefixlen}", **route)
    return list(found.values())
