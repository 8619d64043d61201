"""The gate and Authlib, with a provider on loopback that sends what no real one would."""

import base64
import hashlib
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from gate import Host
from motley.model.rules.users import SYSTEM_ACCOUNTS
from motley_portal.errors import Missing, SignedOut, Unavailable
from motley_portal.gate import oidc, provider, sessions, tries

BACK, SECRET = "https://portal.invalid/sign-in/oidc", "the-clients-secret"
KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


def encoded(value):
    raw = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps(self.server.answers[self.path]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.server.posted = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("provider")
    make = "openssl req -x509 -newkey ec -pkeyopt group:P-256 -nodes -subj /CN=ca -keyout key -out crt"
    name = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *name], cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "crt", folder / "key")
    with HTTPServer(("127.0.0.1", 0), Handler) as found:
        found.socket, found.ca_file = tls.wrap_socket(found.socket, server_side=True), str(folder / "crt")
        threading.Thread(target=found.serve_forever, daemon=True).start()
        yield found
        found.shutdown()


class Flows:
    def __init__(self, host, server):
        self.host, self.server, self.issuer = host, server, f"https://127.0.0.1:{server.server_port}"
        (host.folder / "secret").write_text(f"{SECRET}\n")
        self.settings = host.sign_in["oidc"] = {
            "issuer": self.issuer,
            "client_id": "portal",
            "claim": "preferred_username",
            "domain": "",
            "scopes": ["openid"],
            "ca_file": server.ca_file,
            "secret_file": str(host.folder / "secret"),
        }
        self.metadata = {key: f"{self.issuer}/{key}" for key in provider.ENDPOINTS}
        self.metadata |= {"issuer": self.issuer, "id_token_signing_alg_values_supported": ["RS256", "none"]}
        modulus = encoded(KEY.public_key().public_numbers().n.to_bytes(256, "big"))
        server.answers = {
            "/.well-known/openid-configuration": self.metadata,
            "/jwks_uri": {"keys": [{"kty": "RSA", "kid": "1", "e": "AQAB", "n": modulus}]},
            "/userinfo_endpoint": {"sub": "7"},
        }
        self.door = oidc.Oidc(sessions.Sessions(host.folder / "sessions.json"), tries.Tries())

    def begin(self):
        flow = self.door.begin(BACK)
        return flow["ticket"], dict(parse_qsl(urlsplit(flow["url"]).query))

    def sign_in(self, name="alice", key=KEY, answer=None, **claims):
        ticket, self.asked = self.begin()
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": "portal", "sub": "7", "iat": now, "exp": now + 60}
        claims = usual | {"nonce": self.asked["nonce"], "preferred_username": name} | claims
        header = {"alg": "RS256" if key else "none", "kid": "1"}
        signed = f"{encoded(header)}.{encoded({k: v for k, v in claims.items() if v is not None})}"
        signature = key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()) if key else b""
        token = {"access_token": "a", "token_type": "Bearer", "id_token": f"{signed}.{encoded(signature)}"}
        self.server.answers["/token_endpoint"] = answer or token
        return self.door.finish(BACK, ticket, self.asked["state"], "code", "a")["name"]


@pytest.fixture
def flows(tmp_path, monkeypatch, server):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    provider._discover.cache_clear()
    return Flows(Host(tmp_path, monkeypatch), server)


def test_flow_uses_pkce(flows):
    assert flows.sign_in() == "alice"
    challenge = encoded(hashlib.sha256(flows.server.posted["code_verifier"].encode()).digest())
    assert (flows.asked["code_challenge"], flows.asked["code_challenge_method"]) == (challenge, "S256")
    assert flows.server.posted["code_verifier"] not in flows.asked.values()
    assert flows.server.posted["redirect_uri"] == BACK


