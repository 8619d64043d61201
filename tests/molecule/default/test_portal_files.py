"""The portal's Files pages, in Chromium."""

import hashlib
import http.client
import random
import re
import ssl
import statistics
import time
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import portal
from browser import keep_picture
from in_lab import as_alice, on
from motley.waiting import wait_until

# As bash writes it, and as the pages show it.
ODD, ODD_SHOWN = r"$'caf\xe9\n<b>&+%41'", "caf\ufffd␊<b>&+%41"


@pytest.fixture
def shell(work):
    return lambda script: as_alice(f"set -e; cd {work}; {script}")


def browse(visitor, folder):
    visitor.page.goto(f"/files?path={folder}")


def follow(visitor, name, act=None):
    """Follows an entry's link, or one of the links beside it."""
    link = visitor.page.get_by_role("link", name=name, exact=True)
    if act:
        link = visitor.page.get_by_role("row").filter(has=link).get_by_role("link", name=act, exact=True)
    with visitor.page.expect_navigation():
        link.click()


def click(visitor, label):
    visitor.page.get_by_role("button", name=label, exact=True).click()


def upload(visitor, contents, replaces=False):
    files = [{"name": name, "mimeType": "text/html", "buffer": each} for name, each in contents.items()]
    visitor.page.set_input_files("#files", files)
    visitor.page.get_by_label("Replace").set_checked(replaces)
    click(visitor, "Upload")


def outcome(visitor):
    return expect(visitor.page.locator("#outcome"))


def names(visitor):
    return visitor.page.locator("td:first-child a").all_inner_texts()


def said(visitor):
    return " ".join(visitor.page.inner_text("main").split())


def judge(visitor, name):
    keep_picture(visitor.page, f"portal-{name}")
    portal.require_accessible(visitor.page)


def logged(work):
    lines = on("login1", f"journalctl --output=cat --since=-10min --unit='*-gate.service' | grep -F {work}")
    return re.findall(rf"^alice ran .files \[.*?\] (.*?) {work}/(.*).: (\w+)$", lines, re.MULTILINE)


def test_files_are_uploaded_listed_and_downloaded_as_the_user(alice, work, shell):
    content, name = bytes(range(256)) * 4096, 'a <b> ü#?"\\\n.html'
    browse(alice, work)
    alice.fill(name="data")
    alice.press("Make")
    shell(f"echo old >data/{ODD}")
    follow(alice, "data/")
    for count, result in ((1, "is uploaded"), (0, "is not uploaded. It exists already")):
        upload(alice, {name: content})
        outcome(alice).to_contain_text(f"Uploaded {count} of 1 file.")
        expect(alice.page.locator("#results")).to_contain_text(result)
    judge(alice, "files")
    assert shell("stat -c '%U %s' data/a*") == f"alice {len(content)}"
    for shown, expected in ((name.replace("\n", "␊"), content), (ODD_SHOWN, b"old\n")):
        with alice.page.expect_download() as download:
            alice.page.get_by_role("link", name=shown).click()
        assert download.value.path().read_bytes() == expected


@pytest.mark.parametrize("count", [130, pytest.param(1000, marks=pytest.mark.long)])
def test_many_files_arrive_with_progress_and_a_read_only_one_stays(alice, work, shell, count):
    contents = {f"{hashlib.md5(bytes(number)).hexdigest()}.dat": bytes(number) for number in range(count)}
    shell("echo old | tee kept >replaced; chmod 444 kept; chmod 750 replaced")
    browse(alice, work)
    upload(alice, contents | {"kept": b"new\n", "replaced": b"new\n"}, replaces=True)
    expect(alice.page.locator("#count")).to_have_text(re.compile(rf"^[1-9]\d* of {count + 2:,} files"))
    assert 0 < alice.page.locator("#progress").evaluate("bar => bar.position") < 1
    outcome(alice).to_contain_text(f"Uploaded {count + 1:,} of {count + 2:,} files.", timeout=count * 1000)
    first, *rest = alice.page.locator("#results li").all_inner_texts()
    assert first == "kept is not uploaded. It is read-only, so it is not replaced."
    assert sorted(rest) == sorted(f"{name} is uploaded." for name in [*contents, "replaced"])
    assert shell("cat kept replaced; stat -c %a replaced").split() == ["old", "new", "750"]
    assert shell("md5sum *.dat | awk '$1 \".dat\" == $2' | wc -l") == str(count)
    assert f"1 to 50 of {count + 2:,}" in said(alice)


