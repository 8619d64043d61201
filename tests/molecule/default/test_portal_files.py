"""The portal's Files page, in Chromium."""

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, on


def test_files_are_uploaded_listed_and_downloaded_as_the_user(alice):
    content, name = bytes(range(256)) * 4096, "a <b> ü#?.html"
    as_alice("rm -rf data")
    alice.page.goto("/files")
    alice.fill(name="data")
    alice.press("Make")
    keep_picture(alice.page, "portal-files")
    as_alice(r"echo old >data/$'caf\xe9'")
    alice.page.get_by_role("link", name="data/").click()
    for said in ("is uploaded", "exists already"):
        alice.page.set_input_files("#files", {"name": name, "mimeType": "text/html", "buffer": content})
        alice.press("Upload")
        expect(alice.page.locator(".notice").first).to_contain_text(said)
    assert as_alice("stat -c '%U %s' data/a*") == f"alice {len(content)}"
    for shown, expected in ((name, content), ("caf\ufffd", b"old\n")):
        with alice.page.expect_download() as download:
            alice.page.get_by_role("link", name=shown).click()
        assert download.value.path().read_bytes() == expected


@pytest.mark.long
def test_upload_past_the_limit_is_refused(alice):
    ask = "POST /files/upload HTTP/1.0\\r\\nContent-Length: 2000000000\\r\\n\\r\\n"
    assert " 413 " in on(
        "login1", f"printf '{ask}' | openssl s_client -quiet -connect 127.0.0.1:443 | head -1"
    )
    large = {"name": "a.c", "mimeType": "text/plain", "buffer": b"x" * (2**20 + 1)}
    assert "over 1 MiB" in alice.post("/submit", act="submit", file=large).text()
