"""The second half of a session.

A browser sends a cookie to every port of a host, where any user may be listening. So the cookie alone opens
nothing: each request must also bring a key, which the sign-in page makes up and keeps in localStorage.
Browsers do separate that by port. The cookie holds the key's digest.
"""

import hashlib
import hmac
import re

from flask import g, request, session

from motley_portal.errors import Forbidden, Refused, SignedOut

HEADER, FIELD, PROTOCOL_PREFIX = "X-Motley-Key", "browser_key", "key."


def remember() -> None:
    """Its first 32 bits tell enter.js which key this session has."""
    session.update(key=_digest(offered()), key_start=offered()[:8])


def offered() -> str:
    """The key that the sign-in form sent."""
    if not re.fullmatch(r"[0-9a-f]{64}", key := request.form.get(FIELD, "")):
        raise Refused("Signing in needs JavaScript, and a browser that lets this site store data.")
    return key


def is_missing() -> bool:
    """A link or the address bar cannot send the key, so a small page repeats the request with it."""
    return request.method in ("GET", "HEAD") and not _sent() and "Upgrade" not in request.headers


def require() -> None:
    key = _sent() or request.form.get(FIELD, "")
    if not hmac.compare_digest(_digest(key), session.get("key", "")):
        raise SignedOut("Sign in again.")
    # For the forms of the page.
    g.browser_key = key


def require_own_origin() -> None:
    """Another port can read the CSRF token from the cookie, or send a sign-in form as someone else."""
    if request.headers.get("Origin", own := f"https://{request.host}") != own:
        raise Forbidden("Only the portal's own pages may do that.")


def _sent() -> str:
    """A script cannot give a WebSocket a header, so that names the key as a protocol."""
    protocols = request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
    keys = (each.removeprefix(PROTOCOL_PREFIX) for each in protocols if each.startswith(PROTOCOL_PREFIX))
    return request.headers.get(HEADER) or next(keys, "")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
