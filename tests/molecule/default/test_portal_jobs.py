"""The portal's job pages and History, in Chromium and against the real Slurm."""

import csv
import io

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, job_field, running_job
from motley.waiting import wait_until
from portal import output, state

ODD_NAME = """=1+1 <img src=x onerror=alert(1)> "a" 'b' \\ # --uid=0 $(id) é|"""


@pytest.mark.long
def test_waiting_job_says_why_and_is_held_released_shortened_and_cancelled(bob):
    with running_job("--licenses=ansys"):
        job = bob.submit(name="second-solver", source="sleep 300", time="10m", **{"licence:ansys": "1"})
        expect(bob.page.locator("#job .notice")).to_contain_text("licences that it needs are in use")
        bob.page.goto("/")
        expect(bob.page.locator("tbody")).to_contain_text("licences that it needs")
        keep_picture(bob.page, "portal-jobs")
        bob.page.get_by_role("link", name=job, exact=True).click()
        bob.press("Hold")
        assert job_field(job, "Reason") == "JobHeldUser"
        bob.press("Release")
        state(bob).to_have_text("waiting")
    state(bob).to_have_text("running")
    for typed, said in (("5m", "its new time limit"), ("2h", "Only an operator")):
        bob.fill(time=typed)
        bob.press("Change")
        expect(bob.page.locator("main > .notice").first).to_contain_text(said)
        assert job_field(job, "TimeLimit") == "5:00"
    bob.press("Cancel job")
    state(bob).to_have_text("cancelled")


@pytest.mark.long
def test_expected_start_is_shown_once_slurm_has_one(alice):
    alice.submit(source="#SBATCH --begin=2090-01-02T03:04\ntrue")
    expect(alice.page.locator("#job .notice")).to_contain_text("Expected to start 2090-01-02 03:04")


@pytest.mark.long
def test_only_the_end_of_a_large_output_is_read(alice):
    job = alice.submit(
        source='truncate -s 1G "slurm-$SLURM_JOB_ID.out"; echo end >>"slurm-$SLURM_JOB_ID.out"'
    )
    output(alice).to_contain_text("Earlier output is left out")
    state(alice).to_have_text("completed")
    piece = alice.get(f"/jobs/{job}/output")
    assert (len(piece.body()), int(piece.headers["x-start"])) == (2**17, 2**30 + 4 - 2**17)
    as_alice(f"rm portal-jobs/*/slurm-{job}.out")


@pytest.mark.long
def test_job_name_stays_text_in_slurm_on_pages_and_in_the_export(alice):
    job = alice.submit(name=ODD_NAME, source="exit 3")
    state(alice).to_have_text("failed")
    assert as_alice(f"squeue -h -t all -j {job} -o %j") == ODD_NAME
    assert alice.page.inner_text("h1 .text") == ODD_NAME
    assert "Give one line" in alice.post("/submit", act="submit", source="id", name="a\n#SBATCH -H").text()
    wait_until(lambda: "FAILED" in as_alice(f"sacct -nXj {job} -o State"), "its record")

    alice.page.goto("/history")
    keep_picture(alice.page, "portal-history")
    alice.fill(name="ONERROR", state="FAILED")
    alice.press("Search")
    # slurmdbd stores it so.
    recorded = ODD_NAME.replace('"', "`")
    assert {*alice.page.locator("td.text").all_inner_texts()} == {recorded}
    with alice.page.expect_download() as download:
        alice.page.get_by_role("button", name="Export CSV").click()
    row = next(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert (row["id"], row["name"], row["exit_code"]) == (job, f"'{recorded}", "3:0")
    for nothing in (
        {"state": "COMPLETED"},
        {"partition": "other"},
        {"from": "2001-01-01", "to": "2001-01-02"},
    ):
        assert "No job fits" in alice.get("/history", name="onerror", **nothing).text()
