"""Every page of the portal, for those who use a screen reader, a keyboard or a phone."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, held_job, job_field
from motley_portal.web.app import create
from portal import entrance, require_accessible, state, wait_until_known

# By who opens them.
PAGES = {
    "": ("/sign-in", "/sign-in/oidc?error=access_denied", "/static/too-large.html"),
    "alice": (
        *("/", "/?whose=all", "/jobs/{job}", "/jobs/{array}", "/jobs/{array}_3", "/submit"),
        *("/submit?again={job}", "/history", "/cluster", "/nodes/cpu1", "/accounts", "/accounts/physics"),
        *("/apps", "/apps/{app}", "/desktops", "/desktops/{desktop}"),
        *("/files?path={work}", "/files/new?path={work}", "/files/search?path={work}&q=long"),
        *(f"/files/{act}?path={{work}}/{{file}}" for act in ("edit", "rename", "delete")),
        # A link that is opened in a new tab leads to a page with the download.
        *("/files/download?path={work}/{file}", "/history.csv", "/jobs/{job}/output"),
        "/no-such-page",
    ),
    "ops": ("/access", "/nodes/cpu1", "/accounts/root"),
}
# They answer a script or nginx.
NO_PAGES = {
    "apps.address",
    "app_door.admit",
    "desktops.screen",
    "files.token",
    "plots.plot",
    "submitting.session_is_open",
}
LONG_NAME = "long" * 20
JOBS = {
    "job": "",
    "array": "--array=1-99:2",
    "app": "--comment=motley-app",
    "desktop": "--comment=motley-desktop",
}

FAULTS = {
    "button-name": "main.append(document.createElement('button'))",
    "scrolls sideways": "main.style.width = '400px'",
    "does not reach": "main.querySelector('button').tabIndex = -1",
    "does not show": "main.querySelector('button').style.outline = 'none'",
    "is trapped": "main.querySelector('#password').onkeydown = event => event.preventDefault()",
    "dark: color-contrast": "main.querySelector('h1').style.color = 'black'",
}


def test_every_page_is_accessible_and_loads_nothing_from_elsewhere(people, alice, work):
    routes, walked, asked, wrong = create().url_map, set(), [], []
    as_alice(f"echo text >{work}/{LONG_NAME}")
    with ExitStack() as stack:
        jobs = {
            kind: stack.enter_context(held_job(f"--job-name={LONG_NAME} {options}"))
            for kind, options in JOBS.items()
        }
        wait_until_known(alice, jobs["desktop"])
        for name, paths in PAGES.items():
            (page := people[name].page).on("request", lambda request: asked.append(request.url))
            for path in paths:
                page.goto(address := path.format(work=work, file=LONG_NAME, **jobs))
                expect(page.locator("h1")).to_have_count(1)
                assert page.locator("#error").count() == (path == "/no-such-page"), page.inner_text("main")
                if path != "/no-such-page":
                    walked.add(routes.bind("portal").match(address.partition("?")[0])[0])
                keep_picture(page, re.sub(r"\W+", "-", f"page-{name}{path}"))
                try:
                    require_accessible(page)
                except AssertionError as fault:
                    wrong.append(str(fault))
    assert not wrong, "\n\n".join(wrong)
    assert {
        rule.endpoint for rule in routes.iter_rules() if "GET" in rule.methods
    } - walked - NO_PAGES == set()
    assert all(url.startswith(entrance().url) for url in asked)


def test_keyboard_alone_signs_in_submits_cancels_and_signs_out(people):
    visitor = people[""]
    page, keyboard = visitor.page, visitor.page.keyboard

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(100):
            if control.evaluate("control => control === document.activeElement"):
                return
            keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {control}")

    def press(role, name):
        tab_to(page.get_by_role(role, name=name, exact=True))
        with page.expect_navigation():
            keyboard.press("Enter")

    def type_in(label, text):
        tab_to(page.get_by_label(label, exact=True))
        keyboard.type(text)

    page.goto("/sign-in")
    type_in("User name", "alice")
    type_in("Password", entrance().password)
    press("button", "Sign in")
    press("link", "Submit")
    type_in("Script or source", "#SBATCH --hold\ntrue")
    press("button", "Submit")
    job = visitor.job()
    press("button", "Cancel job")
    state(visitor).to_have_text("cancelled")
    assert job_field(job, "State") == "CANCELLED"
    press("button", "Sign out")
    page.goto("/")
    expect(page.locator("h1")).to_have_text("Sign in")


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_finds(people, fault):
    (page := people[""].page).goto("/sign-in")
    page.locator("main").evaluate(f"main => {{ {FAULTS[fault]} }}")
    with pytest.raises(AssertionError, match=fault):
        require_accessible(page)
