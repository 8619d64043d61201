"""What a job used, on its page in the portal."""

import re

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, stand_in_gpus
from portal import output


@pytest.mark.long
def test_output_and_graphs_follow_a_running_job(alice):
    script = "echo first; until [ -e ~/more ]; do :; done; rm ~/more; echo second"
    with stand_in_gpus({"0": {"utilization.gpu": "73"}, "1": {"utilization.gpu": "73"}}):
        alice.submit(name="train", source=script, gpus="1", memory="200M", time="5m")
        output(alice).to_have_text("first")
        captions = expect(alice.page.locator("figcaption"))
        captions.to_contain_text([re.compile(r"CPU (0\.[1-9]|1) core"), re.compile(r"iB of 200 MiB"), "73%"])
        keep_picture(alice.page, "portal-job")
    as_alice("touch more")
    output(alice).to_have_text("first\nsecond")
