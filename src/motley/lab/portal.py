"""Forwards a port of this machine's loopback to the lab's portal, and gives the users a password."""

import secrets
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address

from motley.lab.daemon import Daemon
from motley.lab.network import LabNetwork
from motley.lab.places import STATE, container
from motley.lab.process import execute
from motley.model.site import Site

HOME = STATE / "portal"
DAEMON = Daemon("the portal's port forwarder", HOME)
LOOPBACK, USUAL_PORT = IPv4Address("127.0.0.1"), 8443


@dataclass(frozen=True)
class Entrance:
    url: str
    password: str


def open_entrance(site: Site) -> Entrance | None:
    DAEMON.stop()
    host = next((each for each in site.with_role("portal") if each.profile.is_in_service), None)
    if not (host and (lab := LabNetwork.find()) and (address := site.address(host))):
        return None
    HOME.mkdir(mode=0o700, exist_ok=True)
    if not (file := HOME / "password").exists():
        file.write_text(secrets.token_urlsafe(12))
    if lines := "".join(f"{name}:{file.read_text()}\n" for name in site.description.users.local):
        execute("podman", "exec", "--interactive", container(host.name), "chpasswd", stdin=lines)
    lab.require_routes([address])
    port = _free_port()
    # Bound to the bridge, it fails once that is gone, and does not follow the default route.
    target = f"TCP4:{address}:{site.description.portal.port},so-bindtodevice={lab.bridge},nodelay"
    listening = f"TCP4-LISTEN:{port},bind={LOOPBACK},fork,reuseaddr,backlog=64,nodelay"
    DAEMON.start(["socat", f"-lf{HOME}/log", listening, target], LOOPBACK, port)
    return Entrance(f"https://{LOOPBACK}:{port}", file.read_text())


def _free_port() -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((str(LOOPBACK), USUAL_PORT))
        except OSError:
            probe.bind((str(LOOPBACK), 0))
        return int(probe.getsockname()[1])
