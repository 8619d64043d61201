"""The lab's portal, as a browser and as a plain client use it."""

import functools
import re
from contextlib import contextmanager

from playwright.sync_api import expect

from accessible import require_accessible as require_accessible
from browser import page_on_loopback
from in_lab import on
from motley.lab.places import RUNNING_SITE
from motley.lab.portal import open_entrance
from motley.model.load import load_site
from motley.waiting import wait_until

expect.set_options(timeout=60_000)


@functools.cache
def entrance():
    return open_entrance(load_site(RUNNING_SITE / "cluster.yml"))


class Visitor:
    """One user's browser window. What its console reports as an error is kept in `errors`."""

    def __init__(self, page):
        self.page, self.errors, self.key = page, [], "none"
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and self.errors.append(said.text))
        page.on("dialog", lambda dialog: (self.errors.append(dialog.message), dialog.dismiss()))

    def sign_in(self, name, password=None):
        self.page.goto("/sign-in")
        self.page.get_by_label("User name").fill(name)
        self.page.get_by_label("Password").fill(password or entrance().password)
        with self.page.expect_navigation() as going:
            self.page.keyboard.press("Enter")
        self.key = self.page.evaluate("localStorage.getItem('key')")
        return going.value.status

    @property
    def _headers(self):
        return {"X-Motley-Key": self.key}

    def press(self, label):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=label, exact=True).click()

    def confirm(self, label, within=None):
        """Presses a button that asks first, and says yes. Returns the question."""
        (within or self.page).get_by_role("button", name=label, exact=True).click()
        dialog = self.page.locator("#confirm")
        expect(dialog).to_be_visible()
        question = dialog.locator("p").inner_text()
        with self.page.expect_navigation():
            dialog.locator("#confirm-yes").click()
        return question

    def fill(self, **fields):
        for name, value in fields.items():
            field = self.page.locator(f'main [name="{name}"]')
            is_choice = field.evaluate("field => field.tagName") == "SELECT"
            field.select_option(value) if is_choice else field.fill(value)

    def submit(self, **fields):
        """The job's number."""
        self.page.goto("/submit")
        self.fill(**fields)
        self.press("Submit")
        return self.job()

    def job(self):
        found = re.search(r"/(\d+)$", self.page.url)
        assert found, self.page.inner_text("main")
        return found[1]

    def get(self, path, /, **query):
        return self.page.request.get(path, params=query, headers=self._headers, max_redirects=0)

    def post(self, path, **form):
        token = re.search(r'name="csrf_token" value="(.*?)"', self.get("/sign-in").text())[1]
        return self.page.request.post(path, multipart=form | {"csrf_token": token}, headers=self._headers)


@contextmanager
def visitors(*names):
    with page_on_loopback(entrance().url) as first:
        browser = first.context.browser
        options = {"base_url": entrance().url, "ignore_https_errors": True, "viewport": first.viewport_size}
        found = {name: Visitor(browser.new_context(**options).new_page()) for name in names}
        for name, visitor in found.items():
            assert not name or visitor.sign_in(name) == 200, visitor.page.inner_text("main")
        yield found


def cancel_jobs(visitors):
    on("head1", "; ".join(f"scancel --user={name}" for name in visitors if name))


def state(visitor):
    return expect(visitor.page.locator("h1 .state"))


def output(visitor):
    return expect(visitor.page.locator("#output"))


def wait_until_known(visitor, job):
    wait_until(lambda: visitor.get(f"/jobs/{job}").ok, f"the portal to know job {job}")