def test_rename_asks_before_it_replaces_and_delete_says_what_goes(alice, work, shell):
    shell(f"echo odd >{ODD}; echo old | tee taken >kept; chmod 444 kept; mkdir -p data/sub")
    shell("touch data/.a data/sub/b; ln -s data link")
    browse(alice, work)
    follow(alice, ODD_SHOWN, "Rename")
    for name, refusal in (("kept", "It is read-only"), ("../out", "without a slash"), ("taken", "exists")):
        alice.page.get_by_label("New name").fill(name)
        alice.press("Rename")
        assert refusal in alice.page.inner_text("#name-error")
    judge(alice, "rename")
    assert shell("cat kept taken").split() == ["old", "old"]
    alice.press("Replace")
    assert (shell("cat taken"), names(alice)) == ("odd", ["data/", "link/", "kept", "taken"])
    follow(alice, "link/", "Delete")
    assert "Only the link is deleted" in said(alice)
    alice.press("Delete")
    follow(alice, "data/", "Delete")
    assert "holds 2 files and 1 folder" in said(alice)
    judge(alice, "delete")
    alice.press("Delete")
    assert shell("ls -A").split() == ["kept", "taken"]
    assert "top folders" in alice.get("/files/delete", path=f"{work}/..").text()
    acts = [(act, result) for act, _, result in logged(work)]
    assert acts == [("rename", "refused")] * 3 + [("rename", "done")] + [("delete", "done")] * 2


def test_editor_keeps_the_files_form_and_overwrites_no_change(alice, work, shell):
    shell(rf"printf '\xef\xbb\xbf\r\n</textarea>&lt;\r\n' >{ODD}; chmod 750 {ODD}")
    browse(alice, work)
    follow(alice, ODD_SHOWN, "Edit")
    text = alice.page.get_by_label("Text")
    for typed in ("é\n", "more"):
        text.press("Control+End")
        text.press_sequentially(typed)
        text.press("Control+s")
        outcome(alice).to_have_text(f"{ODD_SHOWN} is saved.")
    expected = "\ufeff\r\n</textarea>&lt;\r\né\r\nmore\r\n".encode()
    assert (bytes.fromhex(shell("od -An -vtx1 *")), shell("stat -c %a *")) == (expected, "750")
    shell(f"echo theirs >{ODD}")
    alice.fill(text="mine")
    click(alice, "Save")
    outcome(alice).to_contain_text("Not saved. It has changed since you opened it")
    judge(alice, "editor")
    alice.fill(name="copy")
    click(alice, "Save")
    outcome(alice).to_have_text("copy is saved.")
    assert shell("cat ca* copy").split() == ["theirs", "mine"]
    assert [act for act, _, _ in logged(work)] == ["replace", "replace", "create"]


def test_search_finds_names_below_a_folder_and_says_when_it_stops(alice, work, shell):
    shell(f"mkdir -p {ODD}/deep; cd {ODD}; touch deep/Result.log result.txt .result deep/n{{1..201}}")
    browse(alice, work)
    follow(alice, f"{ODD_SHOWN}/")
    for text, found in (("RESULT", ["deep/Result.log", "result.txt"]), ("*.txt", ["result.txt"])):
        alice.fill(q=text)
        alice.press("Search")
        assert (names(alice), "stopped" in said(alice)) == (found, False)
    judge(alice, "search")
    alice.fill(q="n")
    alice.press("Search")
    assert "The search stopped at 200 names" in said(alice)


