"""The tunables of an LNet.

Every value is stated. Lustre would give the whole of ko2iblnd the Omni-Path profile on any host with such a
card, so a router's InfiniBand side would get it too.
"""

import functools

from motley.model.keys.lnet import Tunables
from motley.model.ko2iblnd import Settled, settle
from motley.model.site import Profile, Site

COMMON = {"peer_timeout": 180, "peer_credits": 8, "peer_buffer_credits": 0, "credits": 256}
O2IB = {
    "map_on_demand": 1,
    "fmr_pool_size": 512,
    "fmr_flush_trigger": 384,
    "fmr_cache": 1,
    "ntx": 512,
    "conns_per_peer": 1,
}
OMNIPATH = {
    "peer_credits": 32,
    "credits": 1024,
    "map_on_demand": 256,
    "fmr_pool_size": 2048,
    "fmr_flush_trigger": 512,
    "ntx": 2048,
    "conns_per_peer": 4,
}
O2IB_ONLY = Tunables.model_fields.keys() - COMMON.keys() - {"conns_per_peer"}
NEW_IN_2_16 = frozenset({"peercredits_hiw", "tos", "max_recovery_ping_interval"})


def tunables(net: str, kind: str, stated: Tunables) -> dict[str, int]:
    own = stated.model_dump(exclude_none=True)
    if not net.startswith("o2ib"):
        return COMMON | own
    values = COMMON | O2IB | (OMNIPATH if kind == "omnipath" else {}) | own
    peers = values["peer_credits"]
    following = {"peercredits_hiw": peers // 2, "concurrent_sends": peers * (2 if kind == "omnipath" else 1)}
    return values | following | own


def known_to(profile: Profile, values: dict[str, int]) -> dict[str, int]:
    unknown = NEW_IN_2_16 if profile.settings.lustre.release < (2, 16) else frozenset()
    return {key: value for key, value in values.items() if key not in unknown}


@functools.lru_cache(maxsize=256)
def host_tunables(site: Site, profile: Profile) -> Settled:
    description, group = site.description, profile.group
    given = description.lustre.tunables if description.lustre else {}
    stated = {net: given.get(net) or Tunables() for net in group.lnets}
    wanted: dict[str, dict[str, int]] = {}
    for key, interface in group.interfaces.items():
        for net in interface.lnet:
            kind = description.networks[group.network_of[key]].kind
            wanted.setdefault(net, known_to(profile, tunables(net, kind, stated[net])))
    return settle(wanted, stated, profile.settings.lustre.release)
