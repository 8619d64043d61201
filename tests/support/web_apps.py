"""JupyterLab and the terminal, as a user works with them."""

import re
import secrets
from contextlib import contextmanager

from playwright.sync_api import expect

from in_lab import as_alice
from motley.waiting import wait_until

# The emulated node is slow.
PATIENCE = 120_000
LISTENING = "ss --no-header --listening --tcp --udp --extended | grep uid:2001 || true"


@contextmanager
def in_new_tab(visitor):
    """What an application's own page logs, or asks on leaving, is none of the portal's errors."""
    usual, visitor.page = visitor.page, visitor.page.context.new_page()
    try:
        yield
    finally:
        visitor.page.close()
        visitor.page = usual


def close_tab(visitor):
    closed, visitor.page = visitor.page, visitor.page.context.new_page()
    closed.close()


def start(visitor, **fields):
    """The job's number, once the browser is at the application."""
    visitor.page.goto("/apps")
    visitor.fill(time="15m", **fields)
    visitor.press("Start")
    job = visitor.job()
    visitor.page.wait_for_url(re.compile(rf"/{job}/[0-9a-f]{{32}}/"), timeout=PATIENCE, wait_until="commit")
    return job


def new_notebook(page, folder, kernel="Python 3 (no packages)"):
    """Makes one in a folder of alice's home, from JupyterLab's launcher."""
    base = re.match(r".*/[0-9a-f]{32}/", page.url)[0]
    page.goto(f"{base}lab/tree/{folder.removeprefix('/home/alice/')}?reset")
    expect(page.locator(".jp-Launcher-cwd")).to_contain_text(folder.rpartition("/")[2], timeout=PATIENCE)
    page.locator(f'.jp-LauncherCard[data-category=Notebook][title="{kernel}"]').click()
    page.wait_for_url("**/*.ipynb")


def cell(page, code, expected=None, status="Idle"):
    """Runs it in the notebook's last cell."""
    expect(page.locator(".jp-StatusBar-Widget")).to_contain_text(
        re.compile(rf"\| ({status})"), timeout=PATIENCE
    )
    page.locator(".jp-Notebook:visible .cm-content").last.fill(code)
    page.keyboard.press("Shift+Enter")
    if expected:
        expect(page.locator(".jp-OutputArea-output", has_text=expected)).to_be_visible(timeout=PATIENCE)


def type_line(page, line):
    """The terminal is drawn on a canvas, so a file tells when its shell takes commands."""
    ready = f".ready-{secrets.token_hex(4)}"

    def takes_keys():
        page.locator(".xterm-screen:visible").click(timeout=PATIENCE)
        page.keyboard.type(f"\n: >~/{ready}\n")
        return as_alice(f"ls {ready} 2>/dev/null || true")

    wait_until(takes_keys, "the terminal to take keys", PATIENCE / 1000)
    page.keyboard.type(f"rm ~/{ready}; {line}\n")
    wait_until(lambda: not as_alice(f"ls {ready} 2>/dev/null || true"), "the command to start")


def terminal_says(page, script):
    file = f"~/.said-{secrets.token_hex(4)}"
    type_line(page, f"{{ {script}; }} >{file}.new; mv {file}.new {file}")
    wait_until(lambda: as_alice(f"ls {file} 2>/dev/null || true"), "its answer")
    return as_alice(f"cat {file}; rm {file}")
