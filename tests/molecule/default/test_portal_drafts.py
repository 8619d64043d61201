"""What is typed into the form is not lost."""

import pytest
from playwright.sync_api import expect

from in_lab import job_field
from portal import Visitor, entrance, output, require_accessible, visitors

TYPED = "echo my-größe\n"


@pytest.fixture
def typist():
    """Alice, in a browser of her own, with a form that she has not sent."""
    with visitors("alice") as found:
        found["alice"].page.goto("/submit")
        found["alice"].fill(source=TYPED, time="1", partition="cpu")
        found["alice"].page.wait_for_function(
            "() => Object.keys(localStorage).some(key => key.startsWith('draft'))"
        )
        expect(found["alice"].page.locator("#script")).to_contain_text("--partition=cpu")
        yield found["alice"]
        assert found["alice"].errors == []


def source(visitor):
    return expect(visitor.page.locator("#source"))


def other_tab(visitor):
    tab = Visitor(visitor.page.context.new_page())
    tab.page.goto("/")
    return tab


def sign_in_here(visitor, name):
    visitor.page.get_by_label("User name").fill(name)
    visitor.page.get_by_label("Password").fill(entrance().password)
    visitor.press("Sign in")


def test_script_outlives_a_reload_and_the_session_for_its_user_alone(typist):
    typist.page.reload()
    source(typist).to_have_value(TYPED)
    require_accessible(typist.page)
    tab = other_tab(typist)
    tab.press("Sign out")
    typist.fill(name="later")
    expect(typist.page.locator("#draft-ended")).to_be_visible()
    require_accessible(typist.page)

    tab.sign_in("bob")
    tab.page.goto("/submit")
    tab.fill(cores="1")
    expect(tab.page.locator("#source-error")).to_be_hidden()
    source(tab).to_have_value("")
    stored = "Object.values(localStorage).map(all => all + atob(all[0] == '{' ? JSON.parse(all).text : ''))"
    assert not any("echo my-" in each for each in tab.page.evaluate(stored))

    typist.press("Submit")
    sign_in_here(typist, "alice")
    source(typist).to_have_value(TYPED)
    typist.press("Submit")
    output(typist).to_have_text("my-größe")
    assert [job_field(typist.job(), key) for key in ("UserName", "Name", "Partition")] == [
        "alice",
        "later",
        "cpu",
    ]
    typist.page.goto("/submit")
    source(typist).to_have_value("")
    expect(typist.page.locator("#draft-offer")).to_be_hidden()


@pytest.mark.long
def test_form_is_sent_after_a_sign_in_in_another_tab(typist):
    tab = other_tab(typist)
    tab.press("Sign out")
    tab.sign_in("alice")
    typist.press("Submit")
    output(typist).to_have_text("my-größe")


@pytest.mark.long
def test_form_that_was_left_is_offered_and_can_be_dropped(typist):
    tab = other_tab(typist)
    typist.page.close()
    tab.page.goto("/submit")
    source(tab).to_have_value("")
    tab.page.get_by_role("button", name="Restore it").click()
    source(tab).to_have_value(TYPED)
    tab.press("Start over")
    source(tab).to_have_value("")
    expect(tab.page.locator("#draft-offer")).to_be_hidden()
