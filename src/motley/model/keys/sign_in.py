"""How users sign in to the portal."""

from typing import Annotated, Any

from pydantic import model_validator

from motley.model import values as v
from motley.model.errors import BadValue
from motley.model.keys.section import Section

PamLine = Annotated[
    str,
    v.matching(
        r"-?(auth|account) +((required|requisite|sufficient|optional|\[[\w= ]+\]) +[\w/.-]+\.so( .*[^\\])?"
        r"|(include|substack) +[\w/.-]+)",
        "an auth or account line of PAM",
        "write it like auth required pam_oath.so usersfile=/etc/users.oath",
    ),
]
Issuer = Annotated[
    str,
    v.matching(
        r"https://[\w.-]+(:\d{1,5})?(?!.*/\.well-known/)(/[\w.:/~%+@-]*)?",
        "an issuer",
        "write the provider's HTTPS address, without /.well-known/openid-configuration",
    ),
]
Word = Annotated[str, v.matching(r"[!#-\[\]-~]+", "one word", "remove spaces and quotes"), v.SCALAR]
Domain = Annotated[
    str, v.matching(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*", "a domain", "write it like example.org, without @")
]


class Oidc(Section):
    issuer: Issuer
    """The provider's address, as its tokens give it."""
    client_id: Word
    """The portal's name at the provider. Its secret is the secret oidc_client_secret."""
    claim: Word = "preferred_username"
    """The claim that holds the Unix account's name. Users must not be able to change it."""
    domain: Domain | None = None
    """The claim must end in @ and this domain, and what is before that is the account's name."""
    scopes: v.Words[Word] = ("openid", "profile", "email")
    """The scopes to ask for."""
    ca_file: v.Text | None = None
    """The certificate of the provider's CA, in the site folder. Default: the system's."""
    label: v.Text = "single sign-on"
    """What follows "Sign in with" on the button."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_the_secret(cls, data: Any) -> Any:
        """As an unknown key it would get the hint to write client_id, which every visitor sees."""
        if isinstance(data, dict) and "client_secret" in data:
            hint = "store it with `motley secret.set --name oidc_client_secret`"
            raise BadValue("`client_secret` does not belong in this file", hint)
        return data


class SignIn(Section):
    passwords: bool = True
    """False: users sign in only through `oidc`."""
    pam_before: v.Several[PamLine] = ()
    """Lines for the portal's PAM service, before the system's check of the password."""
    pam_after: v.Several[PamLine] = ()
    """Lines after that check, such as one that asks for a one-time code."""
    oidc: Oidc | None = None
    """Single sign-on through an OpenID Connect provider."""
