"""An SMTP server on port 587 that takes mail only over TLS, and after a login. It keeps each as a file."""

import signal
import ssl
import sys
import time
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult

folder, certificate, password = sys.argv[1:]
# As Postfix and Exchange word them. Alertmanager knows no others.
SMTP.AuthLoginUsernameChallenge, SMTP.AuthLoginPasswordChallenge = "Username:", "Password:"


class Mail:
    async def handle_DATA(self, server, session, envelope):
        (draft := Path(folder, ".strict")).write_bytes(envelope.content)
        draft.rename(draft.with_name(f"{time.time_ns()}.eml"))
        return "250 OK"


def admit(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"hpc", password.encode()), handled=False)


(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)).load_cert_chain(certificate)
strict = {"tls_context": tls, "require_starttls": True, "auth_required": True, "authenticator": admit}
Controller(Mail(), hostname="0.0.0.0", port=587, **strict).start()
signal.pause()
