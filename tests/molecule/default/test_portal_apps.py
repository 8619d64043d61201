"""The portal's web applications: the real JupyterLab in a job, in Chromium."""

import hashlib
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from browser import keep_picture
from in_lab import as_alice, attempt, job_field, jobs_tmp, on, restore
from motley.waiting import wait_until
from own_software import HOME
from portal import Visitor, entrance, require_accessible
from web_apps import LISTENING, cell, close_tab, in_new_tab, new_notebook, start, terminal_says, type_line

# Answers with what it was asked, and with each header that would reach beyond its own path.
SERVER = """import http.server, json, os, socketserver
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "/there")
        self.send_header("Set-Cookie", "__Host-motley=forged; Secure; Path=/")
        self.send_header("Set-Cookie", "own=1; Secure; Path=/")
        self.send_header("Clear-Site-Data", '"cookies"')
        self.send_header("X-Accel-Redirect", "/admit")
        self.end_headers()
        self.wfile.write(json.dumps([self.path, self.headers["Cookie"]]).encode())
    def log_message(*_): pass
socketserver.ThreadingUnixStreamServer(os.environ["MOTLEY_APP_SOCKET"], Handler).serve_forever()
"""


@pytest.fixture
def alice(alice):
    with in_new_tab(alice):
        yield alice


def test_notebook_runs_a_cell_outlives_its_tab_and_is_its_owners_alone(alice, people, work):
    job = start(alice, name="jupyterlab", partition="cpu")
    new_notebook(alice.page, work)
    node, url = job_field(job, "NodeList"), alice.page.url
    cell(alice.page, "import os; kept = 6 * 7; print('on', os.uname().nodename)", f"on {node}")
    keep_picture(alice.page, "portal-notebook")
    forked = "os.wait() if os.fork() else (print('child', kept, flush=True), os._exit(0))"
    cell(alice.page, forked, "child 42")

    assert on(node, LISTENING) == ""
    expect(alice.page.locator(".jp-DebuggerBugButton")).to_have_count(0)
    folder = on(node, f"echo {jobs_tmp(job)}/motley-app-{job}-*")
    assert on(node, f"stat -c '%U %a' {folder}") == "alice 1700"
    assert "Permission denied" in attempt(node, f"stat {folder}/socket", "bob").stderr
    assert on(node, f"ls {folder} | grep -c -e -ipc-") == "5"
    api = re.sub(r"/lab/.*", "/api/kernels", url)
    assert len(alice.page.request.get(api).json()) == 1
    for asked, name in [
        (api, "bob"),
        (api, "ops"),
        (api, ""),
        (re.sub("[0-9a-f]{32}", "0" * 32, api), "alice"),
    ]:
        answer = people[name].page.request.get(asked, max_redirects=0)
        assert (answer.status, answer.headers["location"]) == (303, f"{entrance().url}/apps/{job}")
    assert [people[name].get(f"/apps/{job}/address").status for name in ("bob", "ops")] == [404, 404]

    alice.page.keyboard.press("Control+s")
    alice.page.get_by_role("dialog").get_by_role("button", name="Rename").click()
    wait_until(lambda: "child 42" in as_alice(f"cat {work}/*.ipynb"), "the notebook to be saved")
    close_tab(alice)
    alice.page.goto("/apps")
    require_accessible(alice.page)
    expect(alice.page.locator("#apps h2").first).to_contain_text("JupyterLab")
    alice.page.locator(f"a[href='/apps/{job}']").click()
    cell(alice.page, "print('still', kept)", "still 42")

    alice.page.goto("/apps")
    alice.confirm("End", alice.page.locator(f"form[action='/jobs/{job}/cancel']"))
    wait_until(lambda: not on(node, f"ls -d {folder} || true"), "its folder to go")
    alice.page.goto(url)
    expect(alice.page.locator("main")).to_contain_text("has ended with its job")
    require_accessible(alice.page)


