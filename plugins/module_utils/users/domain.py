"""A host's account in Active Directory."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

from ..host import HostError, Run, attempt, output_of
from ..records import read_record, remove_record, write_record
from ..state.selinux import relabel
from ..state.state_file import StateFile

KEYTAB = Path("/etc/krb5.keytab")
RECORD = "domain.json"
HINT = "store it with `motley secret.set --name ad_join_password`"
SECONDS = 120
# Else a domain controller with a wrong reverse name in DNS is "not found in Kerberos database".
KERBEROS = "[libdefaults]\nrdns = false"


def is_joined(domain: str, computer: str) -> bool:
    """By the keytab alone, so that a run needs no directory. An entry has the realm, and then the name."""
    parts = (domain.upper().encode(), f"{computer}$".encode())
    return (
        KEYTAB.exists()
        and b"".join(len(each).to_bytes(2, "big") + each for each in parts) in KEYTAB.read_bytes()
    )


def join(run: Run, state_file: StateFile, wanted: dict[str, Any]) -> None:
    domain = wanted["domain"]
    if not wanted["password"]:
        raise HostError(f"joining {domain} needs the password of {wanted['join_user']}; {HINT}")
    if not run.change(f"join {domain} as {wanted['computer']}"):
        return
    found = _adcli(wanted, "show-computer", wanted["computer"], may_fail=True)
    # Joining gives the account a new password, which would cut off the machine that has it.
    owner = re.search(r"(?im)^dNSHostName:\s*\n\s+(\S+\.\S+)$", found)
    if "sAMAccountName" in found and (not owner or owner[1].lower() != wanted["full_name"]):
        whose = f", which is {owner[1]}" if owner else ""
        hint = "set `users.ad.prefix`, or delete that account if its machine is gone"
        raise HostError(f"{domain} has a computer named {wanted['computer']} already{whose}; {hint}")
    if not KEYTAB.exists():
        write_record(state_file.home / RECORD, {"made_keytab": True})
    unit = [f"--domain-ou={wanted['ou']}"] if wanted["ou"] else []
    _adcli(
        wanted, "join", f"--computer-name={wanted['computer']}", f"--host-fqdn={wanted['full_name']}", *unit
    )
    relabel([str(KEYTAB)])


def _adcli(wanted: dict[str, Any], verb: str, *words: str, may_fail: bool = False) -> str:
    login = (f"--domain={wanted['domain']}", f"--login-user={wanted['join_user']}", "--stdin-password")
    for server in wanted["servers"] or [""]:
        place = [f"--domain-controller={server}"] * bool(server)
        with tempfile.NamedTemporaryFile("w") as settings:
            print(KERBEROS, file=settings, flush=True)
            command = ("adcli", verb, *login, *place, *words)
            result = attempt(*command, feed=wanted["password"], timeout=SECONDS, KRB5_CONFIG=settings.name)
        if not result.returncode or (may_fail and "No computer account" in result.stderr):
            return result.stdout
        # Another try would count towards locking the account.
        if "authenticate" in result.stderr and "Preauthentication" in result.stderr:
            raise HostError(f"{wanted['domain']} refuses the password of {wanted['join_user']}; {HINT}")
    raise HostError(f"it cannot join {wanted['domain']}: {output_of(result)}")


def leave(run: Run, state_file: StateFile) -> None:
    """The computer's account stays in the directory."""
    if read_record(record := state_file.home / RECORD) and run.change(f"remove {KEYTAB}"):
        KEYTAB.unlink(missing_ok=True)
        remove_record(record)
