"""The portal's desktops, in Chromium and on the real TigerVNC."""

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, attempt, job_field, jobs_tmp, on
from motley.waiting import is_met_within, wait_until
from portal import entrance, require_accessible

# What a browser's own bars and the task bar leave of a screen of 1366x768.
LAPTOP = {"width": 1366, "height": 620}
TEXT = "größe → 温度 😀"
RED, GREEN, BLUE, BLACK, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255)
# As an application's own button does it.
MINIMISE = (
    "python3 -c \"from ctypes import *; x = CDLL('libX11.so.6'); x.XOpenDisplay.restype = c_void_p; "
    'd = c_void_p(x.XOpenDisplay(None)); x.XIconifyWindow(d, c_ulong($WINDOWID), 0); x.XCloseDisplay(d)"'
)
# The rows of the screen, from 0 to 1, that have this colour in its middle column.
ROWS = """(canvas, colour) => {
    const {data} = canvas.getContext("2d").getImageData(canvas.width >> 1, 0, 1, canvas.height)
    const fits = row => colour.every((part, place) => Math.abs(data[4 * row + place] - part) < 40)
    return [...Array(canvas.height).keys()].filter(fits).map(row => row / canvas.height) }"""


class Desktop:
    """alice's terminal."""

    def __init__(self, visitor, folder):
        self.page, self.folder = visitor.page, folder
        self.page.goto("/desktops")
        visitor.fill(time="5m")
        visitor.press("Start")
        self.job, self.canvas = visitor.job(), self.page.locator("#screen[data-connected] canvas")
        expect(self.canvas).to_be_focused()
        # The screen is there before the terminal, which then gets only the end of what is being typed.
        wait_until(lambda: self.rows(WHITE), "the terminal to open")
        self.type(f"cd {folder}; clear")

    def type(self, line):
        self.page.keyboard.type(f"{line}\n")

    def rows(self, colour):
        return self.canvas.evaluate(ROWS, list(colour))

    def is_blank_in_the_middle(self):
        height = self.canvas.evaluate("canvas => canvas.height")
        white = {round(row * height) for row in self.rows(WHITE)}
        return white >= {*range(height // 3, 2 * height // 3)}

    def wait_for(self, colour):
        wait_until(lambda: self.rows(colour), f"the colour {colour} on the screen")
        return self.rows(colour)

    def read(self, file):
        wait_until(lambda: as_alice(f"cat {self.folder}/{file} || true"), f"the terminal to write {file}")
        return as_alice(f"cat {self.folder}/{file}")

    def take_line(self, file):
        self.type(f"touch {file}; echo >>ready-{file} ready; head -1 >{file}")
        self.read(f"ready-{file}")


def painted(colour):
    """Colours the rest of the cursor's line."""
    return "\\e[48;2;{};{};{}m\\e[K\\e[m".format(*colour)


@pytest.fixture
def desktop(alice, work):
    usual = alice.page.viewport_size
    alice.page.set_viewport_size(LAPTOP)
    alice.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    yield Desktop(alice, work)
    alice.page.context.clear_permissions()
    alice.page.set_viewport_size(usual)


def require_whole_terminal(desktop):
    page = desktop.page
    wait_until(
        lambda: desktop.canvas.evaluate("each => Math.abs(each.height - each.parentNode.clientHeight) <= 1"),
        "the screen to take the window's size",
    )
    expect(desktop.canvas).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollHeight") == page.viewport_size["height"]

    def has_first_and_last_line():
        desktop.type(f"clear; printf '{painted(RED)}\\e[999H\\e[A{painted(GREEN)}\\n'")
        return min(desktop.rows(RED), default=1) < 0.1 and 0.8 < max(desktop.rows(GREEN), default=0) < 0.99

    wait_until(has_first_and_last_line, "the terminal to fill the screen")


def test_desktop_fits_a_laptop_pastes_frees_the_keyboard_and_asks_before_it_ends(alice, desktop):
    page, keyboard = desktop.page, desktop.page.keyboard
    require_whole_terminal(desktop)
    assert desktop.canvas.bounding_box()["height"] > 0.75 * LAPTOP["height"]
    keep_picture(page, "portal-desktop")

    desktop.type(f"{MINIMISE}; sleep 1; clear; printf '{painted(BLUE)}\\n'")
    desktop.wait_for(BLUE)
    assert len(desktop.rows(BLACK)) < 50

    desktop.take_line("pasted")
    page.evaluate("text => navigator.clipboard.writeText(text)", f"{TEXT}\n")
    keyboard.press("Control+Shift+V")
    assert desktop.read("pasted") == TEXT

    desktop.type(f"clear; printf '{painted(RED)}%s\\n' \"$(rev pasted)\"")
    line = {"x": 20, "y": desktop.wait_for(RED)[0] * desktop.canvas.bounding_box()["height"] + 5}

    def copies_the_line():
        """On a busy machine, the clicks can reach xterm too far apart to count as a triple click."""
        desktop.canvas.click(position=line, click_count=3)
        return is_met_within(lambda: page.evaluate("navigator.clipboard.readText()") == f"{TEXT[::-1]}\n", 5)

    wait_until(copies_the_line, "the copy")

    expect(page.get_by_text("Shift+F8 leaves the desktop")).to_be_in_viewport()
    keyboard.press("Shift+F8")
    expect(page.get_by_role("button", name="Use the desktop")).to_be_focused()
    keyboard.press("Enter")
    desktop.type("echo no shift >back")
    assert desktop.read("back") == "no shift"
    require_accessible(page)

    page.get_by_role("button", name="End", exact=True).click()
    page.get_by_role("button", name="Go back").click()
    assert job_field(desktop.job, "State") == "RUNNING"
    assert "have not saved is lost" in alice.confirm("End")
    node, folder = job_field(desktop.job, "BatchHost"), f"/tmp/motley-desktop-2001-{desktop.job}"
    left = f"grep -lsz '^XAUTHORITY={folder}/' /proc/*/environ; ls -d {jobs_tmp(desktop.job)} || true"
    wait_until(lambda: not on(node, left), "it to be gone")


def test_desktop_admits_only_its_owner(people, desktop):
    job, node = desktop.job, job_field(desktop.job, "NodeList")
    desktop.type('echo "$USER$DISPLAY" >typed')
    user, display = desktop.read("typed").split(":")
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
    folder = f"{jobs_tmp(job)}/motley-desktop-2001-{job}"
    assert on(node, f"stat -c '%U %a' {folder}") == "alice 700"
    assert "denied" in attempt(node, f"socat - UNIX:{folder}/screen", "bob").stderr
    assert "open display" in attempt(node, f"DISPLAY=:{display} xterm -e true", "bob").stderr


@pytest.mark.long
def test_each_way_of_pasting(desktop):
    page, keyboard = desktop.page, desktop.page.keyboard
    desktop.take_line("inserted")
    page.evaluate("text => navigator.clipboard.writeText(text)", f"{TEXT}\n")
    keyboard.press("Shift+Insert")
    assert desktop.read("inserted") == TEXT

    # Ctrl+V reaches the application, which finds the browser's text in its clipboard.
    pasting = "-xrm '*VT100.translations: #override Ctrl<Key>v: insert-selection(CLIPBOARD)'"
    desktop.type(f"xterm -bg blue {pasting} -e 'head -1 >plain'; echo closed >closed")
    desktop.wait_for(BLUE)
    page.evaluate("text => navigator.clipboard.writeText(text)", f"2 {TEXT}\n")
    keyboard.press("Control+v")
    assert desktop.read("plain") == f"2 {TEXT}"
    desktop.read("closed")

    desktop.take_line("dialog")
    page.evaluate("navigator.clipboard.writeText('x'.repeat(300_000))")
    keyboard.press("Control+Shift+V")
    expect(page.locator("#clipboard")).to_contain_text("over 250 kB")
    require_accessible(page)
    page.locator("#copied").fill(f"3 {TEXT}\n")
    page.get_by_role("button", name="Paste").click()
    assert desktop.read("dialog") == f"3 {TEXT}"

    desktop.type("clear; stty -icanon; echo ready >ready; head -c 200000 | wc -c >long")
    desktop.read("ready")
    page.evaluate(
        "navigator.clipboard.writeText(Array.from(Array(20_000), Math.random).join('').slice(0, 200_000))"
    )
    keyboard.press("Control+Shift+V")
    assert desktop.read("long") == "200000"


@pytest.mark.long
def test_no_window_is_lost(desktop):
    page, keyboard = desktop.page, desktop.page.keyboard
    page.set_viewport_size({"width": 1000, "height": 500})
    require_whole_terminal(desktop)
    # Openbox's usual keys for another workspace, and for the bare desktop.
    for keys in ("Control+Alt+ArrowRight", "Meta+F2", "Meta+d", "Control+c"):
        keyboard.press(keys)
    desktop.type("xterm -bg blue -geometry 300x100")
    wait_until(lambda: len(desktop.rows(BLUE)) > 200, "the second window")
    desktop.type(MINIMISE)
    wait_until(desktop.is_blank_in_the_middle, "it to be minimised")
    page.get_by_role("button", name="Windows").click()
    wait_until(lambda: not desktop.is_blank_in_the_middle(), "the list of windows")
    for key in ("ArrowUp", "Enter"):
        keyboard.press(key, delay=200)
    desktop.wait_for(BLUE)
    keyboard.press("Alt+F4")
    wait_until(lambda: not desktop.rows(BLUE), "it to close")
    keyboard.press("Alt+F4")
    expect(page.get_by_role("link", name="Start another")).to_be_visible()
    require_accessible(page)