@pytest.mark.parametrize(
    "wrong",
    [
        {"key": OTHER_KEY},
        {"key": None},
        {"iss": "https://other.invalid"},
        {"aud": "other"},
        {"aud": "other", "azp": "portal"},
        {"exp": 1},
        {"nonce": "other"},
        {"nonce": None, "nonce_supported": False},
        {"answer": {"access_token": "a", "token_type": "Bearer"}},
        {"answer": {"error": "invalid_client", "error_description": f"{SECRET} is wrong"}},
    ],
)
def test_bad_token_is_refused_and_the_log_has_no_secret(flows, wrong, caplog):
    with pytest.raises(SignedOut, match="answer was refused"):
        flows.sign_in(**wrong)
    assert "refused" in caplog.text
    assert SECRET not in caplog.text


def test_flow_is_finished_only_with_its_own_ticket_and_in_time(flows, monkeypatch):
    (_, asked), (other, _) = flows.begin(), flows.begin()
    monkeypatch.setattr(oidc, "FLOW_SECONDS", -1)
    late, asked_late = flows.begin()
    for ticket, state in ((other, asked["state"]), ("", ""), ("é", "é"), (late, asked_late["state"])):
        with pytest.raises(SignedOut, match="another tab"):
            flows.door.finish(BACK, ticket, state, "code", "a")


@pytest.mark.parametrize(
    "name", ["root", "slurm", "unknown", "barred", "Alice", "bob@elsewhere", "", ["bob"]]
)
def test_name_is_refused(flows, name):
    with pytest.raises(SignedOut, match=r"knows you as|did not give"):
        flows.sign_in(name)


@pytest.mark.parametrize("name", sorted(SYSTEM_ACCOUNTS - {"root"}))
def test_daemons_account_is_refused_whatever_its_uid_and_shell(flows, name):
    flows.host.uids[name] = 64030
    with pytest.raises(SignedOut, match="may not sign in"):
        flows.sign_in(name)


def test_locked_account_is_refused_and_one_without_a_password_is_not(flows):
    for shadow in (("!",), ("!!",), ("*",), ("$y$hash", "99999")):
        flows.host.shadow_of_alice(*shadow)
        assert flows.sign_in() == "alice"
    for shadow in (("!$y$hash",), ("!!$6$hash",), ("!*",), ("!", "1")):
        flows.host.shadow_of_alice(*shadow)
        with pytest.raises(SignedOut, match="locked"):
            flows.sign_in()


def test_domain_is_demanded_and_stripped(flows):
    flows.settings["domain"] = "Uni.example"
    assert flows.sign_in("bob@uni.EXAMPLE") == "bob"
    for name in ("bob", "uni.example", "bob@elsewhere", "bob@x.uni.example", "bob@elsewhere@uni.example"):
        with pytest.raises(SignedOut, match="knows you as"):
            flows.sign_in(name)


def test_address_must_be_verified(flows):
    flows.settings["domain"], address = "uni.example", "bob@uni.example"
    with pytest.raises(SignedOut, match="not verified"):
        flows.sign_in(address, email=address, email_verified=False)
    flows.settings["claim"] = "email"
    for verified in (False, "false", None):
        with pytest.raises(SignedOut, match="not verified"):
            flows.sign_in(email=address, email_verified=verified)
    assert {flows.sign_in(email=address, email_verified=each) for each in (True, "true")} == {"bob"}


def test_claim_may_come_from_the_same_users_profile(flows):
    with pytest.raises(SignedOut, match="did not give your preferred_username"):
        flows.sign_in(None)
    flows.server.answers["/userinfo_endpoint"]["preferred_username"] = "bob"
    assert flows.sign_in(None) == "bob"
    with pytest.raises(SignedOut, match="answer was refused"):
        flows.sign_in(None, sub="8")


@pytest.mark.parametrize("change", [{"issuer": "https://other.invalid"}, {"jwks_uri": "http://127.0.0.1:1"}])
def test_provider_must_be_the_one_named_and_use_https(flows, change):
    flows.metadata |= change
    with pytest.raises(SignedOut):
        flows.begin()


def test_provider_must_be_trusted_and_set_up(flows):
    flows.settings["ca_file"] = ""
    with pytest.raises(Unavailable):
        flows.begin()
    flows.settings.clear()
    with pytest.raises(Missing):
        flows.begin()
