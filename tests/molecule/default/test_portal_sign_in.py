"""Signing in to the portal, in Chromium and with the real PAM."""

import re

import pytest
from playwright.sync_api import expect

import sign_in
from browser import keep_picture
from in_lab import held_job, job_field, on
from motley.waiting import wait_until
from portal import Visitor, entrance, require_accessible, wait_until_known

PAGES = ("/", "/submit", "/history", "/files", "/cluster", "/nodes/cpu1")


def test_signing_in_is_guarded(people):
    guest = people[""]
    assert [guest.get(path).status for path in (*PAGES, "/history.csv", "/jobs/1/output")] == [303] * 8
    assert on("login1", "ps -o user:20= -p $(systemctl show -P MainPID motley-portal)") == "motley-portal"
    on("login1", "chpasswd <<<root:known-to-the-test")
    try:
        assert guest.sign_in("root", "known-to-the-test") == 401
    finally:
        on("login1", "usermod --password '*' root")
    keep_picture(guest.page, "portal-sign-in")

    assert guest.sign_in("alice") == 200
    (cookie,) = guest.page.context.cookies()
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")
    with held_job() as job:
        wait_until_known(guest, job)
        forged = {"csrf_token": "made up", "browser_key": guest.key}
        assert guest.page.request.post(f"/jobs/{job}/cancel", form=forged).status == 400
        assert job_field(job, "State") == "PENDING"
    guest.press("Sign out")
    guest.page.context.add_cookies([cookie])
    assert guest.get("/").status == 303


@pytest.fixture
def tabs(people):
    """Two tabs of one browser, in which nobody has signed in."""
    context = people[""].page.context
    context.clear_cookies()
    found = [Visitor(context.new_page()) for _ in range(2)]
    yield found
    for tab in found:
        tab.page.close()
    context.clear_cookies()
    assert [tab.errors for tab in found] == [[], []]


def is_signed_in(visitor):
    visitor.page.goto("/cluster", wait_until="commit")
    expect(visitor.page.locator("h1")).to_be_visible()
    return visitor.page.url.endswith("/cluster") and "sign-in" not in visitor.page.url


def open_job(visitor, job):
    wait_until_known(visitor, job)
    visitor.page.goto(f"/jobs/{job}")


def test_session_and_its_open_form_outlive_a_restart(alice):
    with held_job("--begin=now+1hour") as job:
        open_job(alice, job)
        sign_in.restart_portal()
        alice.press("Release")
        assert job_field(job, "Reason") != "JobHeldUser"
    folders = " ".join(f"/var/lib/{unit}" for unit in sign_in.UNITS)
    assert on("login1", f"stat -c '%U %a' {folders}").split() == ["root", "700", "motley-portal", "700"]


@pytest.mark.long
def test_second_tab_signs_in_and_the_first_goes_on_only_as_its_own_user(tabs):
    first, second = tabs
    second.page.goto("/sign-in?next=/cluster")
    assert first.sign_in("alice") == 200
    with held_job("--begin=now+1hour") as job:
        open_job(first, job)
        second.fill(name="alice", password="wrong")
        second.press("Sign in")
        assert first.page.evaluate("localStorage.getItem('key')") == first.key
        second.fill(password=entrance().password)
        second.press("Sign in")
        expect(second.page).to_have_url("/cluster")
        assert first.page.evaluate("localStorage.getItem('key')") != first.key
        first.press("Release")
        assert job_field(job, "Reason") != "JobHeldUser"

        # Slurm would let ops hold her job.
        assert second.sign_in("ops") == 200
        expect(first.page.locator("#trouble")).to_contain_text("another user has signed in")
        first.press("Hold")
        expect(first.page.locator("#error")).to_contain_text("another user has signed in")
        assert "JobHeld" not in job_field(job, "Reason")


