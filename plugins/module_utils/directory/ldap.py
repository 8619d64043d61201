"""Queries the site's directory with ldapsearch. sssd cannot list groups, and answers from its cache."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..host import HostError, attempt

SETTINGS = Path("/etc/motley/directory.json")
PASSWORD = "/etc/motley/directory-password"
KERBEROS = {
    "KRB5_CONFIG": "/etc/motley/directory-krb5.conf",
    "KRB5_CLIENT_KTNAME": "/etc/krb5.keytab",
    "KRB5CCNAME": "MEMORY:motley",
}
SECONDS = 120
# By attribute, in lower case.
Entry = dict[str, list[str]]


def escaped(text: str) -> str:
    """For a filter."""
    return re.sub(r"[\\*()\0]", lambda match: f"\\{ord(match[0]):02x}", text)


def any_of(attribute: str, values: Iterable[str]) -> str:
    return "".join(f"({attribute}={value})" for value in values)


def search(settings: dict[str, Any], wanted: str, *attributes: str) -> dict[str, Entry]:
    """By DN, in lower case. Raises HostError unless the whole answer came."""
    if domain := settings["domain"]:
        base = ",".join(f"dc={part}" for part in domain.split("."))
        # With a DN in place of a host, ldapsearch asks DNS for the domain's servers.
        found = "ldap:///" + base.replace("=", "%3D").replace(",", "%2C")
        places = [f"ldap://{server}" for server in settings["servers"]] or [found]
        login, variables = ["-Y", "GSSAPI", "-Q", "-N"], KERBEROS
    else:
        base, places = settings["base"], settings["uris"]
        login = ["-x", *(["-D", settings["bind_dn"], "-y", PASSWORD] if settings["bind_dn"] else [])]
        variables = {"LDAPTLS_CACERT": settings["ca_file"], "LDAPTLS_REQCERT": "demand"}
    options = ["-LLL", "-o", "ldif-wrap=no", "-o", "nettimeout=10", "-E", "pr=1000/noprompt", "-b", base]
    failures = []
    for place in places:
        tls = ["-ZZ"] * (not domain and place.startswith("ldap://"))
        words = ("ldapsearch", "-H", place, *tls, *login, *options, wanted, *attributes)
        result = attempt(*words, timeout=SECONDS, **variables)
        if not result.returncode:
            return read_ldif(result.stdout)
        failures.append(" ".join(result.stderr.split())[-200:])
    raise HostError(f"the directory does not answer ({'; '.join(dict.fromkeys(failures))})")


def read_ldif(text: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    entry: Entry = {}
    for name, is_encoded, value in re.findall(r"(?m)^([\w;=*-]+):(:?) ?(.*)$", text):
        name = name.lower()
        if is_encoded:
            raw = base64.b64decode(value)
            # Only the last part of a SID is needed, which is a user's primaryGroupID.
            is_sid = name == "objectsid"
            value = str(int.from_bytes(raw[-4:], "little")) if is_sid else raw.decode(errors="replace")
        if name == "dn":
            entry = entries[value.lower()] = {}
        else:
            entry.setdefault(name, []).append(value)
    return entries
