"""Times the default lab's web applications in Chromium, from the click on Start to a prompt.

Each round has a new browser profile, so nothing is cached.
"""

import shutil
import statistics
import time
from collections.abc import Callable

from playwright.sync_api import Browser, Page, sync_playwright

from motley.lab.places import RUNNING_SITE, container
from motley.lab.portal import Entrance, open_entrance
from motley.lab.process import execute
from motley.model.load import load_site
from motley.waiting import wait_until

ROUNDS = 5
FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def as_alice(script: str) -> str:
    return execute("podman", "exec", container("login1"), "runuser", "-l", "alice", "-c", script).strip()


def notebooks_kernel(page: Page) -> None:
    page.locator(".jp-LauncherCard[data-category=Notebook]").first.click()
    page.locator(".jp-StatusBar-Widget", has_text="| Idle").wait_for()


def shells_prompt(page: Page) -> None:
    with page.expect_websocket(lambda socket: "/terminals/" in socket.url) as opened:
        pass
    opened.value.wait_for_event("framereceived", lambda frame: "alice@" in str(frame))


def one_round(browser: Browser, portal: Entrance, name: str, prompt: Callable[[Page], None]) -> float:
    with browser.new_context(base_url=portal.url, ignore_https_errors=True) as context:
        (page := context.new_page()).goto("/apps")
        page.get_by_label("User name").fill("alice")
        page.get_by_label("Password").fill(portal.password)
        page.keyboard.press("Enter")
        page.get_by_label("Application").select_option(name)
        page.get_by_label("Partition").select_option("cpu")
        started = time.monotonic()
        page.get_by_role("button", name="Start").click()
        prompt(page)
        taken = time.monotonic() - started
    as_alice(f"scancel --me --name={name}")
    wait_until(lambda: not as_alice(f"squeue --me --noheader --name={name}"), "the job to end")
    # Else the next JupyterLab would open that notebook again.
    as_alice("rm -rf .jupyter/lab/workspaces")
    return taken


def main() -> None:
    portal = open_entrance(load_site(RUNNING_SITE / "cluster.yml"))
    assert portal
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for name, prompt in (("jupyterlab", notebooks_kernel), ("terminal", shells_prompt)):
            times = [one_round(browser, portal, name, prompt) for _ in range(ROUNDS)]
            print(f"{name}: median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")


if __name__ == "__main__":
    main()
