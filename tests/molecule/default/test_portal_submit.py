"""The portal's form, in Chromium and against the real Slurm."""

import re
import secrets

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, job_field, on
from motley.waiting import wait_until
from portal import output, state


def test_job_from_the_form_runs_on_arm_as_its_user_and_runs_again(alice):
    alice.page.goto("/submit")
    script = "#SBATCH --comment=own\nbwa-exec uname -m; id -un; echo $SLURM_JOB_LICENSES"
    alice.fill(
        name="align", module="bwa/0.7.18", source=script, arch="aarch64", time="1h 30m", memory="0.5 GB"
    )
    alice.fill(**{"licence:ansys": "1"})
    expect(alice.page.locator("#script")).to_contain_text("--licenses=ansys:1")
    shown = alice.page.locator("#script").text_content()
    keep_picture(alice.page, "portal-submit")
    alice.press("Submit")
    first = alice.job()
    assert as_alice(f"scontrol write batch_script {first} -") == shown.strip()
    assert [job_field(first, key) for key in ("TimeLimit", "MinMemory", "Comment")] == [
        "1:30:00",
        "512M",
        "own",
    ]
    output(alice).to_contain_text("aarch64\nalice\nansys:1")
    state(alice).to_have_text("completed")

    alice.page.get_by_role("link", name="Run again").click()
    expect(alice.page.locator("#source")).to_have_value(script)
    alice.press("Submit")
    assert alice.job() != first
    output(alice).to_contain_text("aarch64")


@pytest.mark.long
def test_uploaded_source_and_all_that_was_typed_outlive_a_refusal(bob):
    source = "\ufeffimport sys\r\nprint('größe', sys.argv[1:])\r\n"
    bob.page.goto("/submit")
    bob.page.set_input_files("#file", {"name": "a.py", "mimeType": "text/plain", "buffer": source.encode()})
    expect(bob.page.locator("#source")).to_have_value("import sys\nprint('größe', sys.argv[1:])\n")
    bob.fill(name="typed", arguments="'a b' $HOME", memory="900T")
    bob.press("Submit")
    expect(bob.page.locator(".notice.problem").first).to_contain_text("Slurm refused the job")
    assert on("login1", "grep -rl 900T portal-jobs || true", "bob") == ""
    bob.fill(memory="")
    bob.press("Submit")
    output(bob).to_contain_text("größe ['a b', '$HOME']")
    assert job_field(bob.job(), "Name") == "typed"


@pytest.mark.long
def test_form_offers_only_what_the_user_may_use(alice):
    def partitions():
        alice.page.goto("/submit")
        return alice.page.locator("#partition option").evaluate_all("all => all.map(each => each.value)")

    assert "cpu" in partitions()
    assert alice.page.locator("#account option").all_inner_texts() == ["Default", "physics"]
    on("head1", "scontrol update PartitionName=cpu AllowAccounts=staff")
    try:
        wait_until(lambda: "cpu" not in partitions(), "the partition to be left out", 90)
        assert (
            "cpu is not on offer" in alice.post("/submit", act="submit", source="id", partition="cpu").text()
        )
    finally:
        on("head1", "scontrol update PartitionName=cpu AllowAccounts=ALL")
    wait_until(lambda: "cpu" in partitions(), "the partition to be back", 90)


@pytest.mark.long
def test_job_from_the_command_line_is_listed_followed_and_run_again(alice):
    as_alice("printf '#!/bin/sh\\necho task $SLURM_ARRAY_TASK_ID\\n' >own.sh")
    array = as_alice("sbatch --parsable --array=1-2 --job-name='two\nlines|' --output=own-%a.log own.sh")
    wait_until(lambda: f'"/jobs/{array}"' in alice.get("/").text(), "the array to be listed")
    alice.page.goto(f"/jobs/{array}_1")
    output(alice).to_have_text("task 1")
    alice.page.get_by_role("link", name="Run again").click()
    expect(alice.page.locator("#source")).to_have_value(re.compile("echo task"))


RACE = """async () => {
  const form = document.getElementById("submit");
  const body = new FormData(form, form.querySelector("[value=submit]"));
  const headers = { "X-Motley-Key": localStorage.getItem("key") };
  const send = async () => (await fetch(form.action, { method: "POST", body, headers })).url;
  return [...(await Promise.all([send(), send(), send()])), await send()];
}"""


def jobs_named(name):
    return on("head1", f"squeue --noheader --states=all --format=%i --name={name}").split()


def test_one_form_is_one_job_until_it_is_changed(alice):
    name = f"once-{secrets.token_hex(4)}"
    alice.page.goto("/submit")
    alice.fill(name=name, source="true", time="1")
    (address,) = set(alice.page.evaluate(RACE))
    alice.press("Submit")
    assert alice.page.url == address
    assert jobs_named(name) == [first := alice.job()]

    alice.page.go_back()
    alice.fill(name=name, source="true; true", time="1")
    alice.page.get_by_role("button", name="Submit", exact=True).dblclick(delay=30)
    expect(alice.page).to_have_url(re.compile(r"/jobs/\d+$"))
    assert sorted(jobs_named(name)) == sorted([first, alice.job()])
