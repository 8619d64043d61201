"""Fabrics, LNet and Lustre carry what the site says that they do."""

import json
import secrets
from collections.abc import Iterable

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.lustre.lnet_difference import difference
from ansible_collections.motley.hpc.plugins.module_utils.lustre.lnetctl import numbers, read_lnet
from motley.checks.cluster import Cluster
from motley.derive.lnet import lnet_config, mgs_by_mount, nids
from motley.derive.networks import ipoib_interfaces
from motley.derive.routes import Crossing, crossings, next_hops
from motley.grouping import grouped
from motley.model.hostlist import brief
from motley.model.site import Host, Profile
from motley.waiting import is_met_within

# A stripe's worth, and an odd end.
WRITE = 'head -c 1049000 /dev/urandom | dd of="$0" conv=fsync status=none && sha256sum "$0"'


def lnetctl(cluster: Cluster, name: str, *words: str) -> str:
    return cluster.run(name, "lnetctl", *words).stdout


def answering(cluster: Cluster, name: str, targets: Iterable[str]) -> str | None:
    """The first that answers. A failover server may be off."""
    pinged = (nid for nid in targets if not cluster.run(name, "lnetctl", "ping", "--timeout", "5", nid).rc)
    return next(pinged, None)


def one_of(cluster: Cluster, profiles: Iterable[Profile]) -> Host | None:
    hosts = (host for profile in profiles if profile.is_in_service for host in cluster.site.profiles[profile])
    in_order = sorted(hosts, key=lambda host: host.name not in cluster.chosen)
    return next((host for host in in_order if cluster.is_reachable(host.name)), None)


@pytest.mark.for_hosts(having=ipoib_interfaces)
def test_fabric_interfaces_are_up(cluster: Cluster, name: str) -> None:
    live = {each["ifname"]: each for each in json.loads(cluster.run(name, "ip", "-json", "address").stdout)}
    for wanted in ipoib_interfaces(cluster.site, cluster.site.hosts[name]):
        device = wanted["device"]
        assert device in live, f"there is no {device}"
        held = [f"{each['local']}/{each['prefixlen']}" for each in live[device]["addr_info"]]
        assert wanted["address"] in held, f"{device} does not have {wanted['address']}"
        assert "LOWER_UP" in live[device]["flags"], f"{device} has no link"
        mtu = live[device]["mtu"]
        assert mtu == wanted.get("mtu", mtu), f"{device} has an MTU of {mtu}, not {wanted['mtu']}"


@pytest.mark.for_role("lnet")
def test_lnet_is_as_the_site_says(cluster: Cluster, name: str) -> None:
    live = read_lnet(lambda *words: lnetctl(cluster, name, *words))
    assert live.interfaces, "LNet is down"
    faults = difference(live, lnet_config(cluster.site, cluster.site.hosts[name])).sentences()
    assert not faults, "; ".join(faults)


@pytest.mark.for_hosts(
    having=lambda site, host: site.runs_lnet(host.profile) and mgs_by_mount(site, host.profile)
)
def test_client_reaches_its_mgs(cluster: Cluster, name: str) -> None:
    by_mount = mgs_by_mount(cluster.site, cluster.site.hosts[name].profile)
    if not any(by_mount.values()):
        cluster.does_not_apply("its shares give no MGS by address")
    for mount, targets in by_mount.items():
        is_reached = not targets or answering(cluster, name, targets)
        assert is_reached, f"no MGS of {mount} answers: {', '.join(targets)}"


def test_ping_crosses_the_router(cluster: Cluster, router: str) -> None:
    ways = [(way, one_of(cluster, way.clients)) for way in crossings(cluster.site).get(router, ())]
    if not ways:
        cluster.does_not_apply("the site routes no client through it")
    if not (usable := [(way, client) for way, client in ways if client]):
        pytest.skip("no client that uses it is in service and in reach")
    for way, client in usable:
        _cross(cluster, cluster.site.hosts[router], way, client)


def _cross(cluster: Cluster, router: Host, way: Crossing, client: Host) -> None:
    site = cluster.site
    servers = [host for profile in way.servers for host in site.profiles[profile]]
    targets = [nid for host in servers for nid in nids(host, way.net)]
    target = answering(cluster, client.name, targets)
    assert target, f"{client.name} gets no answer from {brief(host.name for host in servers)} on {way.net}"
    if not router.profile.group.managed:
        hops = [nid for net in client.profile.group.lnets for nid in nids(router, net)]
        assert not hops or answering(cluster, client.name, hops), f"it does not answer {client.name}"
        return
    assert numbers(lnetctl(cluster, router.name, "routing", "show")).get("enable"), "it does not forward"
    # A standby carries nothing, so its two halves of the way are tried apart.
    for side, ends in (("servers'", [target]), ("clients'", nids(client))):
        hops = next_hops(site, router, ends)
        assert answering(cluster, router.name, hops), f"no answer on the {side} side, from {', '.join(hops)}"
    if way.is_standby:
        return

    def forwarded() -> int:
        return numbers(lnetctl(cluster, router.name, "stats", "show"))["route_count"]

    before, seconds = forwarded(), float(cluster.variable(client.name, "lnet", "lnet_ping_wait"))
    has_crossed = is_met_within(
        lambda: answering(cluster, client.name, [target]) and forwarded() > before, seconds
    )
    assert has_crossed, f"in {seconds:.0f} s, no ping from {client.name} to {target} went through it"


def test_clients_read_what_others_wrote(cluster: Cluster, filesystem: str) -> None:
    """Between each architecture and LNet, and every other."""
    site, mount = cluster.site, cluster.site.filesystems[filesystem].mount
    mounting = (profile for profile in site.profiles if filesystem in site.filesystems_of(profile))
    clients = grouped(mounting, lambda profile: (site.arch(profile), profile.group.lnets))
    names = [host.name for profiles in clients.values() if (host := one_of(cluster, profiles))]
    if len(clients) < 2:
        cluster.does_not_apply("its clients are of one architecture and LNet")
    if len(names) < 2:
        unlike = f"of another architecture or LNet than {names[0]} " if names else ""
        pytest.skip(f"no client {unlike}is in service and in reach")
    cluster.trace.hosts.update(names)
    unmounted = [name for name in names if cluster.run(name, "mountpoint", "--quiet", mount).rc]
    assert not unmounted, f"{mount} is not mounted on {brief(unmounted)}"
    token = secrets.token_hex(8)
    files = {name: f"{mount}/.motley-verify-{token}-{name}" for name in names}
    try:
        digests = {name: _write(cluster, name, file) for name, file in files.items()}
        for name in names:
            read = cluster.run(name, "sha256sum", *files.values())
            others = [writer for writer, line in digests.items() if line not in read.stdout]
            assert not others, f"{name} does not read what {brief(others)} wrote. {read.stderr}".strip()
    finally:
        for name, file in files.items():
            cluster.run(name, "rm", "--force", file)


def _write(cluster: Cluster, name: str, file: str) -> str:
    result = cluster.run(name, "sh", "-c", WRITE, file)
    if "Permission denied" in result.stderr or "Read-only file system" in result.stderr:
        pytest.skip(f"root on {name} may not write to {file.rpartition('/')[0]}: {result.error}")
    assert not result.rc, f"{name} cannot write: {result.stderr or 'it hangs'}"
    return result.stdout
