"""The plot of a job's output, in Chromium and against the real Slurm."""

import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice
from portal import require_accessible, wait_until_known

RECORDED = Path(__file__).parents[2] / "support/recorded"


def printing(name):
    return f"cat <<'END'\n{(RECORDED / name).read_text()}END\n"


def row(page, name):
    """The last, least and greatest value of a series, and how many it has."""
    return expect(page.locator(f"#charts tr:has(th:text-is('{name}')) td"))


def choose(page, pattern):
    page.locator("#plot").fill(pattern)
    page.keyboard.press("Enter")


def test_plot_follows_the_output_and_is_its_owners_alone(alice, bob, people, work):
    source = (
        f"echo 'residual = 1.0D+00'; echo 'residual = 2.5D-05'; echo {'a' * 60}\n"
        f"until [ -e {work}/go ]; do sleep 0.2; done; echo 'residual = NaN'\n"
    )
    page = alice.page
    alice.submit(source=source + printing("openfoam.out"), time="5m", plot="^residual")
    job = alice.job()
    row(page, "Value").to_have_text(["2.5e-05", "2.5e-05", "1", "2"])
    expect(page.locator("#charts")).to_contain_text("logarithmic")
    as_alice(f"touch {work}/go")
    expect(page.locator("#charts")).to_contain_text("Value is nan or inf 1 time, first at match 3.")
    require_accessible(page)

    choose(page, "(")
    expect(page.locator("#plot-error")).to_contain_text("not a regular expression")
    choose(page, "(a+)+b")
    expect(page.locator("#plot-error")).to_contain_text("too slow")
    choose(page, r"Courant Number mean: (?P<mean>\S+) max: (?P<most>\S+)")
    row(page, "most").to_have_text(["0.846202", "0", "0.846202", "10"])
    page.reload()
    row(page, "mean").to_have_count(4)

    assert [each.get(f"/jobs/{job}/plot").status for each in (bob, people["ops"])] == [404, 403]


@pytest.mark.long
def test_form_refuses_a_bad_pattern(alice):
    alice.page.goto("/submit")
    alice.fill(source="true", plot="loss=(")
    expect(alice.page.locator("#plot-error")).to_contain_text("not a regular expression")
    assert alice.post("/submit", act="submit", source="true", plot="loss=(").status == 400


@pytest.mark.long
def test_ready_patterns(alice):
    page = alice.page
    alice.submit(source=printing("openfoam.out") + printing("lammps.out"), time="5m", plot="openfoam")
    expect(page.locator("#charts tbody th")).to_have_text(["Ux", "Uy", "p"])
    expect(page.get_by_role("img", name="Initial residual by time")).to_contain_text("1e-3")
    require_accessible(page)
    keep_picture(page, "portal-plot")
    choose(page, "lammps")
    row(page, "Temp").to_have_text(["1.63359", "1.571198", "3", "12"])
    keep_picture(page, "portal-plot-lammps")


@pytest.mark.long
def test_whole_of_a_long_output_and_its_errors_from_the_command_line(alice, work):
    script = "echo energy -7; yes 'a line of some other output' | head -c 280M; seq -f 'energy %g' 500000 >&2"
    job = as_alice(f'cd {work}; sbatch --parsable --wait -p cpu -t 5 -o out -e err --wrap "{script}"')
    wait_until_known(alice, job)
    (page := alice.page).goto(f"/jobs/{job}")
    page.locator("#plotting summary").click()
    began = time.monotonic()
    choose(page, "energy")
    row(page, "Value").to_have_text(["500000", "-7", "500000", "500,001"], timeout=300_000)
    print(f"280 MiB and 500,001 values took {time.monotonic() - began:.1f} s")
    assert len(page.locator("#charts").inner_html()) < 30_000
