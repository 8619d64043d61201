"""Single sign-on in Chromium, with the real provider glewlwyd and the host's real accounts."""

import json

import pytest
from playwright.sync_api import expect

import glewlwyd
import sign_in
from browser import keep_picture, page_at
from in_lab import attempt, motley, on, restore
from motley.engine.secrets import SecretStore
from motley.lab.places import RUNNING_SITE
from motley.model.load import load_site
from portal import Visitor, entrance, require_accessible

BUTTON = "Sign in with Campus ID"


@pytest.fixture(scope="module")
def address():
    site = load_site(RUNNING_SITE / "cluster.yml")
    return site.address(site.hosts["login1"])


@pytest.fixture(scope="module")
def browser(address):
    with page_at(address, "https") as page:
        yield page.context.browser


@pytest.fixture(scope="module")
def provider(browser, address):
    returns = [f"https://{address}/sign-in/oidc"]
    with glewlwyd.running(browser, address, returns) as found, sign_in.own_user("olga", 2701):
        yield found


@pytest.fixture
def only_oidc(provider):
    sign_in.install("python3-authlib python3-requests")
    sign_in.write(secret := f"{glewlwyd.HOME}/secret", glewlwyd.SECRET)
    oidc = {"issuer": provider.issuer, "client_id": glewlwyd.CLIENT, "scopes": ["openid"], "domain": ""}
    oidc |= {"claim": "preferred_username", "label": "Campus ID"}
    with sign_in.settings(
        passwords=False, oidc=oidc | {"secret_file": secret, "ca_file": f"{glewlwyd.HOME}/crt"}
    ):
        yield


@pytest.fixture
def visitor(browser, address):
    context = browser.new_context(base_url=f"https://{address}", ignore_https_errors=True)
    yield (found := Visitor(context.new_page()))
    context.close()
    assert [each for each in found.errors if "Content Security" in each] == []


def sign_in_at(provider, page, name):
    """From the portal's sign-in page."""
    provider.add_user(name)
    page.get_by_role("button", name=BUTTON).click()
    page.locator("#username").fill(name)
    page.locator("#password").fill(glewlwyd.PASSWORD)
    page.locator("#loginbut").click()
    page.get_by_role("button", name="Continue").click()


def refusal_of(provider, visitor, name):
    visitor.page.context.clear_cookies()
    visitor.page.goto("/sign-in")
    sign_in_at(provider, visitor.page, name)
    said = visitor.page.locator("main .problem[role=alert]:visible").inner_text()
    assert visitor.get("/cluster").status == 303
    return said


@pytest.mark.usefixtures("only_oidc")
def test_user_comes_back_to_the_page_that_she_asked_for_and_root_is_refused(provider, visitor):
    assert "may not sign in" in refusal_of(provider, visitor, "root")
    page = visitor.page
    page.context.clear_cookies()
    page.goto("/sign-in?next=/files")
    require_accessible(page)
    expect(page.get_by_label("Password")).to_have_count(0)
    form = {"name": "olga", "password": entrance().password, "browser_key": "0" * 64}
    assert page.request.post("/sign-in", form=form).status == 403
    sign_in_at(provider, page, "olga")
    expect(page).to_have_url("/files")
    expect(page.locator("header form span")).to_have_text("olga")


@pytest.mark.long
@pytest.mark.usefixtures("only_oidc")
@pytest.mark.parametrize(
    ("user", "change", "undo", "said"),
    [
        ("slurm", "", "", "may not sign in"),
        ("daemon", "", "", "may not sign in"),
        ("unknown", "", "", "no account"),
        ("olga@elsewhere", "", "", "no account"),
        ("olga", "passwd -l olga", "passwd -u olga", "is locked"),
        ("olga", "usermod -e 1 olga", "usermod -e '' olga", "is locked"),
        ("olga", "usermod -s /usr/sbin/nologin olga", "usermod -s /bin/bash olga", "is locked"),
        ("olga", "usermod -s /bin/cat olga", "usermod -s /bin/bash olga", "PAM's account check"),
        ("olga", "install -D /dev/null /etc/motley/locked-out/2701", "rm /etc/motley/*/2701", "may not"),
    ],
)
def test_token_is_refused(provider, visitor, user, change, undo, said):
    on("login1", change or "true")
    try:
        assert said in refusal_of(provider, visitor, user)
    finally:
        on("login1", undo or "true")


@pytest.mark.long
@pytest.mark.usefixtures("only_oidc")
def test_flow_that_another_browser_began_signs_nobody_in(provider, visitor, browser, address):
    other = browser.new_context(base_url=f"https://{address}", ignore_https_errors=True)
    visitor.page.route(
        "**/sign-in/provider", lambda route: route.fulfill(body=lure, content_type="text/html")
    )
    url = other.request.post("/sign-in/provider").text().partition('data-url="')[2].partition('"')[0]
    lure = f'<meta http-equiv="refresh" content="0; url={url}">'
    assert "began in another tab" in refusal_of(provider, visitor, "olga")


@pytest.mark.long
def test_site_sets_it_up_and_takes_it_out(provider, browser, address, draft):
    line = "auth optional pam_echo.so Welcome to the lab."
    oidc = {"issuer": provider.issuer, "client_id": glewlwyd.CLIENT, "scopes": "openid", "ca_file": "ca.pem"}
    draft.data["portal"]["sign_in"] = {"pam_after": line, "oidc": oidc | {"label": "Campus ID"}}
    draft.write("ca.pem", provider.certificate)
    stored = motley(
        "secret.set", "--site", draft.save(), "--name", "oidc_client_secret", stdin=glewlwyd.SECRET
    )
    assert stored.returncode == 0, stored.stderr
    page = browser.new_context(base_url=f"https://{address}", ignore_https_errors=True).new_page()
    try:
        for command in ("plan", "apply"):
            report = json.dumps(draft.report(command, "login1"))
            assert "portal-oidc.secret" in report
            assert glewlwyd.SECRET not in report
        holders = on("login1", f"grep -rl {glewlwyd.SECRET} /etc /var/lib/motley* | xargs stat -c '%U %a %n'")
        assert holders == "root 600 /etc/motley/portal-oidc.secret"
        page.goto("/sign-in")
        require_accessible(page)
        keep_picture(page, "portal-oidc")
        assert Visitor(page).sign_in("olga") == 200
        expect(page.get_by_role("status").first).to_have_text("Welcome to the lab.")
        page.goto("/sign-in")
        # She needs no password on the host.
        on("login1", "usermod --password '!' olga")
        sign_in_at(provider, page, "olga")
        expect(page.locator("header form span")).to_have_text("olga")
        assert glewlwyd.SECRET not in on("login1", "journalctl -u motley-gate -u motley-portal")
    finally:
        (SecretStore.of(draft.site).folder / "oidc_client_secret").unlink()
        restore("login1")
    assert attempt("login1", "ls /etc/motley/portal-oidc*").returncode != 0
