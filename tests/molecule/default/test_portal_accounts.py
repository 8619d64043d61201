"""What coordinators and operators see of accounts, held to Slurm's own reports."""

import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import attempt, held_job, job_field, on, restore
from motley.waiting import wait_until
from portal import require_accessible

SETTING_UP = """
add qos capped MaxWall=4:00:00 MaxTRESPerUser=cpu=3 MaxTRESPerAccount=mem=8G MaxJobsPerAccount=5
add account faculty GrpTRES=cpu=6 MaxWall=2:00:00 QOS=capped DefaultQOS=capped
add account rival parent=faculty
add account project parent=faculty GrpTRES=cpu=4,gres/gpu=2 GrpTRESMins=cpu=9000
add account pilot parent=project
add user ops account=pilot MaxJobs=2
add user daemon account=rival
add coordinator account=project names=alice
"""
TAKING_DOWN = """
delete user ops account=pilot
delete user daemon account=rival
delete account pilot,rival
delete account project
delete account faculty
delete qos capped
"""


def table(page, name):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return page.locator(f"#{name} tbody tr").evaluate_all(cells)


def shown(visitor, path, name):
    visitor.page.goto(path)
    return {row[0]: row[1:] for row in table(visitor.page, name)}


def allocated(account):
    """The jobs that have run, and their core hours."""
    text = on("head1", f"sacct -anPXD -A {account} -S now-29days -o JobIDRaw,CPUTimeRAW,NodeList")
    runs = [line.split("|") for line in text.splitlines() if "None" not in line]
    return len({run[0] for run in runs}), sum(int(run[1]) for run in runs) / 3600


def require_own_accounts_only(alice):
    assert [*shown(alice, "/accounts", "accounts")] == ["science", "physics"]
    assert [alice.get(f"/accounts/{name}").status for name in ("staff", "root", "none")] == [404] * 3
    on("login1", "srun --partition=cpu --time=1 true", "bob")
    wait_until(lambda: int(shown(alice, "/accounts/physics", "period")["bob"][0]), "bob's job to be counted")
    members = shown(alice, "/accounts/physics", "members")
    assert [*members] == ["alice coordinator", "bob"]
    assert members["bob"][::2] == ["low, normal, urgent", "cores of a job: 1"]

    least = allocated("physics")
    period = shown(alice, "/accounts/science", "period")
    most = allocated("physics")
    assert period["In all"] == period["account physics"]
    jobs, hours = (float(cell.replace(",", "")) for cell in period["In all"][:2])
    assert least[0] <= jobs <= most[0]
    assert least[1] - 0.005 <= hours <= most[1] + 0.005


def test_coordinator_sees_their_accounts_an_operator_all_and_a_user_none(alice, bob, people):
    alice.page.goto("/")
    alice.page.get_by_role("link", name="Accounts").click()
    expect(alice.page.locator("h1")).to_have_text("Accounts")
    require_own_accounts_only(alice)
    with held_job("--array=1-999:2"):
        wait_until(lambda: int(shown(alice, "/accounts/physics", "now")["alice"][1]) >= 500, "the tasks")
    assert {"root", "science", "physics", "staff"} <= {*shown(people["ops"], "/accounts", "accounts")}
    assert [bob.get(path).status for path in ("/accounts", "/accounts/physics")] == [403, 403]
    assert "/accounts" not in bob.get("/").text()


@pytest.fixture
def project(alice):
    try:
        for line in SETTING_UP.strip().splitlines():
            on("head1", f"sacctmgr -i {line}")
        wait_until(lambda: alice.get("/accounts/pilot").ok, "the portal to know the accounts", 120)
        yield
    finally:
        on("head1", "scancel --account=pilot")
        wait_until(lambda: not on("head1", "squeue --noheader --account=pilot"), "the jobs to end")
        for line in TAKING_DOWN.strip().splitlines():
            wait_until(lambda line=line: "running" not in str(attempt("head1", f"sacctmgr -i {line}")), line)


@pytest.mark.long
@pytest.mark.usefixtures("project")
def test_limits_from_above_and_of_the_qos_with_their_use(alice, people):
    script = "until [ -e go-$SLURM_JOB_ID ]; do sleep 1; done; timeout 10 sha1sum /dev/zero; :"
    asked = "--account=pilot --partition=gpu --gres=gpu:1 --mem=300M --time=2 --output=/dev/null"
    job = on("login1", f"sbatch --parsable {asked} --wrap '{script}'", "ops")
    page = alice.page

    def has_use():
        page.goto("/accounts/pilot")
        limits = table(page, "limits")
        return ["cores in all", "1 of 4", "account project"] in limits and table(page, "now")[0][1] == "1"

    wait_until(has_use, "the job to count", 120)
    assert table(page, "now")[1] == ["ops", "1", "0", "1", "1", "300 MiB"]
    assert table(page, "limits") == [
        ["time of a job", "2 h", "an account above"],
        ["cores in all", "1 of 4", "account project"],
        ["GPUs in all", "1 of 2", "account project"],
        ["minutes of cores in all", "0 of 9,000", "account project"],
        ["cores in all", "6", "an account above"],
        ["time of a job", "4 h", "QOS capped"],
        ["cores of each user", "3", "QOS capped"],
        ["memory of each account", "300 MiB of 8 GiB", "QOS capped"],
        ["running jobs of each account", "1 of 5", "QOS capped"],
    ]
    own = ["running jobs: 1 of 2", "time of a job: 2 h (inherited)"]
    # ops has another account too, where the QOS may count jobs.
    assert table(page, "members")[0][3].splitlines() == [*own, "cores: 3 (QOS capped)"]
    assert not re.search("faculty|rival|daemon", page.content())
    require_accessible(page)
    keep_picture(page, "portal-account")
    assert shown(people["ops"], "/accounts/pilot", "members")["ops"][2].endswith("cores: 1 of 3 (QOS capped)")

    def shares_agree():
        factor = float(on("head1", "sshare -nP -A pilot -u ops -o FairShare"))
        return shown(alice, "/accounts/pilot", "members")["ops"][1] == f"{factor:.2f}"

    wait_until(shares_agree, "the fair share", 150)
    on("login1", f"touch go-{job}", "ops")
    wait_until(lambda: job_field(job, "State") == "COMPLETED", "the job to end")
    on("login1", f"rm go-{job}", "ops")
    wait_until(
        lambda: shown(alice, "/accounts/project", "period")["account pilot"][3].strip("0%"), "its efficiency"
    )
    jobs, hours = allocated("pilot")
    assert table(page, "period")[0][1:4] == [str(jobs), f"{hours:.2f}", f"{hours:.2f}"]
    assert 0 < int(table(page, "period")[0][4].removesuffix("%")) <= 100
    day = date.today() - timedelta(2)
    assert shown(alice, f"/accounts/project?from={day}&to={day}", "period")["In all"] == [
        "0",
        "0.00",
        "0.00",
        "",
    ]


@pytest.mark.long
def test_private_data_leaves_a_coordinator_their_accounts(alice, draft):
    private = {"PrivateData": "accounts,jobs,usage,users"}
    draft.data["slurm"] |= private
    draft.data["accounting"] = {"slurmdbd": private}
    try:
        draft.apply("head1")
        assert "alice" not in on("login1", "sacct --allusers --format=user; sshare --all", "bob")
        wait_until(lambda: alice.get("/accounts/physics").ok, "Slurm to be back")
        require_own_accounts_only(alice)
    finally:
        restore("head1")
