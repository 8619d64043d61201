"""Proves that the controllers have one state folder, by asking each where it is. Nothing is written."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from motley.derive.shares import mounts
from motley.model.site import Host, Site
from motley.transport.remote import Login, RemoteError, Step, run_steps

HINT = "mount one share there on every controller, served by none of them, or keep one controller"


def state_problems(site: Site, login_of: Callable[[str], Login]) -> list[str]:
    """Every controller is asked, also one that the run leaves out. One that is down proves nothing."""
    if not site.controllers[1:]:
        return []
    folder = site.description.scheduler.state_dir
    logins = {host.name: login_of(host.name) for host in site.controllers if host.profile.is_in_service}

    def ask(name: str) -> dict[str, Any]:
        step = Step("storage", {"folder": folder, "mounts": mounts(site, site.hosts[name])})
        try:
            return run_steps(logins[name], [step], check_mode=True)[0]
        except RemoteError:
            return {}

    with ThreadPoolExecutor() as pool:
        results = dict(zip(logins, pool.map(ask, logins), strict=True))
    failures = [f"{name}: {each['msg']}; mend that mount" for name, each in results.items() if "msg" in each]
    return failures or judged(site, {name: each["place"] for name, each in results.items() if each})


def judged(site: Site, places: Mapping[str, Mapping[str, Any]]) -> list[str]:
    folder = site.description.scheduler.state_dir
    for name, place in places.items():
        if serving := [host.name for host in site.controllers if _serves(site, host, name, place)]:
            return [f"{serving[0]} serves {folder}, and would take the state with it; {HINT}"]
    identities = {tuple(place["identity"]) for place in places.values()}
    if len(identities) > 1 or (len(places) == 1 and all(place["is_own"] for place in places.values())):
        where = ", ".join(f"{name} has it on {place['told']}" for name, place in places.items())
        return [
            f"the controllers do not share {folder}, so a takeover would lose every job ({where}); {HINT}"
        ]
    return []


def _serves(site: Site, host: Host, client: str, place: Mapping[str, Any]) -> bool:
    server = place["server"]
    names = {server, place["told"].partition(":")[0].lower()}
    is_local = host.name == client and (server.startswith("127.") or server == "::1")
    return bool(server) and (is_local or not names.isdisjoint(site.names_of(host)))
