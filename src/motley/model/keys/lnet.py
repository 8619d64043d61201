"""LNet's routes, router buffers, tunables and global settings."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import values as v
from motley.model.keys.section import Section

Setting = Annotated[v.Number, Field(le=2**31 - 1)]


class StatedRoute(Section):
    net: v.LnetName
    """The remote LNet that the route leads to."""
    via: v.Hosts
    """Routers, or groups of them."""
    hop: Annotated[v.Count, Field(le=255)] | None = None
    """The hop count. Default: the number of routers on the shortest way."""
    priority: Setting | None = None
    """The route's priority. Default: the router's `lnet.priority`."""


class Buffers(Section):
    tiny: Annotated[Setting, Field(ge=512)] | None = None
    """The number of tiny buffers. Default: twice `large`."""
    small: Annotated[Setting, Field(ge=4096)] | None = None
    """The number of buffers of one page. Default: 16 times `large`."""
    large: Annotated[Setting, Field(ge=256)] | None = None
    """The number of 1 MiB buffers. Default: 1024 to 4096, by the credits of the router's peers."""


class Lnet(Section):
    needs_value = ("routes",)

    routes: v.Several[StatedRoute] | None = None
    """Routes to use in place of the derived ones, such as for an appliance whose routes are fixed."""
    priority: Setting = 0
    """On a router: the priority of routes through it. The lowest is used; equals share the load."""
    buffers: Buffers = Buffers()
    """On a router: its buffers."""


class Tunables(Section):
    peer_timeout: Setting | None = None
    """Default: 180."""
    peer_credits: Annotated[v.Count, Field(ge=8, le=255)] | None = None
    """Default: 8; on Omni-Path, 32."""
    peer_buffer_credits: Setting | None = None
    """Default: 0."""
    credits: v.Count | None = None
    """Default: 256; on Omni-Path, 1024."""
    conns_per_peer: Annotated[v.Count, Field(le=127)] | None = None
    """Default: 1; on Omni-Path, 4; for tcp, LNet's choice."""
    peercredits_hiw: v.Count | None = None
    """o2ib only, as are all below; from Lustre 2.16. Default: half of `peer_credits`."""
    concurrent_sends: v.Count | None = None
    """Default: `peer_credits`; on Omni-Path, twice that."""
    map_on_demand: Setting | None = None
    """Default: 1; on Omni-Path, 256. No effect from Lustre 2.17."""
    fmr_pool_size: v.Count | None = None
    """Default: 512; on Omni-Path, 2048."""
    fmr_flush_trigger: v.Count | None = None
    """Default: 384; on Omni-Path, 512."""
    fmr_cache: Annotated[Setting, Field(le=1)] | None = None
    """Default: 1."""
    ntx: v.Count | None = None
    """Default: 512; on Omni-Path, 2048."""
    tos: Annotated[Setting, Field(le=255)] | None = None
    """From Lustre 2.16."""


GlobalName = Literal[
    "discovery",
    "drop_asym_route",
    "health_sensitivity",
    "max_interfaces",
    "max_recovery_ping_interval",
    "numa_range",
    "recovery_limit",
    "response_tracking",
    "retry_count",
    "router_sensitivity",
    "transaction_timeout",
]
