"""The portal's job pages and History, in Chromium and against the real Slurm."""

import csv
import io
import re
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, job_field, on, running_job
from motley.waiting import wait_until
from portal import output, require_accessible, state
from portal_jobs import cause, notice, submitted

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


def wait_for(job, wanted, field="State", seconds=60):
    wait_until(lambda: job_field(job, field) == wanted, f"job {job} to be {wanted}", seconds)


@pytest.mark.long
def test_what_cannot_be_done_is_said_and_a_fatal_limit_asks_first(alice, work):
    def said(act, **form):
        return re.search(r'class="notice (\w+)".*?>(.*?)<', alice.post(f"/jobs/{job}/{act}", **form).text())

    with submitted(work, "--begin=now+1hour", "sleep 300") as job:
        assert said("release").groups() == (
            "problem",
            f"Job {job} is not held, so there is nothing to release.",
        )
        on("head1", f"scontrol hold {job}")
        assert "already held" in said("hold")[2]
        assert "still held. An operator has held it" in said("release")[2]
        on("head1", f"scontrol release {job} && scontrol uhold {job}")
        assert said("release").groups() == ("done", f"Job {job} is released.")
        as_alice(f"scontrol update JobId={job} StartTime=now")
        wait_for(job, "RUNNING")
        assert "already running" in said("hold")[2]
        assert job_field(job, "Reason") == "None"
        for zero in ("0", "0m", "00:00:00"):
            assert "cannot be 0" in said("limit", time=zero)[2]

        alice.page.goto(f"/jobs/{job}")
        alice.fill(time="1m")
        alice.press("Change")
        expect(alice.page.locator("h1")).to_have_text(f"End job {job}?")
        require_accessible(alice.page)
        keep_picture(alice.page, "portal-limit")
        assert job_field(job, "TimeLimit") == "5:00"
        alice.press("Set the limit")
        assert job_field(job, "TimeLimit") == "1:00"

        alice.press("Cancel job")
        notice(alice).to_contain_text("is cancelled")
        cause(alice).to_contain_text("cancelled by alice after")
        for act in ("cancel", "hold", "release", "limit"):
            assert said(act, time="9m").groups() == (
                "problem",
                f"Job {job} had already ended, so nothing changed.",
            )


def test_both_streams_are_shown_as_a_terminal_would(alice, work):
    names = r"--output=o-%N-%n-%3t-%s-%J-%12j-%a-%b-%x-%u-%%j-%q-%3q --error='e\%j\\x'"
    script = (
        r"printf 'first\r\n 10%% of it\r\033['; echo oops >&2; until [ -e go ]; do sleep 0.2; done; "
        r"printf 'K100%%\nabc\b\bX\n\033[31mred\033[0m\nold\n\033[Anew\nlong line\rshort\n'"
    )
    with submitted(work, names, script) as job:
        alice.page.goto(f"/jobs/{job}")
        output(alice).to_have_text("first 10% of it")
        expect(alice.page.locator("#errors")).to_have_text("oops")
        as_alice(f"touch {work}/go")
        output(alice).to_contain_text("short")
        assert alice.page.text_content("#output") == "first\n100%\naXc\nred\nnew\nshortline\n"
        assert alice.get(f"/jobs/{job}/output", whole="", stream="error").text() == "oops\n"
        require_accessible(alice.page)
        keep_picture(alice.page, "portal-streams")


def test_history_and_its_export_have_jobs_that_never_became_eligible(alice, work):
    def exported():
        text = alice.get("/history.csv", name=work[-6:]).body().decode("utf-8-sig")
        return {row["id"]: row["state"] for row in csv.DictReader(io.StringIO(text))}

    with ExitStack() as stack:
        held = stack.enter_context(submitted(work, "--hold"))
        others = (f"--dependency=afterok:{held}", "--begin=now+9days")
        jobs = [held, *(stack.enter_context(submitted(work, options)) for options in others)]
        wait_until(lambda: exported() == dict.fromkeys(jobs, "PENDING"), "the waiting jobs")
    wait_until(lambda: exported() == dict.fromkeys(jobs, "CANCELLED"), "the cancelled jobs")
    assert as_alice(f"sacct -nXP -j {','.join(jobs)} -o State").count("CANCELLED") == 3
    alice.page.goto(f"/history?name={work[-6:]}&state=CANCELLED")
    assert {*alice.page.locator("tbody a").all_inner_texts()} == {*jobs}