@pytest.mark.parametrize("count", [120, pytest.param(100_000, marks=pytest.mark.long)])
def test_large_folder_has_pages_in_order(alice, work, shell, count):
    shell(f"mkdir -p {ODD}/zz; cd {ODD}; seq -f f%06g {count - 1} | shuf | xargs touch")
    expected = ["zz/", *(f"f{number:06}" for number in range(1, count))]
    browse(alice, work)
    follow(alice, f"{ODD_SHOWN}/")
    assert names(alice) == expected[:50]
    follow(alice, "Next")
    assert names(alice) == expected[50:100]
    alice.fill(page=str(last := -(-count // 50)))
    alice.press("Go")
    assert names(alice) == expected[(last - 1) * 50 :]
    judge(alice, "pages")
    seconds = []
    for _ in range(9):
        began = time.monotonic()
        assert f"of {count:,}" in alice.page.request.get(alice.page.url, headers=key_of(alice)).text()
        seconds.append(time.monotonic() - began)
    print(f"A page of {count:,} entries: median {statistics.median(seconds):.2f} s")
    assert statistics.median(seconds) < 3


def key_of(visitor):
    return {"X-Motley-Key": visitor.key}


@pytest.mark.long
def test_editor_refuses_what_it_cannot_keep_and_makes_new_files(alice, work, shell):
    shell(r"printf 'caf\xe9' >latin; head -c 1048577 /dev/zero >large; echo old >kept; chmod 444 kept")
    for name, refusal in (("latin", "not UTF-8 text"), ("large", "up to 1 MiB")):
        assert refusal in alice.get("/files/edit", path=f"{work}/{name}").text()
    browse(alice, work)
    follow(alice, "New file")
    for name, text, result in (
        ("kept", "new", "Not saved. It exists already"),
        ("new", "é" * (2**19 + 1), "up to 1 MiB"),
        ("new", "é" * (2**19 - 1), "new is saved"),
        ("new", "second", "new is saved"),
    ):
        alice.fill(name=name, text=text)
        click(alice, "Save")
        outcome(alice).to_contain_text(result)
    follow(alice, "Go back")
    follow(alice, "kept", "Edit")
    assert "It is read-only" in said(alice)
    click(alice, "Save")
    outcome(alice).to_contain_text("Not saved. It is read-only")
    assert shell("cat new kept") == "second\nold"


@pytest.mark.long
def test_text_and_chosen_files_outlive_the_session(alice, work, shell):
    editing, other = (portal.Visitor(alice.page.context.new_page()) for _ in range(2))
    editing.page.goto(f"/files/new?path={work}")
    editing.fill(name="typed", text="kept")
    browse(alice, work)
    browse(other, work)
    other.press("Sign out")
    try:
        click(editing, "Save")
        upload(alice, {"chosen": b"kept"})
        for visitor in (editing, alice):
            outcome(visitor).to_contain_text("Sign in in a new tab")
        assert shell("ls -A") == ""
    finally:
        other.sign_in("alice")
        alice.key = other.key
    click(editing, "Save")
    click(alice, "Upload")
    outcome(editing).to_have_text("typed is saved.")
    outcome(alice).to_have_text("Uploaded 1 of 1 file.")
    assert shell("cat typed chosen").split() == ["kept", "kept"]
    for visitor in (editing, other):
        visitor.page.close()


@pytest.mark.long
def test_stopped_upload_leaves_no_part_of_a_file(alice, work, shell):
    shell("echo old >a")
    browse(alice, work)
    network = alice.page.context.new_cdp_session(alice.page)
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 20_000}
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", slow)
    try:
        upload(alice, dict.fromkeys("abcd", bytes(2**20)), replaces=True)
        wait_until(lambda: alice.page.locator("#progress").evaluate("bar => bar.value"), "the first bytes")
        judge(alice, "uploading")
        click(alice, "Stop")
        outcome(alice).to_contain_text("Uploaded 0 of 4 files.")
    finally:
        network.send("Network.emulateNetworkConditions", slow | {"uploadThroughput": -1})
        network.detach()
    assert shell("ls -A; cat a").split() == ["a", "old"]


@pytest.mark.long
def test_upload_whose_sender_goes_away_is_not_stored(alice, work, shell):
    cookies = "; ".join(f"{each['name']}={each['value']}" for each in alice.page.context.cookies())
    headers = key_of(alice) | {"Cookie": cookies, "X-CSRFToken": alice.get("/files/token").json()["token"]}
    for name, length in (("cut", 2**21), ("whole", 2**20)):
        address = urlsplit(portal.entrance().url).netloc
        connection = http.client.HTTPSConnection(address, context=ssl._create_unverified_context())
        target = f"/files/upload?path={work}&name={name}"
        connection.request("PUT", target, bytes(2**20), headers | {"Content-Length": str(length)})
        assert name == "cut" or connection.getresponse().status == 200
        connection.close()
    assert (shell("ls -A"), logged(work)) == ("whole", [("create", "whole", "done")])


@pytest.mark.long
def test_full_disk_costs_no_file(alice, work, shell):
    on("login1", f"mount -t tmpfs -o size=64k,uid=$(id -u alice) small {work}")
    try:
        shell("echo old | tee alone >linked; ln linked twin")
        browse(alice, work)
        upload(alice, dict.fromkeys(("alone", "linked", "new"), bytes(2**17)), replaces=True)
        outcome(alice).to_contain_text("Uploaded 0 of 3 files.")
        assert alice.page.inner_text("#results").count("No space left on device") == 3
        assert shell("grep -r . | sort").split() == ["alone:old", "linked:old", "twin:old"]
        assert shell("ls -A").split() == ["alone", "linked", "twin"]
    finally:
        on("login1", f"umount {work}")


@pytest.mark.long
def test_long_messages_and_paths_fit_in_a_reply(alice, work, shell):
    chance = random.Random(1)
    folder = "/".join(chance.randbytes(120).hex() for _ in range(14))
    shell(f"mkdir -p {folder}")
    for _ in range(3):
        file = {"name": chance.randbytes(2000).hex(), "mimeType": "text/plain", "buffer": b"x"}
        answer = alice.post(f"/files/upload?path={work}/{folder}", files=file)
        assert (answer.status, "File name too long" in answer.text()) == (200, True)


@pytest.mark.long
def test_upload_past_the_limit_is_refused(alice, work, shell, tmp_path):
    ask = "POST /files/upload HTTP/1.0\\r\\nContent-Length: 2000000000\\r\\n\\r\\n"
    assert " 413 " in on(
        "login1", f"printf '{ask}' | openssl s_client -quiet -connect 127.0.0.1:443 | head -1"
    )
    large = {"name": "a.c", "mimeType": "text/plain", "buffer": b"x" * (2**20 + 1)}
    assert "over 1 MiB" in alice.post("/submit", act="submit", file=large).text()
    for half in (halves := [tmp_path / "a", tmp_path / "b"]):
        with half.open("wb") as file:
            file.truncate(2**29 + 1)
    browse(alice, work)
    alice.page.set_input_files("#files", halves)
    click(alice, "Upload")
    outcome(alice).to_contain_text("An upload may be 1 GiB in all.")
    assert shell("ls -A") == ""
