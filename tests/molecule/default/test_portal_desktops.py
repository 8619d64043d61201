"""The portal's desktops, in Chromium and on the real TigerVNC."""

from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, attempt, job_field, on
from motley.waiting import wait_until
from portal import entrance


def type_in_terminal(page, line):
    """The screen is there before the terminal, which then gets only the end of what is being typed."""

    def takes_keys():
        page.locator("#screen canvas").click()
        # No end of this line opens a quote or starts a program that would swallow the next.
        page.keyboard.type("touch ready\n")
        return as_alice("find . -maxdepth 1 -name ready")

    as_alice("rm -f ready")
    wait_until(takes_keys, "the terminal to take keys")
    page.keyboard.type(f"{line}\n")


def test_desktop_takes_keys_admits_only_its_owner_and_ends_with_its_job(alice, bob, people):
    as_alice("rm -f typed")
    alice.page.goto("/desktops")
    alice.press("Start")
    job = alice.job()
    expect(alice.page.locator("#screen[data-connected] canvas")).to_be_visible()
    node = job_field(job, "NodeList")
    type_in_terminal(alice.page, 'clear; echo "$USER$DISPLAY" | tee typed; sinfo')
    wait_until(lambda: as_alice("cat typed || true"), "the typed command")
    keep_picture(alice.page, "portal-desktop")
    user, display = as_alice("cat typed").split(":")
    assert user == "alice"
    connect = """url => new Promise(done => {
        const socket = new WebSocket(url, ["binary", `key.${localStorage.getItem("key")}`])
        socket.onmessage = () => done(true); socket.onclose = () => done(false) })"""
    for name, is_let_in in (("alice", True), ("bob", False), ("ops", False), ("", False)):
        (page := people[name].page.context.new_page()).goto("/sign-in")
        assert (
            page.evaluate(connect, f"{entrance().url.replace('https', 'wss')}/desktops/{job}/screen")
            is is_let_in
        )
        page.close()
    assert "vnc" not in on(node, "ss --tcp --listening --processes").lower()
    assert "denied" in attempt(node, f"socat - UNIX:/tmp/motley-desktop-2001-{job}/screen", "bob").stderr
    assert "open display" in attempt(node, f"DISPLAY=:{display} xterm -e true", "bob").stderr
    alice.press("End")
    wait_until(lambda: not on(node, "pgrep -u alice; ls -d /tmp/motley-desktop-* || true"), "it to be gone")
