"""A user of the login node serves another port of the portal's name, and a visitor opens it in Chromium."""

import re
import shlex
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from browser import page_at
from in_lab import as_alice, attempt, held_job, job_field, on, restore
from motley.waiting import wait_until
from portal import Visitor, entrance

SERVER = """
import http.server, socket, ssl, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        open("seen", "a").write(self.path + "\\n" + str(self.headers))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<h1>of bob</h1>")
class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
server = Server((sys.argv[1], int(sys.argv[2])), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("crt", "key")
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
"""
POST = """([action, fields]) => {
    const form = Object.assign(document.createElement("form"), {action, method: "post"})
    for (const [name, value] of Object.entries(fields))
        form.append(Object.assign(document.createElement("input"), {name, value}))
    document.body.append(form); form.submit() }"""


@contextmanager
def bob_serves(port, address="0.0.0.0"):
    """Gives a function that tells what he was sent."""
    folder = on("login1", "mktemp -d", "bob")
    certificate = (
        "openssl req -x509 -newkey ec -pkeyopt group:P-256 -nodes -subj /CN=bob -keyout key -out crt"
    )
    on("login1", f"cd {folder} && touch seen && {certificate}", "bob")
    start = f"systemd-run --collect --unit=of-bob --uid=bob --working-directory={folder}"
    on("login1", f"{start} python3 -c {shlex.quote(SERVER)} {address} {port}")
    try:
        wait_until(lambda: "python" in on("login1", f"ss -Hltnp sport = {port}"), "bob's server")
        yield lambda: on("login1", f"cat {folder}/seen")
    finally:
        on("login1", f"systemctl stop of-bob; rm -r {folder}")


def csrf_token(answer):
    return re.search(r'name="csrf_token" value="(.*?)"', answer.text())[1]


def test_what_another_port_is_sent_opens_nothing(draft):
    portal = f"https://{draft.address('login1')}"
    as_alice("echo secret >private")
    with (
        page_at(draft.address("login1"), "https", ignore_https_errors=True) as page,
        bob_serves(4443) as seen,
        held_job("--job-name=secret") as job,
    ):
        (alice := Visitor(page)).sign_in("alice")
        wait_until(lambda: "secret" in alice.get(f"/jobs/{job}").text(), "the portal to know the job")
        page.goto(f"{portal}:4443/")
        assert page.evaluate("localStorage.length") == 0
        assert alice.key not in seen()
        cookie = re.search(r"Cookie: (.+)", seen())[1]

        bobs = page.context.browser.new_context(base_url=portal, ignore_https_errors=True).request
        stolen, reads = {"Cookie": cookie}, (f"/jobs/{job}", "/files/download?path=private")
        token = csrf_token(bobs.get("/sign-in", headers=stolen))
        for path in reads:
            for headers in (stolen, stolen | {"X-Motley-Key": "0" * 64}):
                answer = bobs.get(path, headers=headers, max_redirects=0).text()
                assert "secret" not in answer
                assert alice.key not in answer
            assert "secret" in bobs.get(path, headers=stolen | {"X-Motley-Key": alice.key}).text()
        for path in (f"/jobs/{job}/cancel", reads[1]):
            answer = bobs.post(path, headers=stolen, form={"csrf_token": token}, max_redirects=0)
            assert answer.headers["location"] == "/sign-in"

        # Nor can his page make her browser act, or sign her in as him.
        as_bob = {"name": "bob", "password": entrance().password, "browser_key": "0" * 64}
        for path, fields in ((f"/jobs/{job}/cancel", {}), ("/sign-in", as_bob)):
            page.goto(f"{portal}:4443/")
            with page.expect_navigation() as going:
                page.evaluate(POST, [portal + path, fields | {"csrf_token": token}])
            assert going.value.status == 403
        assert job_field(job, "State") == "PENDING"

        page.goto("/files/download?path=private")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the file").click()
        assert download.value.path().read_text() == "secret\n"
        page.goto(f"/jobs/{job}")
        expect(page.locator("h1 .text")).to_have_text("secret")
        page.evaluate("localStorage.clear()")
        page.goto("/files", wait_until="commit")
        expect(page).to_have_url(f"{portal}/sign-in?next=/files")
    as_alice("rm private")


@pytest.mark.long
def test_no_user_can_answer_on_a_high_port_of_the_portal(draft):
    def answer(host, address):
        ask = f"timeout 3 openssl s_client -connect {address}:8443 </dev/null | grep ^subject"
        return attempt(host, ask).stdout

    draft.data["portal"]["port"] = 8443
    try:
        draft.apply("login1")
        with page_at(address := draft.address("login1"), "https", ignore_https_errors=True) as page:
            assert page.goto(f"https://{address}:8443/sign-in").ok
        with bob_serves(8443, "::1"):
            assert answer("login1", "[::1]") == ""
        on("login1", "systemctl stop nginx")
        with bob_serves(8443):
            assert [answer(host, "login1") for host in ("head1", "login1")] == ["", ""]
            on("login1", "systemctl stop motley-portal-port")
            assert "bob" in answer("head1", "login1")
    finally:
        restore("login1")
    assert "motley_portal" not in attempt("login1", "nft list tables").stdout
