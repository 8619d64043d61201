"""Jobs from the command line, for the portal to show."""

import shlex
from contextlib import contextmanager

from playwright.sync_api import expect

from in_lab import as_alice, attempt


@contextmanager
def submitted(work, options="", script="true"):
    """One of alice's, named by the end of its folder's name."""
    usual = f"--parsable --job-name={work[-6:]} --partition=cpu --mem=50 --time=5"
    job = as_alice(f"cd {work} && sbatch {usual} {options} --wrap {shlex.quote(script)}")
    try:
        yield job
    finally:
        attempt("head1", f"scancel {job}")


def notice(visitor):
    """What the last button did."""
    return expect(visitor.page.locator("main > .notice").first)


def cause(visitor):
    return expect(visitor.page.locator("#job"))