@pytest.mark.long
def test_requeued_job_is_in_history_once_and_its_page_tells_each_run(alice, work):
    with submitted(work, script="sleep 300") as job:
        wait_for(job, "RUNNING")
        as_alice(f"scontrol requeuehold {job}")
        alice.page.goto(f"/jobs/{job}")
        cause(alice).to_contain_text(re.compile(r"is held until.*on cpu\d was stopped after.*requeued", re.S))
        alice.press("Cancel job")
        wait_until(lambda: ",CANCELLED," in alice.get("/history.csv", name=work[-6:]).text(), "its record")
        assert alice.get("/history.csv", name=work[-6:]).text().count(f"\n{job},") == 1


@pytest.mark.long
def test_preempted_job_says_so(alice, work):
    node = "--nodelist=cpu2 --cpus-per-task=2"
    with submitted(work, f"{node} --qos=low", "sleep 300") as job:
        wait_for(job, "RUNNING")
        with submitted(work, f"{node} --qos=urgent"):
            alice.page.goto(f"/jobs/{job}")
            cause(alice).to_contain_text("on cpu2 was preempted after")


HOG = "python3 -c 'bytearray(300 << 20)'"


def test_job_that_ran_out_of_memory_says_so_and_shows_no_exit_status(alice, work):
    with submitted(work, script=HOG) as job:
        alice.page.goto(f"/jobs/{job}")
        cause(alice).to_contain_text(re.compile("ran out of memory.*more than the 50 MiB"))
        cause(alice).not_to_contain_text(re.compile("Exit status|signal"))
        keep_picture(alice.page, "portal-out-of-memory")


@pytest.mark.long
@pytest.mark.parametrize(
    ("options", "script", "said"),
    [
        ("", "kill -SEGV $$", "killed by signal 11 (SIGSEGV"),
        ("", "sh -c 'kill -ABRT $$'; exit $?", "status when a program is killed by signal 6"),
        ("", f"srun {HOG}; true", "One of its steps ran out of memory"),
        ("--output=/nowhere/out", "true", "folder for its output is missing"),
        ("--time=1", "sleep 300", "ran out of time. Its limit was 1 min, and Slurm stopped it after 1 min"),
    ],
)
def test_end_is_told_in_words(alice, work, options, script, said):
    with submitted(work, options, script) as job:
        alice.page.goto(f"/jobs/{job}")
        cause(alice).to_contain_text(said, timeout=180_000)


@contextmanager
def account_of_alices(limits):
    on("head1", f"sacctmgr -i add account limited {limits} && sacctmgr -i add user alice account=limited")
    try:
        yield
    finally:
        on("head1", "scancel --account=limited")
        remove = "sacctmgr -i delete account limited >/dev/null && echo gone || true"
        wait_until(lambda: on("head1", remove), "the account to go")


@pytest.mark.long
def test_job_that_waits_for_a_limit_says_whose_with_the_numbers(alice, work):
    with account_of_alices("GrpTRES=mem=80"), submitted(work, "--account=limited", "sleep 300") as first:
        wait_for(first, "RUNNING")
        with submitted(work, "--account=limited --mem=40") as job:
            alice.page.goto(f"/jobs/{job}")
            cause(alice).to_contain_text("The account limited allows 80 MiB of memory at once")
            cause(alice).to_contain_text("In use: 50 MiB of memory. This job asks for 40 MiB of memory.")
            keep_picture(alice.page, "portal-limited")
            on("head1", "sacctmgr -i add qos single MaxJobsPerUser=1")
            try:
                on("head1", "sacctmgr -i modify account limited set GrpTRES=mem=-1 QOS+=single")
                with ExitStack() as stack:
                    for _ in range(2):
                        job = stack.enter_context(submitted(work, "-A limited -q single", "sleep 300"))
                    alice.page.goto(f"/jobs/{job}")
                    cause(alice).to_contain_text("The QOS single allows 1 job at once for each user")
            finally:
                remove = "sacctmgr -i delete qos single >/dev/null && echo gone || true"
                wait_until(lambda: on("head1", remove), "the QOS to go")
