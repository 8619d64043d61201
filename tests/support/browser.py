"""Headless Chromium, for pages that the lab serves."""

import os
import shutil
from contextlib import contextmanager
from ipaddress import IPv4Address

from playwright.sync_api import sync_playwright

from motley.lab import machine
from motley.lab.network import LabNetwork


def page_at(address, scheme="http", **options):
    """A page that can reach only this address of the lab."""
    LabNetwork.find().require_routes([IPv4Address(address)])
    return _page(address, base_url=f"{scheme}://{address}", **options)


def page_on_loopback(url):
    """Its certificate is self-signed."""
    return _page("127.0.0.1", base_url=url, ignore_https_errors=True)


@contextmanager
def page_of(file):
    with _page("localhost", offline=True) as page:
        page.goto(file.as_uri())
        yield page


@contextmanager
def _page(address, **options):
    machine.install_programs(print, ("chromium",))
    flags = [
        "--no-proxy-server",
        "--disable-quic",
        f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {address}",
    ]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        size = {"width": 1300, "height": 900}
        yield browser.new_context(viewport=size, **options).new_page()
        browser.close()


def keep_picture(page, name):
    if folder := os.environ.get("MOTLEY_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)
