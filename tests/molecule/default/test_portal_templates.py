"""Templates: a user's own, and the site's."""

import re
import secrets

from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, job_field
from portal import output, require_accessible


def test_user_saves_uses_replaces_and_deletes_a_template(alice, bob):
    name = f"Größe {secrets.token_hex(3)}"
    alice.page.goto("/submit")
    alice.fill(source="echo first", time="1", template="../out")
    alice.press("Save as a template")
    expect(alice.page.locator("#template-error")).to_contain_text("up to 60 letters")
    alice.fill(template=name)
    alice.press("Save as a template")
    assert as_alice(f"stat -c %U 'portal-templates/{name}.json'") == "alice"
    assert bob.get("/submit", template=name).status == 404

    alice.fill(source="echo second")
    alice.press("Save as a template")
    assert "echo first" in as_alice(f"cat 'portal-templates/{name}.json'")
    keep_picture(alice.page, "portal-templates")
    require_accessible(alice.page)
    alice.press("Replace it")

    alice.page.goto("/submit")
    alice.page.get_by_role("link", name=name).click()
    require_accessible(alice.page)
    alice.press("Submit")
    output(alice).to_have_text("second")
    assert job_field(alice.job(), "TimeLimit") == "1:00"

    alice.page.goto(f"/submit?template={name}")
    assert alice.confirm("Delete this template") == f"Delete the template {name}?"
    assert name not in as_alice("ls portal-templates")


def test_sites_template_fills_the_form(bob):
    bob.page.goto("/submit")
    bob.page.get_by_role("link", name="Where am I").click()
    bob.press("Submit")
    output(bob).to_have_text(re.compile(r"2 facts: \{\{ [cg]pu[12] x86_64 \}\}"))
    assert [job_field(bob.job(), key) for key in ("Name", "TimeLimit", "MinMemory")] == [
        "where",
        "2:00",
        "100M",
    ]
