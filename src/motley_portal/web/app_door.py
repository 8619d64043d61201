"""Tells nginx whether a request may reach a job's application, and where that is.

It needs the session's cookie, which browsers send to every port of the host, and the key in the path, which
only the job's owner is told. Neither opens anything alone.
"""

from __future__ import annotations

import hmac
import re
from urllib.parse import urlsplit

from flask import Blueprint, request, session
from flask.typing import ResponseReturnValue

from motley_portal.apps import tunnels
from motley_portal.apps.starting import MARK
from motley_portal.errors import Refused
from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm.jobs import queue

pages = Blueprint("app_door", __name__)
URI = re.compile(r"(/([0-9]{1,10})/([0-9a-f]{32}))(/[!-~]*)")
# For a tunnel that opens again, as after an upgrade of the portal.
PATIENCE_SECONDS = 20


@pages.get("/apps/admit")
def admit() -> ResponseReturnValue:
    if not (asked := URI.fullmatch(request.headers.get("X-Uri", ""))):
        return _to_portal("/apps")
    base, number, key, rest = asked.groups()
    try:
        found = _address(User.holding(session.get("token", "")), number)
    except Refused:
        found = None
    if not (found and hmac.compare_digest(found.key, key)):
        return _to_portal(f"/apps/{number}")
    cookies = (each.strip() for each in request.headers.get("Cookie", "").split(";"))
    return "", {
        "X-Socket": str(found.socket),
        "X-Uri": base * found.is_full_path + rest,
        "X-Base": f"{base}/",
        "X-Root": base * (not found.is_full_path),
        # Only the portal's own cookies have this prefix, as it needs the path /.
        "X-Cookies": "; ".join(each for each in cookies if not each.startswith("__Host-")),
    }


def apps_origin() -> str:
    own, apps = settings().apps_ports
    return _origin(apps, own)


def _address(user: User, number: str) -> tunnels.Address | None:
    if not (tunnel := tunnels.find(user, number)):
        job = queue.get().get(number)
        if not job or (job.user, job.comment, job.state) != (user.name, MARK, "RUNNING"):
            return None
        tunnel = tunnels.ensure(user, number)
    return tunnel.address(PATIENCE_SECONDS)


def _to_portal(path: str) -> ResponseReturnValue:
    ports = settings().apps_ports
    return "", 401, {"Location": _origin(ports[0], ports[-1]) + path}


def _origin(wanted: int, asked: int) -> str:
    """An SSH tunnel may move the two ports, if it moves them alike."""
    host = urlsplit(f"//{request.host}")
    port = (host.port or 443) - asked + wanted
    name = f"[{host.hostname}]" if ":" in (host.hostname or "") else host.hostname
    return f"https://{name}:{port if 0 < port < 2**16 else wanted}"
