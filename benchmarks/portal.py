"""Times the default lab's portal with 10,000 jobs queued, and follows 1 GiB of output.

It raises MaxJobCount, which the next `apply` undoes.
"""

import re
import secrets
import shutil
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, HTTPSHandler, OpenerDirector, ProxyHandler, build_opener

import yaml

from motley.lab.places import RUNNING_SITE, container
from motley.lab.portal import Entrance, open_entrance
from motley.lab.process import execute
from motley.model.load import load_site
from motley.waiting import wait_until

JOBS, VIEWERS, SECONDS = 10_000, 20, 30
WORKER = "/proc/$(pgrep --newest --uid motley-portal)"


def on(host: str, script: str, user: str = "root") -> str:
    return execute("podman", "exec", container(host), "runuser", "-l", user, "-c", script).strip()


def make_room() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(RUNNING_SITE, Path(scratch) / "site")
        site = yaml.safe_load((folder / "cluster.yml").read_text())
        site["slurm"]["MaxJobCount"] = 2 * JOBS
        (folder / "cluster.yml").write_text(yaml.safe_dump(site, sort_keys=False))
        motley = Path(sys.executable).with_name("motley")
        subprocess.run(
            [motley, "apply", f"--site={folder}", "--hosts=head1"], check=True, capture_output=True
        )


def signed_in(portal: Entrance, name: str) -> OpenerDirector:
    # Self-signed, on loopback.
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(), HTTPSHandler(context=trusting))
    (token,) = re.findall(r'csrf_token" value="(.*?)"', browser.open(f"{portal.url}/sign-in").read().decode())
    browser.addheaders.append(("X-Motley-Key", key := secrets.token_hex(32)))
    form = {"name": name, "password": portal.password, "csrf_token": token, "browser_key": key}
    browser.open(f"{portal.url}/sign-in", urlencode(form).encode()).read()
    return browser


def questions() -> int:
    return sum(map(int, re.findall(r"REQUEST_JOB_INFO .*?count:(\d+)", on("head1", "sdiag"))))


def time_list(portal: Entrance, browsers: list[OpenerDirector], pause: float) -> None:
    def view(number: int) -> list[float]:
        taken = []
        while (started := time.monotonic()) < end:
            page = browsers[number].open(f"{portal.url}/?whose=all&page={1 + number}").read()
            taken.append(time.monotonic() - started)
            assert f"{JOBS:,} waiting".encode() in page
            time.sleep(pause)
        return taken

    before, end = questions(), time.monotonic() + SECONDS
    with ThreadPoolExecutor(len(browsers)) as pool:
        times = [each * 1000 for taken in pool.map(view, range(len(browsers))) for each in taken]
    print(
        f"{len(browsers):2} viewers, pausing {pause} s: {len(times):4} pages,",
        f"median {statistics.median(times):3.0f} ms,",
        f"95th percentile {statistics.quantiles(times, n=20)[-1]:3.0f} ms;",
        f"{questions() - before} listings by slurmctld",
    )


def follow(portal: Entrance, browser: OpenerDirector) -> None:
    def peak() -> str:
        return on("login1", f"awk '/VmHWM/ {{print int($2 / 1024)}}' {WORKER}/status")

    script = "for i in $(seq 16); do yes a line of output | head -c 64M; sleep 1; done"
    job = on("login1", f"sbatch --parsable --partition=cpu --output=large.out --wrap '{script}'", "alice")
    wait_until(lambda: on("login1", "find . -maxdepth 1 -name large.out", "alice"), "its output")
    wait_until(lambda: f"/jobs/{job}".encode() in browser.open(portal.url).read(), "the job to be listed")
    before, offset, end = peak(), 0, time.monotonic() + 300
    while offset < 2**30 and time.monotonic() < end:
        with browser.open(f"{portal.url}/jobs/{job}/output?offset={offset}") as piece:
            offset = int(piece.headers["X-Start"]) + len(piece.read())
    followed = peak()
    with browser.open(f"{portal.url}/jobs/{job}/output?whole") as whole:
        size = sum(map(len, iter(lambda: whole.read(2**20), b"")))
    on("login1", "rm large.out", "alice")
    print(f"peak memory: {before} MiB; {followed} after following {offset >> 20} MiB;", end=" ")
    print(f"{peak()} after downloading {size >> 20} MiB")


def main() -> None:
    make_room()
    portal = open_entrance(load_site(RUNNING_SITE / "cluster.yml"))
    assert portal
    on("login1", "systemctl restart motley-portal")
    follow(portal, signed_in(portal, "alice"))
    try:
        submit = "sbatch --hold --job-name=job{} --output=/dev/null --wrap true"
        on("login1", f"seq {JOBS} | xargs -P 4 -I{{}} {submit} >/dev/null", "alice")
        browsers = [signed_in(portal, ("alice", "bob")[number % 2]) for number in range(VIEWERS)]
        for count, pause in ((1, 1), (VIEWERS, 1), (VIEWERS, 0)):
            time_list(portal, browsers[:count], pause)
    finally:
        on("head1", "scancel --user=alice")


if __name__ == "__main__":
    main()
