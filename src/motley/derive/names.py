"""How hosts are named and reached."""

import shlex

from motley.derive.cluster_ssh import known_login_keys
from motley.model.site import Host, Site


def hosts_table(site: Site) -> str:
    """Lines for /etc/hosts. The plain name is on Slurm's network; others are `name-network`."""
    names, main = site.description.names, site.network
    lines = []
    for host in site.hosts.values():
        for network, address in host.addresses.items():
            name = host.name if network == main else f"{host.name}-{network}"
            lines.append(f"{address} {name}.{names.domain} {name}" if names.domain else f"{address} {name}")
    lines += [f"{address} {name}" for name, address in names.extra.items()]
    return "\n".join(lines)


def full_name(site: Site, host: Host) -> str:
    domain = site.description.names.domain
    return host.slurm.get("NodeHostname") or (f"{host.name}.{domain}" if domain else host.name)


def cluster_address(site: Site, host: Host) -> str:
    """How other hosts reach it."""
    return str(site.address(host) or full_name(site, host))


def node_address(site: Site, host: Host) -> str:
    """How Slurm reaches its slurmd."""
    return host.slurm.get("NodeAddr") or cluster_address(site, host)


def controller_address(site: Site, host: Host) -> str:
    return site.description.scheduler.controller_addresses.get(host.name) or cluster_address(site, host)


def ssh_address(site: Site, host: Host) -> str:
    network = site.description.ssh.network or site.network
    return str(host.addresses.get(network or "") or full_name(site, host))


def ssh_arguments(site: Site) -> str:
    ssh = site.description.ssh
    checking = "accept-new" if ssh.host_keys == "accept-new" else "yes"
    # Without the keep-alive, a host that dies mid-run would hold up all others for hours.
    options = [f"StrictHostKeyChecking={checking}", "ServerAliveInterval=15", "ServerAliveCountMax=4"]
    if ssh.known_hosts:
        options.append(f'UserKnownHostsFile="{site.path(ssh.known_hosts)}"')
    if shared := known_login_keys(site):
        options.append(f'GlobalKnownHostsFile="{shared}" /etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2')
    config = ["-F", str(site.path(ssh.config))] if ssh.config else []
    return shlex.join([*config, *(word for option in options for word in ("-o", option))])
