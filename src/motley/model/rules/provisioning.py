"""What installing and power control need of the rest of the site."""

from collections.abc import Mapping

from motley.model.errors import Errors, KeyPath
from motley.model.hostlist import brief
from motley.model.keys.provisioning import REST
from motley.model.macs import by_host
from motley.model.resolve import check_name, known_hosts
from motley.model.site import Host, Profile, Site
from motley.model.systems import distribution

LEAST_ROOT_MIB = 3 * 1024


def check(site: Site, errors: Errors) -> None:
    _check_macs(site, errors)
    _check_server(site, errors)
    _check_bmc_addresses(site, errors)
    for profile, hosts in site.profiles.items():
        _check_install(site, profile, errors)
        _check_bmc(site, profile, [host.name for host in hosts], errors)


def _check_macs(site: Site, errors: Errors) -> None:
    owners: dict[str, str] = {}
    for name, group in site.description.groups.items():
        for key, interface in group.interfaces.items():
            path = ("groups", name, "interfaces", key, "mac")
            macs: Mapping[str, str] = {}
            with errors.catching(path):
                macs = by_host(list(dict.fromkeys(group.hosts)), interface.mac) if interface.mac else {}
            for host, mac in macs.items():
                if mac in owners:
                    errors.add(path, f"{mac} is used twice, by {owners[mac]} and {host}", "correct one")
                owners[mac] = host
    for host, mac in site.macs.items():
        is_stored = host in site.stored_addresses and site.stored_addresses[host].mac == mac
        if owners.setdefault(mac, host) != host and is_stored:
            problem = f"{mac} is used twice, by {owners[mac]} and, in discovered/addresses.yml, {host}"
            errors.add(("groups",), problem, "remove it from that file")


def _check_server(site: Site, errors: Errors) -> None:
    description, path = site.description, ("provisioning",)
    servers = site.with_role("provisioner")
    if not (settings := description.provisioning):
        if servers and not errors.is_lost(*path):
            at = ("groups", servers[0].profile.group_name, "roles")
            errors.add(at, "a provisioner has no network to serve", "add `provisioning: {network: NAME}`")
        return
    if errors.is_lost(*path, "network") or errors.is_damaged("networks"):
        return
    if not (name := site.install_network):
        errors.add(path, "the site has no network", "add `networks`, and the hosts' `interfaces`")
        return
    check_name(name, ("networks",), description.networks, (*path, "network"), errors)
    if not (network := description.networks.get(name)) or not (server := site.provisioner):
        return
    if network.is_fabric:
        errors.add((*path, "network"), f'"{name}" is {network.kind}', "name an Ethernet")
    if settings.gateway and settings.gateway not in network.subnet:
        errors.add((*path, "gateway"), f"is outside {network.subnet}", "give the router on that network")
    group = ("groups", server.profile.group_name)
    if servers[1:]:
        errors.add(path, f"{brief(host.name for host in servers)} would all answer", "keep one provisioner")
    elif not server.profile.group.managed:
        errors.add(group, f"the provisioner {server.name} is not managed", "give the role to a host that is")
    elif name not in server.addresses and not errors.is_damaged(*group):
        errors.add(group, f'the provisioner {server.name} has no address on "{name}"', "give it an interface")
    elif name != (reached := description.ssh.network or site.network):
        problem = f'an installed host has an address only on "{name}", and SSH goes through "{reached}"'
        errors.add((*path, "network"), problem, f"set `ssh: {{network: {name}}}`")


def _origin(profile: Profile, key: str) -> KeyPath:
    return profile.origins.get(key) or profile.origins[key.partition(".")[0]]


def lacking_for_install(profile: Profile) -> list[str]:
    """The keys of `install` that locate this OS's installer, and are missing."""
    install = profile.settings.install
    needed = {"debian": (), "ubuntu": ("source", "netboot")}.get(
        distribution(install.os or profile.os), ("source",)
    )
    return [key for key in needed if not getattr(install, key)]