@pytest.mark.long
def test_terminal_is_a_shell_on_the_node_whose_page_cannot_act_on_the_portal(alice):
    as_alice("mkdir -p .jupyter; echo c.ServerApp.port = 9999 >.jupyter/jupyter_server_config.py")
    job = start(alice, name="terminal", partition="cpu", module="bwa/0.7.18", memory="500M", cores="2")
    assert (
        as_alice(f"rm .jupyter/jupyter_server_config.py; stat -c %a portal-jobs/*/slurm-{job}.out") == "600"
    )
    type_line(alice.page, "sleep 999")
    alice.page.keyboard.press("Control+z")
    script = "kill %1; echo $USER $SLURM_JOB_ID $(type -p bwa sinfo) $(ls /etc/motley/node.json)"
    assert terminal_says(alice.page, script) == (
        f"alice {job} /apps/commands/bwa/0.7.18/bwa /usr/bin/sinfo /etc/motley/node.json"
    )
    keep_picture(alice.page, "portal-terminal")
    nested = "srun -Q echo step; sbatch -QW -p gpu -o nested --wrap 'srun echo job'; cat nested; rm nested"
    assert terminal_says(alice.page, nested).split()[-2:] == ["step", "job"]

    assert urlsplit(alice.page.url).port != urlsplit(entrance().url).port
    assert alice.key not in alice.page.evaluate("JSON.stringify(localStorage) + document.cookie")
    with alice.page.expect_popup() as opened:
        alice.page.evaluate("url => { window.other = open(url) }", f"{entrance().url}/apps/{job}")
    opened.value.wait_for_url(alice.page.url, wait_until="commit")
    # Its hold on that window ended at the portal.
    assert alice.page.evaluate("other.closed")
    opened.value.close()
    token = re.search(r'name="csrf_token" value="(.*?)"', alice.get("/apps").text())[1]
    cancel = """([url, csrf_token, browser_key]) => fetch(url, {method: "POST", mode: "no-cors",
        credentials: "include", body: new URLSearchParams({csrf_token, browser_key})}).then(() => true)"""
    # Even a page that had both secrets could not use them.
    with alice.page.expect_response(f"**/jobs/{job}/cancel") as answer:
        alice.page.evaluate(cancel, [f"{entrance().url}/jobs/{job}/cancel", token, alice.key])
    assert (answer.value.status, job_field(job, "State")) == (403, "RUNNING")

    type_line(alice.page, "exit")
    wait_until(lambda: job_field(job, "State") == "COMPLETED", "it to end with its shell")


@pytest.mark.long
def test_notebook_and_terminal_run_on_arm(alice, work):
    start(alice, name="jupyterlab", arch="aarch64")
    new_notebook(alice.page, work)
    cell(alice.page, "import platform; print('on', platform.machine())", "on aarch64")
    start(alice, name="terminal", arch="aarch64")
    assert terminal_says(alice.page, "uname -m") == "aarch64"


@pytest.mark.long
def test_notebook_outlives_an_upgrade_and_a_terminal_ends_with_the_session(alice, people, work):
    start(alice, name="jupyterlab", partition="cpu")
    new_notebook(alice.page, work)
    cell(alice.page, "import os; open('big', 'wb').write(os.urandom(50_000_000))", "50000000")
    on("login1", "systemctl restart motley-gate motley-portal")
    # A kernel that is connected again tells its state only with its next message.
    cell(alice.page, "print('still', os.path.getsize('big'))", "still 50000000", "Idle|Unknown")
    file = re.sub(r"/lab/(.*/)?tree/(.*)/.*", r"/files/\2/big", alice.page.url)
    fetched = alice.page.request.get(file, headers={"Referer": alice.page.url})
    assert (fetched.status, len(fetched.body())) == (200, 50_000_000)
    assert hashlib.sha256(fetched.body()).hexdigest() == as_alice(f"sha256sum <{work}/big").split()[0]

    with in_new_tab(guest := people[""]):
        guest.sign_in("alice")
        job = start(guest, name="terminal", partition="cpu")
        assert terminal_says(guest.page, "echo here") == "here"
        (other := Visitor(guest.page.context.new_page())).page.goto("/")
        other.sign_in("bob")
        wait_until(lambda: "portal" not in as_alice(f"squeue -hs -j {job} -o %j"), "its tunnel to close")
        assert job_field(job, "State") == "RUNNING"
        other.press("Sign out")


