"""Mail, and alerts."""

import re
from typing import Annotated, NamedTuple

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.section import Section

SMTP_PORT = 25
DOMAIN = r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}"
# In place of a webhook's URL.
STORED = "secret"


class Relay(NamedTuple):
    host: str
    port: int


def _relay(text: str) -> Relay:
    match = re.fullmatch(r"(?:smtp://)?\[?([A-Za-z0-9][\w.-]{0,252})\]?(?::([0-9]{1,5}))?", text, re.ASCII)
    if not match or not 0 < (port := int(match[2] or SMTP_PORT)) < 2**16:
        raise BadValue(f"{quoted(text)} is not a mail server", "write it like smtp.example.org:25")
    return Relay(match[1], port)


MailAddress = Annotated[
    str, v.matching(rf"\w[\w.+=-]{{0,63}}@{DOMAIN}", "a mail address", "write it like hpc@example.org")
]
Webhook = Annotated[
    str,
    v.matching(
        rf"{STORED}|https?://[\w.:-]+([/?][!#-\[\]-~]*)?", "a URL", f"write https://host/path, or `{STORED}`"
    ),
]


class Mail(Section):
    relay: Annotated[Relay, v.parsed(_relay)]
    """An SMTP server, like smtp.example.org:25."""
    domain: Annotated[str, v.matching(DOMAIN, "a domain", "write it like example.org, without an @")]
    """A user's address is their login name at this domain."""
    sender: MailAddress | None = None
    """The address that mail comes from. Default: slurm@DOMAIN."""
    user: v.Text | None = None
    """The name to log in to the relay with. Its password is the secret mail_password."""
    tls: bool | None = None
    """True: only over TLS, with a valid certificate. Default: with `user`, or on port 465 or 587."""

    @property
    def uses_tls(self) -> bool:
        return bool(self.user or self.relay.port in (465, 587)) if self.tls is None else self.tls


class Alerts(Section):
    mail: v.Words[MailAddress] = ()
    """Addresses that get each alert, through the top-level `mail`."""
    webhook: Webhook | None = None
    """A URL that gets each alert as Alertmanager's JSON. With `secret`, it is the secret alerts_webhook."""
    host: v.Name | None = None
    """The host that runs Prometheus and Alertmanager. Default: one that is not a controller, if any."""
    managed: bool = True
    """False: `render` writes the rules and targets for your own Prometheus, and Motley sends nothing."""