def _check_install(site: Site, profile: Profile, errors: Errors) -> None:
    install = profile.settings.install
    if "install" not in profile.origins or errors.is_damaged(*profile.origins["install"]):
        return
    system = install.os or profile.os
    if system != profile.os and profile.group.managed:
        problem = f"the roles would find {system} on hosts whose `os` is {profile.os}"
        errors.add(_origin(profile, "install.os"), problem, "remove it, or set `managed: false`")
    for key in lacking_for_install(profile) if site.provisioner else ():
        errors.add(_origin(profile, "install.os"), f"{system} needs `{key}`", "give its URL on your mirror")
    server = site.provisioner
    if system.startswith("debian") and server and not server.profile.os.startswith("debian"):
        problem = f"{server.name} takes Debian's installer from its own mirror, and runs another system"
        errors.add(_origin(profile, "install.os"), problem, "give a Debian host the role provisioner")
    at, root = _origin(profile, "install.layout"), install.layout.get("/")
    if root is None or REST < root < LEAST_ROOT_MIB:
        errors.add(at, "has too little for /", "give it 3G or more, or rest")
    if [*install.layout.values()].count(REST) != 1:
        errors.add(at, "one partition must take what is left", "give exactly one the size rest")
    if install.firmware == "bios" and profile.settings.arch == "aarch64":
        errors.add(_origin(profile, "install.firmware"), "ARM machines have no BIOS", "use uefi for them")


def _check_bmc_addresses(site: Site, errors: Errors) -> None:
    """A wrong address is dangerous, as the BMC's password goes to whatever is there."""
    stated = [
        hosts[0] for each, hosts in site.profiles.items() if each.settings.bmc.address and not hosts[1:]
    ]
    if not stated:
        return
    owners = {name: host.name for host in site.hosts.values() for name in site.names_of(host)}
    machines = {
        _machine(host): host.name for host in site.hosts.values() if not host.profile.settings.bmc.address
    }
    for host in stated:
        address, at = host.profile.settings.bmc.address or "", _origin(host.profile, "bmc.address")
        if address.count(":") == 1:
            errors.add(at, f"{address} has a port", "give that as `bmc.port`")
        elif owner := owners.get(address.lower().rstrip(".")):
            errors.add(at, f"{address} is the host {owner} itself", "give the address of the BMC")
        elif (other := machines.setdefault(_machine(host), host.name)) != host.name:
            errors.add(at, f"{address} is also the BMC of {other}", "give its own, or its `bmc.system`")


def _machine(host: Host) -> tuple[object, ...]:
    """Identifies a host's machine to its BMC. Two hosts with the same would be switched together."""
    bmc = host.profile.settings.bmc
    return str(bmc.address or host.addresses.get(bmc.network or "")).lower(), bmc.port, bmc.system, bmc.via


def _check_bmc(site: Site, profile: Profile, names: list[str], errors: Errors) -> None:
    bmc, networks = profile.settings.bmc, site.description.networks
    if bmc.network:
        check_name(bmc.network, ("networks",), networks, at := _origin(profile, "bmc.network"), errors)
        if bmc.network in (site.network, site.install_network):
            errors.add(at, "the hosts themselves have those addresses", "declare a network for the BMCs")
    if bmc.address and names[1:]:
        problem = f"{brief(names)} would have one BMC"
        errors.add(_origin(profile, "bmc.address"), problem, "give it in an override for each host")
    if bmc.via:
        known_hosts([bmc.via], site.hosts, at := _origin(profile, "bmc.via"), errors)
        if bmc.via in site.hosts and not site.hosts[bmc.via].profile.group.managed:
            errors.add(at, f"{bmc.via} is not managed", "name a host that Motley connects to")
    if bmc.ca_file and not site.path(bmc.ca_file).is_file():
        errors.add(_origin(profile, "bmc.ca_file"), f"no file {site.path(bmc.ca_file)}", "correct the path")
