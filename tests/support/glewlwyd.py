"""Debian's OpenID Connect provider, on login1, with a certificate that no system trusts."""

from contextlib import contextmanager

import sign_in
from in_lab import on
from motley.waiting import wait_until

HOME, PORT = "/var/tmp/glewlwyd", 4593
CLIENT, SECRET, PASSWORD = "portal", "known-only-to-the-gate", "at-the-provider"
SET_UP = f"""
set -e; rm -rf {HOME}; mkdir -m 700 {HOME}; cd {HOME}
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=provider -addext subjectAltName=IP:$address \
  -keyout key -out crt 2>/dev/null
sqlite3 -cmd 'PRAGMA synchronous=OFF' db </usr/share/dbconfig-common/data/glewlwyd/install/sqlite3
sqlite3 db 'UPDATE g_scope SET gs_password_required=1'
# Debian's config.json is a link to a folder.
cp -rL /usr/share/glewlwyd/webapp web 2>/dev/null || true
rm -rf web/config.json; cp /usr/share/glewlwyd/templates/config.json web/
sed -E '/^(@include|external_url|log_mode|use_secure_connection|secure_connection_)/d' \
  /usr/share/glewlwyd/templates/glewlwyd-debian.conf.properties >conf
cat >>conf <<END
external_url="https://$address:{PORT}"
log_mode="console"
static_files_path="{HOME}/web/"
use_secure_connection=true
secure_connection_key_file="{HOME}/key"
secure_connection_pem_file="{HOME}/crt"
database={{ type="sqlite3"; path="{HOME}/db"; }};
END
systemd-run --quiet --collect --unit=test-provider glewlwyd --config-file={HOME}/conf
"""


class Provider:
    def __init__(self, browser, address, redirect_uris):
        self._browser, self.url = browser, f"https://{address}:{PORT}"
        self.issuer, self.certificate = f"{self.url}/api/oidc", on("login1", f"cat {HOME}/crt") + "\n"
        self._admin = self._session_of("admin", "password")
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": on("login1", f"cat {HOME}/key"),
            "cert": on("login1", f"openssl pkey -pubout -in {HOME}/key"),
            "claims": [{"name": "preferred_username", "user-property": "username", "mandatory": True}],
            **dict.fromkeys(("access-token-duration", "refresh-token-duration", "code-duration"), 600),
            **dict.fromkeys(("auth-type-code-enabled", "pkce-allowed", "pkce-required"), True),
            **{f"auth-type-{kind}-enabled": False for kind in ("token", "id-token", "none", "password")},
            **{f"auth-type-{kind}-enabled": False for kind in ("client", "refresh")},
        }
        self._add("mod/plugin", module="oidc", name="oidc", display_name="OIDC", parameters=parameters)
        self._add(
            "client",
            client_id=CLIENT,
            name=CLIENT,
            confidential=True,
            password=SECRET,
            redirect_uri=redirect_uris,
            authorization_type=["code"],
            token_endpoint_auth_method=["client_secret_basic"],
        )
        self._users = set()

    def add_user(self, name):
        """One who has already agreed to the portal's request."""
        if name not in self._users:
            self._users.add(name)
            self._add("user", username=name, password=PASSWORD, scope=["openid"])
            grant = f"/api/auth/grant/{CLIENT}"
            assert self._session_of(name, PASSWORD).put(grant, data={"scope": "openid"}).ok

    def _session_of(self, name, password):
        client = self._browser.new_context(base_url=self.url, ignore_https_errors=True).request
        assert client.post("/api/auth/", data={"username": name, "password": password}).ok
        return client

    def _add(self, kind, **fields):
        answer = self._admin.post(f"/api/{kind}/", data=fields | {"enabled": True})
        assert answer.ok, f"{kind}: {answer.text()}\n{on('login1', 'journalctl -n 20 -u test-provider')}"


@contextmanager
def running(browser, address, redirect_uris):
    on("login1", "systemctl mask glewlwyd; debconf-set-selections <<<"
       "'glewlwyd glewlwyd/config_type select No configuration'")  # fmt: skip
    sign_in.install("glewlwyd dbconfig-no-thanks")
    try:
        on("login1", f"address={address}{SET_UP}")
        wait_until(lambda: on("login1", f"ss -Hltn sport = {PORT}"), "the provider", 20)
        yield Provider(browser, address, redirect_uris)
    finally:
        on("login1", f"systemctl stop test-provider; rm -r {HOME}")
