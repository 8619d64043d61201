"""Proves that the controllers have one state folder, from where each has it mounted. Nothing is written."""

from collections.abc import Iterable, Mapping
from typing import Any

from motley.derive.shares import mounts
from motley.model.site import Host, Site
from motley.transport.connection import Connection, Step
from motley.transport.fan_out import on_each

HINT = "mount one share there on every controller, served by none of them, or keep one controller"


def state_problems(site: Site, controllers: Iterable[Connection]) -> list[str]:
    """A controller that is down proves nothing."""
    if not site.controllers[1:]:
        return []

    def locate(host: Connection) -> dict[str, Any]:
        folder, shares = site.description.scheduler.state_dir, mounts(site, site.hosts[host.name])
        return host.run_steps([Step("storage", {"folder": folder, "mounts": shares})], check_mode=True)[0]

    results, _ = on_each(controllers, locate)
    failures = [f"{name}: {each['msg']}; fix that mount" for name, each in results.items() if "msg" in each]
    return failures or _compare(site, {name: each["place"] for name, each in results.items()})


def _compare(site: Site, places: Mapping[str, Mapping[str, Any]]) -> list[str]:
    folder = site.description.scheduler.state_dir
    for name, place in places.items():
        if serving := [host.name for host in site.controllers if _serves(site, host, name, place)]:
            return [f"{serving[0]} serves {folder}, and would take the state with it; {HINT}"]
    identities = {tuple(place["identity"]) for place in places.values()}
    if len(identities) > 1 or (len(places) == 1 and all(place["is_own"] for place in places.values())):
        where = ", ".join(f"{name} has it on {place['told']}" for name, place in places.items())
        problem = f"the controllers do not share {folder}, so a takeover would lose every job"
        return [f"{problem} ({where}); {HINT}"]
    return []


def _serves(site: Site, host: Host, client: str, place: Mapping[str, Any]) -> bool:
    server = place["server"]
    names = {server, place["told"].partition(":")[0].lower()}
    is_local = host.name == client and (server.startswith("127.") or server == "::1")
    return bool(server) and (is_local or not names.isdisjoint(site.names_of(host)))
