"""The site's OpenID Connect provider, through Authlib 1.2 or newer."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests
from authlib.integrations.base_client import BaseApp, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session

PATIENCE_SECONDS, DISCOVERY_SECONDS = 10, 300
# Not `none`, and none that a shared secret signs. Older releases of Authlib take whatever the provider lists.
ALGORITHMS = [kind + bits for kind in ("RS", "PS", "ES") for bits in ("256", "384", "512")] + ["EdDSA"]
ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")


class Client(OAuth2Mixin, OpenIDMixin, BaseApp):
    client_cls = OAuth2Session


class Provider:
    def __init__(self, oidc: Mapping[str, Any]) -> None:
        self._oidc, trusted = oidc, oidc["ca_file"] or True
        self._found = _discover(oidc["issuer"], trusted, int(time.monotonic() // DISCOVERY_SECONDS))
        methods = self._found.get("token_endpoint_auth_methods_supported", ())
        only_posts = "client_secret_post" in methods and "client_secret_basic" not in methods
        self._client = Client(
            None,  # type: ignore[arg-type]  # No web framework keeps the flow's state.
            client_id=oidc["client_id"],
            client_secret=_secret(oidc),
            client_kwargs={
                "scope": " ".join(oidc["scopes"]),
                "code_challenge_method": "S256",
                "token_endpoint_auth_method": "client_secret_post" if only_posts else "client_secret_basic",
                "verify": trusted,
                "default_timeout": PATIENCE_SECONDS,
            },
            id_token_signing_alg_values_supported=ALGORITHMS,
            **{key: self._found[key] for key in ("issuer", *ENDPOINTS) if self._found.get(key)},
        )

    def sign_in_url(self, redirect_uri: str, state: str, nonce: str, code_verifier: str) -> str:
        flow = {"state": state, "nonce": nonce, "code_verifier": code_verifier}
        return str(self._client.create_authorization_url(redirect_uri, **flow)["url"])

    def claims(self, redirect_uri: str, code: str, code_verifier: str, nonce: str) -> dict[str, Any]:
        """Redeems the code, and verifies the ID token."""
        token = self._client.fetch_access_token(
            redirect_uri, grant_type="authorization_code", code=code, code_verifier=code_verifier
        )
        wanted = {"iss": self._found["issuer"], "aud": self._oidc["client_id"]}
        options: Any = {key: {"essential": True, "values": [value]} for key, value in wanted.items()}
        claims = dict(self._client.parse_id_token(token, nonce, claims_options=options) or {})
        # Older releases of Authlib let the token itself switch this check off.
        if claims.get("nonce") != nonce:
            raise ValueError("there is no ID token with this sign-in's nonce")
        if self._oidc["claim"] in claims or not self._found.get("userinfo_endpoint"):
            return claims
        # The standard lets a provider keep the user's profile out of the token.
        profile = dict(self._client.userinfo(token=token))
        if profile.get("sub") != claims["sub"]:
            raise ValueError("the profile is not that of the ID token's user")
        return profile


def described(error: Exception, oidc: Mapping[str, Any]) -> str:
    """For the log. A provider may quote the request that it refuses."""
    text = f"{type(error).__name__}: {error}"
    with suppress(OSError):
        text = text.replace(_secret(oidc), "(secret)")
    return ascii(text[:1000])


def _secret(oidc: Mapping[str, Any]) -> str:
    return Path(oidc["secret_file"]).read_text().strip()


@functools.lru_cache(maxsize=1)
def _discover(issuer: str, trusted: str | bool, period: int) -> dict[str, Any]:
    url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    answer = requests.get(url, verify=trusted, timeout=PATIENCE_SECONDS, allow_redirects=False)
    answer.raise_for_status()
    found: dict[str, Any] = answer.json()
    if found["issuer"].rstrip("/") != issuer.rstrip("/"):
        raise ValueError(f"it calls itself {found['issuer']}, and not {issuer}")
    for key in ENDPOINTS:
        if found.get(key) and not found[key].startswith("https://"):
            raise ValueError(f"its {key} does not use HTTPS")
    return found
