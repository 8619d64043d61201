"""Arrays and heterogeneous jobs in the portal, in Chromium and against the real Slurm."""

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice
from motley.waiting import wait_until
from portal import output, require_accessible, state
from portal_jobs import notice, submitted

SQUARES = ",".join(str(root**2) for root in range(31))


def counts(visitor):
    return expect(visitor.page.locator("#counts a"))


def tasks(array, field="State"):
    return as_alice(f"squeue -h -r -t all -j {array} -O {field}").split()


def test_array_is_counted_held_limited_and_cancelled_as_one(alice, work):
    script = "echo task $SLURM_ARRAY_TASK_ID; [ $SLURM_ARRAY_TASK_ID = 1 ] && exit 3; sleep 300"
    with submitted(work, "--array=1-99:2%1", script) as array:
        wait_until(lambda: {"FAILED", "RUNNING"} <= {*tasks(array)}, "the second task")
        alice.page.goto(f"/jobs/{array}")
        counts(alice).to_have_text(["All tasks", "1 running", "48 waiting", "1 failed"])
        expect(alice.page.locator("tbody tr").first).to_contain_text("exit status 3")
        require_accessible(alice.page)
        keep_picture(alice.page, "portal-array")

        alice.press("Hold")
        notice(alice).to_contain_text("48 tasks held")
        notice(alice).to_contain_text("1 task already running")
        assert sorted(as_alice(f"squeue -h -j {array} -o %T,%r").split()) == [
            "PENDING,JobHeldUser",
            "RUNNING,None",
        ]
        alice.press("Release")
        notice(alice).to_contain_text("48 tasks released")
        alice.fill(time="9m")
        alice.press("Change")
        notice(alice).to_contain_text("48 tasks given the new time limit")
        notice(alice).to_contain_text("1 task unchanged, as only an operator")

        alice.page.get_by_role("link", name=f"{array}_3", exact=True).click()
        output(alice).to_have_text("task 3")
        alice.page.goto(f"/jobs/{array}_7")
        state(alice).to_have_text("waiting")
        alice.press("Cancel task")
        state(alice).to_have_text("cancelled")
        assert alice.get(f"/jobs/{array}_8").status == 404

        alice.page.goto(f"/?search={array}")
        expect(alice.page.locator("tbody .state")).to_have_text(
            ["1 running", "47 waiting", "1 failed", "1 cancelled"]
        )
        keep_picture(alice.page, "portal-array-listed")
        alice.page.get_by_role("link", name=array, exact=True).click()
        alice.page.get_by_role("button", name="Cancel array").press("Enter")
        require_accessible(alice.page)
        alice.page.keyboard.press("Escape")
        assert "RUNNING" in tasks(array)
        alice.confirm("Cancel array")
        counts(alice).to_have_text(["All tasks", "1 failed", "49 cancelled"])
        assert {*tasks(array)} == {"FAILED", "CANCELLED"}


@pytest.mark.long
def test_long_irregular_array_is_whole_and_only_its_owners(alice, bob, work):
    with submitted(work, f"--array={SQUARES} --begin=now+1hour") as array:
        alice.page.goto(f"/jobs/{array}_900")
        alice.press("Hold")
        alice.page.get_by_role("link", name=f"array {array}").click()
        counts(alice).to_have_text(["All tasks", "30 waiting", "1 held"])
        alice.page.get_by_role("link", name="1 held").click()
        expect(alice.page.locator("tbody a")).to_have_text([f"{array}_900"])
        alice.press("Hold")
        assert tasks(array, "Reason") == ["JobHeldUser"] * 31
        for path in (array, f"{array}_4"):
            assert (bob.get(f"/jobs/{path}").status, bob.post(f"/jobs/{path}/cancel").status) == (404, 404)
        alice.confirm("Cancel array")
        notice(alice).to_have_text(f"Array {array}: 31 tasks cancelled.")
        wait_until(lambda: "31 cancelled" in alice.get("/history", name=work[-6:]).text(), "History to agree")


@pytest.mark.long
def test_heterogeneous_job_is_released_and_cancelled_whole_from_any_component(alice, work):
    with submitted(work, "--begin=now+1hour --hold : --partition=cpu --mem=60 --time=5") as job:
        alice.page.goto(f"/jobs/{job}")
        alice.page.get_by_role("link", name=f"{job}+1").click()
        require_accessible(alice.page)
        alice.press("Release")
        assert "JobHeldUser" not in tasks(job, "Reason")
        assert "every component" in alice.confirm("Cancel job")
        notice(alice).to_have_text(f"Job {job} is cancelled.")
        assert tasks(job) == ["CANCELLED"] * 2


@pytest.mark.long
def test_array_and_its_streams_are_still_there_after_it_has_left_the_queue(alice, work):
    options = "--array=1-99:2%1 --nodes=2 --output=o-%N-%a --error=e-%A-%a"
    with submitted(work, options, "echo out; echo err >&2; sleep 300") as array:
        alice.page.goto(f"/jobs/{array}_1")
        output(alice).to_have_text("out")
    wait_until(lambda: not as_alice(f"squeue -h -t all -j {array} || true"), "Slurm to forget it", 480)
    alice.page.goto(f"/jobs/{array}")
    counts(alice).to_have_text(["All tasks", "50 cancelled"])
    alice.page.get_by_role("link", name=f"{array}_1", exact=True).click()
    output(alice).to_have_text("out")
    expect(alice.page.locator("#errors")).to_contain_text("err")
    alice.page.goto(f"/jobs/{array}_99")
    expect(alice.page.locator("#cause")).to_have_text("It was cancelled by root before it started.")
