"""What a job used, on its page in the portal."""

import re

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, job_field, on, stand_in_gpus
from known_load import load, sbatch, within_5_percent
from portal import output, require_accessible, state, wait_until_known


def fact(visitor, name):
    return visitor.page.locator("#usage .facts div", has_text=name).locator("dd")


def open_job(visitor, job):
    wait_until_known(visitor, job)
    visitor.page.goto(f"/jobs/{job}")


def test_job_that_nobody_watched_has_its_figures_and_graphs(alice, bob):
    job = as_alice(sbatch("--wait -p cpu --mem=600M", load(2, 300)))
    open_job(alice, job)
    expect(fact(alice, "CPU time")).to_have_text(re.compile(r"2\.[0-2] s"))
    state(alice).to_have_text("completed")
    peak = re.fullmatch(r"([\d.]+) MiB of 600 MiB \(5\d%\)", fact(alice, "Peak memory").inner_text())
    assert float(peak[1]) == within_5_percent(300)
    expect(alice.page.locator("#usage figcaption")).to_contain_text(["CPU", "Memory"])
    # It was too short to tell.
    expect(alice.page.locator("#suggestion")).to_have_count(0)
    require_accessible(alice.page)
    assert bob.get(f"/jobs/{job}").status == 404


@pytest.mark.long
def test_job_that_ran_out_of_memory_is_offered_more(alice):
    alice.submit(source="python3 -c 'bytearray(b\"x\") * 2**29'", partition="cpu", memory="128M", time="5m")
    expect(alice.page.locator("#suggestion")).to_contain_text("It ran out of memory")
    require_accessible(alice.page)
    alice.page.get_by_role("link", name="Use this request").click()
    expect(alice.page.locator('main [name="memory"]')).to_have_value(re.compile("256M|320M"))


@pytest.mark.long
def test_output_and_graphs_follow_a_running_job(alice):
    script = "echo first; until [ -e ~/more ]; do :; done; rm ~/more; echo second"
    with stand_in_gpus({"0": {"utilization.gpu": "73"}, "1": {"utilization.gpu": "73"}}):
        alice.submit(name="train", source=script, gpus="1", memory="200M", time="5m")
        output(alice).to_have_text("first")
        captions = expect(alice.page.locator("#usage figcaption"))
        cpu, memory = re.compile(r"CPU now (0\.[1-9]|1) core"), re.compile(r"iB of 200 MiB")
        captions.to_contain_text([cpu, memory, "73%", "11.7 GiB of 40 GiB"])
        require_accessible(alice.page)
        keep_picture(alice.page, "portal-job")
    as_alice("touch more")
    output(alice).to_have_text("first\nsecond")


@pytest.mark.long
def test_suggested_request_is_smaller_and_the_job_still_completes(alice):
    source = f"{load(3, 200)}; [ -e ~/usage-again ] || sleep 62"
    as_alice("rm -f usage-again")
    first = alice.submit(source=source, partition="cpu", cores="2", memory="1G", time="2h")
    expect(alice.page.get_by_role("link", name="Use this request")).to_be_visible(timeout=240_000)
    keep_picture(alice.page, "portal-usage")
    as_alice("touch usage-again")
    alice.page.get_by_role("link", name="Use this request").click()
    alice.press("Submit")
    state(alice).to_have_text("completed")
    as_alice("rm usage-again")
    assert (job := alice.job()) != first
    assert [job_field(job, field) for field in ("NumCPUs", "TimeLimit")] == ["1", "10:00"]
    assert job_field(job, "MinMemory") in ("320M", "384M")


@pytest.mark.long
def test_node_that_has_not_reported_is_missing_and_not_idle(alice):
    on("cpu2", "systemctl stop motley-usage-recorder")
    try:
        open_job(alice, as_alice(sbatch("--wait -p cpu -N2 --mem=100M", f"srun {load(2)}")))
        expect(alice.page.locator("#usage .notice")).to_contain_text("1 of its 2 nodes has not reported")
        expect(fact(alice, "Mean CPU use")).not_to_contain_text("%")
    finally:
        on("cpu2", "systemctl start motley-usage-recorder")
    expect(fact(alice, "Mean CPU use")).to_contain_text("of 2 cores")
    expect(alice.page.locator("#usage .notice")).to_have_count(0)