@pytest.mark.long
def test_sites_own_application_stays_in_its_path_and_ends_when_idle(alice, draft, work):
    (HOME / work.rpartition("/")[2] / "server.py").write_text(SERVER)
    draft.data["portal"]["apps"] = {
        "echo": {"command": f"python3 {work}/server.py", "page": "a%20b?c=d", "partitions": "cpu"},
        "jupyterlab": {"idle": "8s"},
        "broken": {"command": "echo no such luck; exit 3"},
    }
    try:
        draft.apply("login1")
        start(alice, name="echo")
        base = alice.page.url.removesuffix("a%20b?c=d")
        assert alice.page.request.get(alice.page.url).json() == ["/a%20b?c=d", "own=1"]
        assert alice.page.request.get(f"{base}moved").url == f"{base}there"
        assert [each["name"] for each in alice.page.context.cookies(entrance().url)] == ["__Host-motley"]
        assert "runs only in cpu" in alice.post("/apps", name="echo", partition="gpu").text()

        alice.page.goto("/apps")
        alice.fill(name="echo")
        expect(alice.page.locator("#partition option:enabled")).to_have_text(["Default", "cpu"])
        alice.fill(name="broken", partition="cpu")
        alice.press("Start")
        expect(alice.page.locator("main")).to_contain_text(re.compile("failed.*no such luck", re.S))

        job = start(alice, name="jupyterlab", partition="cpu")
        new_notebook(alice.page, work)
        cell(alice.page, "import time; open('began', 'w'); time.sleep(25); open('done', 'w')")
        wait_until(lambda: as_alice(f"find {work} -name began"), "the cell to run")
        close_tab(alice)
        wait_until(lambda: job_field(job, "State") == "COMPLETED", "it to end", 120)
        assert as_alice(f"find {work} -name done")
        alice.page.goto(f"/apps/{job}")
        expect(alice.page.locator("main")).to_contain_text("nobody had used it")
    finally:
        restore("login1")


@pytest.mark.long
def test_code_server_runs_on_x86_with_a_terminal_on_the_node(alice, own):
    own.draft.data["portal"]["apps"] = ["code-server"]
    try:
        own.build(**{"code-server": {}})
        own.draft.apply("login1")
        assert "not built for aarch64" in alice.post("/apps", name="code-server", partition="arm").text()
        job = start(alice, name="code-server")
        expect(alice.page.get_by_role("tab", name=re.compile("Welcome|Walkthrough"))).to_be_visible()
        alice.page.keyboard.press("Control+Shift+C")
        assert terminal_says(alice.page, "echo $SLURM_JOB_ID $(type -p sinfo)") == f"{job} /usr/bin/sinfo"
        keep_picture(alice.page, "portal-code-server")
        assert as_alice("ls .local/share/code-server/extensions") == "extensions.json"
        assert on(job_field(job, "NodeList"), LISTENING) == ""
        assert (
            alice.page.request.get(re.sub(r"([0-9a-f]{32}/).*", r"\1proxy/22/", alice.page.url)).status == 403
        )
    finally:
        restore("login1")


@pytest.mark.long
def test_page_says_why_the_portal_cannot_reach_the_job(alice):
    job = as_alice("sbatch --parsable -w cpu1 --comment=motley-app --output=/dev/null --wrap 'sleep 300'")
    on("cpu1", "chmod -x /usr/local/bin/motley-app")
    try:
        wait_until(lambda: alice.get(f"/apps/{job}").ok, "the portal to know the job")
        alice.page.goto(f"/apps/{job}")
        expect(alice.page.locator("#failure")).to_contain_text("Permission denied")
    finally:
        on("cpu1", "chmod +x /usr/local/bin/motley-app")
