"""Who may log in to a host, which of its ports are open to whom, and who connects to Slurm's."""

import functools
import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, collapse_addresses
from typing import Any

from motley.derive.job_usage import usage_store
from motley.derive.monitoring import ganglia_ports, monitor
from motley.derive.names import cluster_address
from motley.derive.provisioning import DHCP_PORT, TFTP_PORT
from motley.derive.scheduling import database_port
from motley.derive.shares import servers
from motley.model.keys.monitoring import GANGLIA_TLS_PORT, JOB_USAGE_PORT
from motley.model.site import Host, Profile, Site

# Where Linux puts a listener that names no port, as srun does.
EPHEMERAL_PORTS = "32768-60999"


def needs_job(site: Site, profile: Profile) -> bool:
    """To log in. Only the role `login` opens a compute node to all users."""
    return site.only_with_job and profile.has("compute") and not profile.has("login")


@functools.lru_cache(maxsize=1)
def cluster_sources(site: Site) -> tuple[IPv4Network, ...]:
    """Slurm's network, what the site trusts, and the addresses of its hosts that are on neither."""
    description = site.description
    named = (site.network, *description.access.trusted) if site.network else description.access.trusted
    subnets = [each if isinstance(each, IPv4Network) else description.networks[each].subnet for each in named]
    elsewhere = (
        IPv4Network(address)
        for profile, hosts in site.profiles.items()
        if profile.group.managed
        or profile.group.roles
        or any(map(profile.mounts, description.shares.values()))
        for host in hosts
        if not site.address(host)
        for address in host.addresses.values()
    )
    return (*subnets, *collapse_addresses(elsewhere))


def time_and_metrics_senders(site: Site) -> str:
    """Subnets, with spaces between. A host that is known only by its name may come from anywhere."""
    is_all_addressed = all(hosts[0].addresses for each, hosts in site.profiles.items() if each.group.managed)
    is_known = is_all_addressed or site.description.access.trusted
    return " ".join(_outermost(cluster_sources(site))) if is_known else "all"


def _outermost(subnets: Iterable[IPv4Network]) -> list[str]:
    """nft refuses a set whose members overlap."""
    kept: list[IPv4Network] = []
    for subnet in sorted(subnets):
        if not kept or not subnet.subnet_of(kept[-1]):
            kept.append(subnet)
    return list(map(str, kept))


def _trusted_by(site: Site, host: Host) -> list[IPv4Network]:
    networks = site.description.networks
    # Slurm and the shares reach a host that is not on Slurm's network through the ones that it has.
    own = () if site.address(host) else host.profile.group.network_of.values()
    used = (each.subnet for name, each in networks.items() if each.is_fabric or name in own)
    return [*cluster_sources(site), *used]


def _lnet_peers(site: Site, host: Host) -> list[IPv4Network]:
    """The networks that carry one of its LNets."""
    return [
        site.description.networks[group.network_of[key]].subnet
        for group in site.description.groups.values()
        for key, interface in group.interfaces.items()
        if not {*interface.lnet}.isdisjoint(host.profile.group.lnets)
    ]


def firewall_rules(site: Site, host: Host) -> list[dict[str, Any]]:
    """No `sources` means anywhere. The host itself finds SSH's ports."""
    description, monitoring = site.description, site.description.monitoring
    if not description.access.firewall:
        return []
    inside = _trusted_by(site, host)
    viewers = _outermost(monitoring.allow)
    rules = [(why, ports, _outermost(inside)) for why, ports in _cluster_ports(site, host)]
    if any(name.startswith("tcp") for name in host.profile.group.lnets):
        rules.append(("LNet", "988/tcp", _outermost([*inside, *_lnet_peers(site, host)])))
    if host is monitor(site) and viewers:
        rules += [("Ganglia's pages", f"{port}/tcp", viewers) for port in (80, GANGLIA_TLS_PORT)]
    if host.profile.has("portal"):
        rules.append(("the portal", f"{description.portal.port}/tcp", []))
        if description.portal.apps:
            rules.append(("the portal's applications", f"{description.portal.apps_port}/tcp", []))
    if description.provisioning and host is site.provisioner:
        served = [str(description.networks[site.install_network or ""].subnet)]
        rules.append(("DHCP", f"{DHCP_PORT}/udp", ["0.0.0.0", *served]))
        rules.append(("TFTP", f"{TFTP_PORT}/udp", served))
        rules.append(("installers", f"{description.provisioning.port}/tcp", served))
    if site.exports_metrics:
        rules.append(("node_exporter", "9100/tcp", _outermost([*inside, *monitoring.allow])))
    opened = description.access.ports.get(host.profile.group_name, ())
    rules += [("access.ports", ports, []) for ports in opened]
    return [
        dict(zip(("ports", "protocol"), ports.split("/"), strict=True), why=why, sources=sources)
        for why, ports, sources in rules
    ]


def _slurm_ports(site: Site) -> dict[str, str]:
    """By the program that listens."""
    return {
        "slurmctld": site.slurm_setting("SlurmctldPort") or "6817",
        "slurmdbd": database_port(site),
        "slurmd": site.slurm_setting("SlurmdPort") or "6818",
        "srun": site.slurm_setting("SrunPortRange") or EPHEMERAL_PORTS,
    }


def _cluster_ports(site: Site, host: Host) -> Iterator[tuple[str, str]]:
    profile, ports = host.profile, _slurm_ports(site)
    if profile.has("controller"):
        yield "slurmctld", f"{ports['slurmctld']}/tcp"
        yield from [("time", "123/udp")] if site.description.time.managed else ()
    if host is usage_store(site):
        yield "job usage", f"{JOB_USAGE_PORT}/tcp"
    if host is site.database_host:
        yield "slurmdbd", f"{ports['slurmdbd']}/tcp"
    if profile.has("compute") or (profile.has("login") and site.is_configless):
        yield "slurmd or sackd", f"{ports['slurmd']}/tcp"
    if profile.has("compute"):
        yield from (("jobs", f"1024-65535/{protocol}") for protocol in ("tcp", "udp"))
    elif profile.has("login") or (profile.has("controller") and not site.with_role("login")):
        yield "srun", f"{ports['srun']}/tcp"
    if host.name in servers(site):
        yield "NFS", "2049/tcp"
    if host is monitor(site):
        yield from (("gmond", f"{port}/udp") for port in ganglia_ports(site).values())


def traffic_table(site: Site) -> dict[str, Any]:
    """The first and the last host of a group stand for it, so that this does not grow with the cluster."""
    ports = _slurm_ports(site)
    submit = "login" if site.with_role("login") else "controller"
    everyone = ("controller", "login", "compute")
    listeners = [
        ("controller", "slurmctld", (*everyone, "database")),
        ("database", "slurmdbd", ("controller", "login")),
        ("compute", "slurmd", everyone),
        # A batch job runs it on its first node.
        *((role, "srun", ("controller", "compute")) for role in (submit, "compute")),
    ]
    return {
        "listeners": [
            {"role": role, "why": why, "ports": ports[why], "peers": _addresses(site, peers)}
            for role, why, peers in listeners
            # Slurm's parser speaks up about any other.
            if re.fullmatch(r"[0-9]+(-[0-9]+)?", ports[why])
        ]
    }


def _addresses(site: Site, roles: tuple[str, ...]) -> list[str]:
    ends: dict[tuple[str, str], Host] = {}
    for host in (host for role in roles for host in site.with_role(role)):
        ends.setdefault((host.profile.group_name, "first"), host)
        ends[host.profile.group_name, "last"] = host
    return list(dict.fromkeys(cluster_address(site, host) for host in ends.values()))
