"""What LNet is told on each host, and what each client mounts."""

import functools
import math
from collections import Counter
from typing import Any

from motley.derive.repositories import archive_place
from motley.model.keys.lustre import LustreFilesystem
from motley.model.routing import Route, routing
from motley.model.site import Host, Profile, Site
from motley.model.tunables import COMMON, host_tunables, known_to

# LNet's default, and 4 GiB.
LEAST_LARGE_BUFFERS, MOST_LARGE_BUFFERS = 1024, 4096


def nids(host: Host, net: str | None = None) -> list[str]:
    return [
        f"{host.addresses[key]}@{each}"
        for key, interface in host.profile.group.interfaces.items()
        for each in interface.lnet
        if net in (None, each)
    ]


def gateway(site: Site, route: Route) -> str:
    return nids(site.hosts[route.router], route.gateway_net)[0]


def lnet_config(site: Site, host: Host) -> dict[str, Any]:
    profile, lustre = host.profile, site.description.lustre
    is_router = profile.has("lnet_router")
    settings = {str(key): value for key, value in lustre.settings.items()} if lustre else {}
    return {
        "nets": [_net(site, host, net) for net in profile.group.lnets],
        "module_options": dict(host_tunables(site, profile).options),
        "routes": [
            {
                "net": route.net,
                "gateway": gateway(site, route),
                "hop": route.hop,
                "priority": route.priority,
                "aliases": nids(site.hosts[route.router]),
            }
            for route in routing(site).routes(profile)
        ],
        "forwarding": is_router,
        "buffers": _buffers(site, host) if is_router else {},
        "settings": known_to(profile, settings),
    }


def _net(site: Site, host: Host, net: str) -> dict[str, Any]:
    values = host_tunables(site, host.profile).tunables[net]
    return {
        "name": net,
        "interfaces": [
            {"device": site.link_of(host.profile.group, key), "nid": f"{host.addresses[key]}@{net}"}
            for key, interface in host.profile.group.interfaces.items()
            if net in interface.lnet
        ],
        "tunables": {key: value for key, value in values.items() if key in COMMON},
        "lnd_tunables": {key: value for key, value in values.items() if key not in COMMON},
    }


@functools.lru_cache(maxsize=1)
def _credits_towards(site: Site) -> Counter[str]:
    """By router: the messages that its peers may have on their way to it at once."""
    totals: Counter[str] = Counter()
    for profile, hosts in site.profiles.items():
        peers = {(route.router, route.gateway_net) for route in routing(site).routes(profile)}
        for router, net in peers:
            totals[router] += len(hosts) * host_tunables(site, profile).tunables[net]["peer_credits"]
    return totals


def _buffers(site: Site, router: Host) -> dict[str, int]:
    settings = router.profile.settings
    # A power of two, so that one more client seldom changes it.
    enough = 2 ** math.ceil(math.log2(max(_credits_towards(site)[router.name], 1)))
    most = min(MOST_LARGE_BUFFERS, (settings.memory or 2**30) // 4)
    large = settings.lnet.buffers.large or max(min(enough, most), LEAST_LARGE_BUFFERS)
    derived = {"tiny": 2 * large, "small": 16 * large, "large": large}
    return derived | settings.lnet.buffers.model_dump(exclude_none=True)


def mgs_nids(site: Site, client: Profile, filesystem: LustreFilesystem) -> list[list[str]]:
    """For each failover host, the NIDs that this client can reach."""
    servers = (site.hosts[name] for name in filesystem.mgs)
    return [
        [nid for net in routing(site).usable(client, server.profile) for nid in nids(server, net)]
        for server in servers
    ]


def lustre_mount(site: Site, profile: Profile, path: str, source: str, options: str) -> dict[str, Any]:
    # A mount that came first would start LNet on tcp.
    ours = {"requires": ["lnet.service"], "wants": ["motley-lnet-reach.service"]}
    return {
        "path": path,
        "source": source,
        "type": "lustre",
        "options": ",".join(dict.fromkeys(["_netdev", *options.split(",")])),
        # Where LNet is the site's, module options may start it, which Lustre's own unit would prevent.
        **(ours if site.runs_lnet(profile) else {"after": ["lnet.service"]}),
    }


def lustre_mounts(site: Site, profile: Profile) -> list[dict[str, Any]]:
    mounts = []
    for name, filesystem in site.filesystems_of(profile).items():
        mgs = ":".join(map(",".join, mgs_nids(site, profile, filesystem)))
        mounts.append(lustre_mount(site, profile, filesystem.mount, f"{mgs}:/{name}", filesystem.options))
    return mounts


def mgs_by_mount(site: Site, profile: Profile) -> dict[str, list[str]]:
    """By each folder on which it mounts Lustre. A share that has only names for its MGS has no NIDs."""
    found = {
        filesystem.mount: [nid for each in mgs_nids(site, profile, filesystem) for nid in each]
        for filesystem in site.filesystems_of(profile).values()
    }
    return found | {share.path: source.nids for share, source in site.lustre_shares_of(profile)}


def lustre_variables(site: Site, profile: Profile) -> dict[str, Any]:
    software, mgs = profile.settings.lustre, mgs_by_mount(site, profile)
    source = software.source or ""
    return {
        "version": software.version,
        # A server's software is never a client's.
        "install": "none" if profile.has("lustre_server") else software.method,
        "source": source and archive_place(site, source, software.sha256 or ""),
        "sha256": software.sha256 or "",
        "configure": list(software.configure),
        "uses_rdma": any(net.startswith("o2ib") for net in profile.group.lnets),
        "mounts": list(mgs),
        "mgs_nids": list(mgs.values()),
    }
