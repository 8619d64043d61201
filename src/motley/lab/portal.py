"""Forwards ports of this machine's loopback to the lab's portal, and gives the users a password."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address

from motley.lab.daemon import Daemon
from motley.lab.network import LabNetwork
from motley.lab.outside import password
from motley.lab.places import STATE, container
from motley.lab.process import execute
from motley.model.site import Site

HOME = STATE / "portal"
DAEMONS = (
    Daemon("the portal's port forwarder", HOME),
    Daemon("the port forwarder of the portal's applications", HOME / "apps"),
)
LOOPBACK, PORTS = IPv4Address("127.0.0.1"), range(8443, 2**16)


@dataclass(frozen=True)
class Entrance:
    url: str
    password: str


def close_entrance() -> None:
    for daemon in DAEMONS:
        daemon.stop()


def open_entrance(site: Site) -> Entrance | None:
    close_entrance()
    host = next((each for each in site.with_role("portal") if each.profile.is_in_service), None)
    if not (host and (lab := LabNetwork.find()) and (address := site.address(host))):
        return None
    for folder in (HOME, HOME / "apps"):
        folder.mkdir(mode=0o700, exist_ok=True)
    if lines := "".join(f"{name}:{password()}\n" for name in site.description.users.local):
        execute("podman", "exec", "--interactive", container(host.name), "chpasswd", stdin=lines)
    lab.require_routes([address])
    portal = site.description.portal
    # The portal expects a tunnel to move both of its ports alike.
    distances = [0, *[portal.apps_port - portal.port] * bool(portal.apps)]
    if not (first := next((port for port in PORTS if all(_is_free(port + each) for each in distances)), 0)):
        return None
    for daemon, distance in zip(DAEMONS, distances, strict=False):
        # Bound to the bridge, it fails once that is gone, and does not follow the default route.
        target = f"TCP4:{address}:{portal.port + distance},so-bindtodevice={lab.bridge},nodelay"
        listening = f"TCP4-LISTEN:{first + distance},bind={LOOPBACK},fork,reuseaddr,backlog=64,nodelay"
        daemon.start(["socat", f"-lf{daemon.home}/log", listening, target], LOOPBACK, first + distance)
    return Entrance(f"https://{LOOPBACK}:{first}", password())


def _is_free(port: int) -> bool:
    with socket.socket() as probe, suppress(OSError, OverflowError):
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((str(LOOPBACK), port))
        return port > 0
    return False