@pytest.mark.long
def test_form_from_an_ended_session_leads_back_to_its_page(tabs):
    first, second = tabs
    first.sign_in("alice")
    first.page.goto("/files")
    second.page.goto("/files")
    second.press("Sign out")
    first.press("Sign out")
    expect(first.page).to_have_url("/sign-in?next=/files")
    first.page.goto("/sign-in?next=/history.csv")
    first.fill(name="alice", password=entrance().password)
    first.press("Sign in")
    with first.page.expect_download():
        first.page.get_by_role("link", name="Download the file").click()


@pytest.fixture(scope="module")
def otto():
    with sign_in.own_user("otto", 2700):
        yield


@pytest.mark.usefixtures("otto")
def test_lock_ends_a_session_even_if_it_is_lifted_before_the_next_click(tabs):
    assert tabs[0].sign_in("otto") == 200
    tabs[0].page.goto("about:blank")
    on("login1", "usermod --lock otto")
    stored = f"/var/lib/{sign_in.UNITS[0]}/sessions.json"
    wait_until(lambda: "otto" not in on("login1", f"cat {stored}"), "the gate to end the session")
    on("login1", "usermod --unlock otto")
    assert not is_signed_in(tabs[0])


SEED = "3132333435363738393031323334353637383930"
OATH = (
    "auth [success=2 default=ignore] pam_succeed_if.so quiet user != otto",
    "auth optional pam_echo.so Take a code from your <b>token</b>.",
    "auth required pam_oath.so usersfile=/etc/users.oath window=9",
)


@pytest.fixture
def codes(otto):
    """The codes that otto's token gives, in their order."""
    sign_in.install("libpam-oath oathtool")
    on("login1", f"umask 077; echo 'HOTP otto - {SEED}' >/etc/users.oath")
    yield on("login1", f"oathtool --hotp --window=9 {SEED}").split()
    on("login1", "rm /etc/users.oath")


def give_code(visitor, code):
    """Returns the HTTP status."""
    visitor.page.get_by_label("One-time password (OATH) for `otto':").fill(code)
    with visitor.page.expect_navigation() as going:
        visitor.page.get_by_role("button", name="Continue").dblclick()
    return going.value.status


@pytest.mark.parametrize("place", ["after", "before"])
def test_one_time_code_is_asked_for_in_either_order(tabs, codes, place):
    otto = tabs[0]
    with sign_in.pam_lines(**{place: OATH}):
        otto.sign_in("otto")
        expect(otto.page.get_by_role("status")).to_have_text("Take a code from your <b>token</b>.")
        if place == "after":
            require_accessible(otto.page)
            keep_picture(otto.page, "portal-code")
        assert otto.get("/cluster").status == 303
        assert give_code(otto, codes[0]) == 200
        assert is_signed_in(otto)


@pytest.mark.long
def test_wrong_code_or_password_is_not_told_apart_and_counts_as_a_try(tabs, codes):
    otto, said = tabs[0], set()
    wrong = [("wrong", codes[1]), (None, codes[0]), (None, "000000"), (None, ""), ("wrong", "000000")]
    with sign_in.pam_lines(after=OATH):
        otto.sign_in("otto")
        assert give_code(otto, codes[0]) == 200
        otto.page.context.clear_cookies()
        for password, code in wrong:
            assert otto.sign_in("otto", password) == 200
            assert give_code(otto, code) == 401
            said.add(otto.page.get_by_role("alert").inner_text())
        assert len(said) == 1
        assert otto.sign_in("otto") == 429
        sign_in.restart_portal()
        otto.sign_in("otto")
        assert give_code(otto, codes[2]) == 200


def test_pam_is_told_the_browsers_address(tabs):
    with sign_in.pam_lines(before=["account optional pam_echo.so It is from %H."]):
        tabs[0].sign_in("alice")
    expect(tabs[0].page.locator("main")).to_contain_text(re.compile(r"It is from \d+\.\d+\.\d+\.\d+\."))
