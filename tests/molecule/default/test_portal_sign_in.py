"""Signing in to the portal, in Chromium and with the real PAM."""

from browser import keep_picture
from in_lab import held_job, job_field, on
from portal import wait_until_known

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
