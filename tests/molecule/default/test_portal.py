"""The portal as a whole, in Chromium and against the real Slurm: rights, the cluster, and every page."""

import re

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, job_field, node_field, on, restore, running_job
from motley.waiting import wait_until
from portal import entrance, output


@pytest.mark.long
def test_cluster_page_shows_nodes_gpus_licences_and_share(alice):
    with running_job("--gres=gpu:1 --licenses=ansys"):
        alice.page.goto("/cluster")
        main = expect(alice.page.locator("main"))
        main.to_contain_text(re.compile(r"standin\s*1 of 2 in use.*ansys\s*1 of 1 in use.*physics", re.S))
        expect(alice.page.locator("section:has-text('aarch64') .node")).to_contain_text(["arm1"])
        keep_picture(alice.page, "portal-cluster")


def test_one_user_reaches_nothing_of_anothers(alice, bob):
    # bob tries, as alice is his account's coordinator.
    job = alice.submit(source="echo secret; sleep 300")
    output(alice).to_have_text("secret")
    as_alice("echo secret >private")
    on("login1", "ln -sfn /home/alice/private link; ln -sfn /home/alice door; ln -sfn /etc etc", "bob")
    for path in (
        "/home/alice/private",
        "../alice/private",
        "link",
        "door/private",
        "etc/passwd",
        "/etc/shadow",
    ):
        assert bob.get("/files/download", path=path).status == 403
    for path in ("/home/alice", "door", ".."):
        assert bob.get("/files", path=path).status == 403
        bob.post(
            f"/files/upload?path={path}", files={"name": "new", "mimeType": "text/plain", "buffer": b"x"}
        )
    bob.post("/files/upload", files={"name": "link", "mimeType": "text/plain", "buffer": b"x"}, replace="on")
    assert as_alice("cat private; ls -d new ../new 2>/dev/null || true") == "secret"
    for path in (f"/jobs/{job}", f"/jobs/{job}/output", f"/submit?again={job}", f"/desktops/{job}"):
        assert bob.get(path).status == 404
    assert [bob.post(f"/jobs/{job}/{act}").status for act in ("cancel", "hold")] == [404, 404]
    assert f"\n{job}," not in bob.get("/history.csv", whose="all").text()
    assert job_field(job, "State") == "RUNNING"

    # Where no list of folders is asked, the kernel still refuses.
    own = bob.submit(source="#SBATCH --hold\n#SBATCH --output=/home/alice/private\ntrue")
    assert bob.get(f"/jobs/{own}/output").status == 403


@pytest.mark.long
def test_coordinator_and_operator_act_on_others_and_it_is_logged(alice, bob, people):
    ops, job = people["ops"], bob.submit(source="#SBATCH --begin=now+1hour\ntrue")
    assert alice.get(f"/jobs/{job}/output").status == 403
    ops.post(f"/jobs/{job}/hold")
    assert job_field(job, "Reason") == "JobHeldAdmin"
    alice.post(f"/jobs/{job}/cancel")
    assert job_field(job, "State") == "CANCELLED"

    assert [each.post("/nodes/cpu2/drain", reason="x").status for each in (alice, bob)] == [403, 403]
    assert alice.get("/access").status == 403
    ops.page.goto("/access")
    expect(ops.page.locator("tr:has-text('bob')")).to_contain_text("a job: cpu=1")
    keep_picture(ops.page, "portal-access")
    on("head1", "sacctmgr -i modify user ops set AdminLevel=Operator")
    try:
        ops.page.goto("/nodes/cpu2")
        ops.fill(reason="fan State=DOWN")
        ops.press("Drain")
        assert node_field("cpu2", "%T %E") == "drained ops: fan State=DOWN"
        keep_picture(ops.page, "portal-node")
        ops.press("Resume")
        assert node_field("cpu2", "%E") == "none"
    finally:
        on(
            "head1",
            "sacctmgr -i modify user ops set AdminLevel=Admin; scontrol update NodeName=cpu2 State=RESUME; :",
        )
    logged = on("login1", "journalctl --unit=motley-gate --output=cat")
    for line in (
        f"alice ran 'scancel {job}' ('a job of bob'): done",
        "ops ran 'drain cpu2'",
        "ops ran 'resume cpu2'",
    ):
        assert line in logged
    assert entrance().password not in on("login1", "journalctl --output=cat")


def test_rest_answers_only_to_a_token(people):
    token = as_alice("scontrol token").removeprefix("SLURM_JWT=")
    request, headers = people[""].page.request, {"X-SLURM-USER-NAME": "alice", "X-SLURM-USER-TOKEN": token}
    offered = request.get("/openapi/v3", headers=headers).json()["paths"]
    path = max(each for each in offered if each.startswith("/slurm/") and each.rstrip("/").endswith("/nodes"))
    answer = request.get(path, headers=headers)
    assert "cpu1" in [node["name"] for node in answer.json()["nodes"]]
    assert not request.get(path).ok


@pytest.mark.long
def test_pages_say_that_slurm_is_down_and_keep_the_form(alice):
    on("head1", "systemctl stop slurmctld")
    try:
        wait_until(lambda: alice.get("/").status == 503, "the page to say so")
        answer = alice.post("/submit", act="submit", source="kept text")
        assert (answer.status, "Slurm is not answering" in answer.text()) == (503, True)
        assert "kept text" in answer.text()
        assert alice.get("/files").ok
    finally:
        on("head1", "systemctl start slurmctld")
    wait_until(lambda: alice.get("/").ok and alice.get("/submit").ok, "the pages to be back")


@pytest.mark.long
def test_portal_is_taken_away_with_its_role(draft):
    draft.data["groups"]["login"]["roles"] = ["login"]
    del draft.data["portal"]
    try:
        draft.apply("login1")
        assert not re.search(":443", on("login1", "ss --tcp --listening --numeric"))
        assert on("login1", "pgrep -f 'motley_porta[l]' || true") == ""
        assert not draft.report("plan", "login1")["differs"]
    finally:
        restore("login1")
