"""What the provisioner serves, and where each host's BMC is."""

from typing import Any

from motley.model.site import Host, Site

DHCP_PORT, TFTP_PORT = 67, 69


def provisioner_table(site: Site) -> dict[str, Any]:
    settings, server, name = site.description.provisioning, site.provisioner, site.install_network
    if not (settings and server and name):
        return {}
    subnet = site.description.networks[name].subnet
    return settings.model_dump(mode="json") | {
        "address": str(server.addresses[name]),
        "subnet": str(subnet),
        "range": f"{subnet.network_address},static,{subnet.netmask}",
        "hosts": "\n".join(
            f"{mac},{address},{host}"
            for host, mac in site.macs.items()
            if (address := site.hosts[host].addresses.get(name))
        ),
    }


def bmc_address(site: Site, host: Host) -> str:
    """Empty where it has none. What cluster.yml states comes first."""
    bmc, stored = host.profile.settings.bmc, site.stored_addresses.get(host.name)
    return str(bmc.address or host.addresses.get(bmc.network or "") or (stored and stored.bmc) or "")


def what_it_holds(site: Site, host: Host) -> str:
    """That the cluster would lose with its disk; empty if nothing."""
    shares = [name for name, share in site.description.shares.items() if share.server == host.name]
    data = {
        "the controller's state": host.profile.has("controller"),
        "the database": host.profile.has("database"),
        f"the shared folder {', '.join(shares)}": shares,
        "a part of Lustre": host.profile.has("lustre_server"),
    }
    return " and ".join(what for what, is_here in data.items() if is_here)
