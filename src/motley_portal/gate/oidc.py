"""Signing in through an OpenID Connect provider.

The gate itself redeems the code, so the web process cannot name a user. A flow's state, nonce and PKCE
verifier are keyed digests of a ticket. Only the browser tab that began the flow has that ticket, and it is in
no URL or cookie. So nobody can finish another's flow, and a flow that is given up costs the gate nothing.
"""

from __future__ import annotations

import hmac
import logging
import pwd
import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from motley_portal.errors import Missing, SignedOut, Unavailable
from motley_portal.gate import accounts
from motley_portal.gate.conversation import check_account
from motley_portal.gate.sessions import Sessions
from motley_portal.gate.tries import Tries
from motley_portal.settings import settings

if TYPE_CHECKING:
    from motley_portal.gate.provider import Provider

FLOW_SECONDS = 15 * 60
# Their uids may be high and their shells real. Having no password keeps them from the other way in.
DAEMONS = re.compile(r"slurm|munge|nobody|daemon|motley-(portal|software|install)")
log = logging.getLogger("gate")


class Oidc:
    def __init__(self, sessions: Sessions, tries: Tries) -> None:
        self._sessions, self._tries, self._key = sessions, tries, secrets.token_bytes()

    def begin(self, redirect_uri: str) -> dict[str, Any]:
        ticket = f"{int(time.time()) + FLOW_SECONDS}.{secrets.token_urlsafe(32)}"
        with _provider() as provider:
            return {"ticket": ticket, "url": provider.sign_in_url(redirect_uri, **self._flow(ticket))}

    def finish(self, redirect_uri: str, ticket: str, state: str, code: str, address: str) -> dict[str, Any]:
        flow = self._flow(ticket)
        is_ours = hmac.compare_digest(state.encode(errors="replace"), flow["state"].encode())
        if not is_ours or int(ticket.partition(".")[0]) < time.time():
            raise SignedOut("That sign-in took too long, or began in another tab. Start again.")
        self._tries.count(ticket, address)
        with _provider() as provider:
            claims = provider.claims(redirect_uri, code, flow["code_verifier"], flow["nonce"])
        account = account_of(claims, settings().sign_in["oidc"])
        is_accepted, messages = check_account(account.pw_name, address)
        if not is_accepted:
            raise _refusal(account.pw_name, "PAM's account check refuses it", *messages)
        self._tries.forgive(ticket, address)
        return {"token": self._sessions.open(account), "name": account.pw_name, "messages": messages}

    def _flow(self, ticket: str) -> dict[str, str]:
        return {
            use: hmac.new(self._key, f"{use} {ticket}".encode(errors="replace"), "sha256").hexdigest()
            for use in ("state", "nonce", "code_verifier")
        }


def account_of(claims: Mapping[str, Any], oidc: Mapping[str, Any]) -> pwd.struct_passwd:
    claim, domain = oidc["claim"], oidc["domain"].lower()
    if not isinstance(value := claims.get(claim), str) or not value:
        log.warning("the provider gave no claim %r, only %r", claim, sorted(claims))
        raise SignedOut(f"The provider did not give your {claim}. Tell the cluster's admins.")
    # Some providers send it as a string, and some use the address as the user's name.
    verified = str(claims.get("email_verified")).lower()
    if verified != "true" if claim == "email" else verified == "false" and value == claims.get("email"):
        raise _refusal(value, "the provider has not verified that address")
    name, _, its_domain = value.rpartition("@") if domain else (value, "", "")
    if not its_domain.isascii() or its_domain.lower() != domain:
        raise _refusal(value, f"it is not in {domain}")
    account = accounts.person(name)
    # A directory also finds an account by other spellings and by e-mail, which may be someone else's name.
    if not account or account.pw_name != name or DAEMONS.fullmatch(name):
        raise _refusal(value, "it has no account here, or one that may not sign in")
    if accounts.is_locked(account):
        raise _refusal(value, "its account is locked")
    return account


def _refusal(name: str, reason: str, *messages: str) -> SignedOut:
    log.warning("the provider vouched for %r, but %s", name[:256], reason)
    return SignedOut("\n".join([f"The provider knows you as {name[:256]}, but {reason}.", *messages]))


@contextmanager
def _provider() -> Iterator[Provider]:
    if not (oidc := settings().sign_in["oidc"]):
        raise Missing("This portal has no single sign-on.")
    # Only a site with a provider has Authlib.
    from motley_portal.gate import provider

    try:
        yield provider.Provider(oidc)
    except OSError as error:
        log.warning("cannot reach the provider: %s", provider.described(error, oidc))
        raise Unavailable("The portal cannot reach the provider. Tell the cluster's admins.") from None
    # Each release of Authlib has other errors for a bad answer.
    except Exception as error:
        log.warning("the provider's answer is refused: %s", provider.described(error, oidc))
        raise SignedOut("The provider's answer was refused. Start again, or tell the admins.") from None
