"""The miniature of the site `university`, its directory and its people."""

import json
import shlex
from contextlib import contextmanager

from in_lab import attempt, motley, on
from motley.lab import outside
from motley.lab.places import RUNNING_SITE, running_site
from motley.model.load import load_site
from motley.waiting import wait_until

# What a new member is promised, and a leaver.
FIVE_MINUTES = 300
ASKPASS = "printf '#!/bin/sh\\ncat /root/password\\n' >/root/askpass; chmod +x /root/askpass"


def bring_up():
    """It takes down any other lab, and stays up."""
    if not running_site() or load_site(RUNNING_SITE / "cluster.yml").name != "uni":
        motley("lab.down")
        result = motley("lab.up", "--site", "university", seconds=3600)
        assert result.returncode == 0, result.stdout + result.stderr


def command(*words, status=0):
    """What a command of Motley's prints."""
    result = motley(*words, "--site", RUNNING_SITE)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr * bool(status)


def report(*words, status=0):
    result = motley(*words, "--site", RUNNING_SITE, "--json")
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def as_user(user, script):
    return on("login1", script, user)


def samba(words):
    return on(outside.NAME, f"samba-tool {words}")


def new_user(name, *groups):
    attempt(outside.NAME, f"samba-tool user delete {name}")
    on(outside.NAME, f"cat /root/password /root/password | setsid -w samba-tool user create {name}")
    for group in groups:
        samba(f"group addmembers {group} {name}")


def log_in(user, host, script="true"):
    """With the directory's password, from outside the cluster."""
    site = load_site(RUNNING_SITE / "cluster.yml")
    options = "-n -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oNumberOfPasswordPrompts=1"
    login = f"ssh {options} {user}@{site.address(site.hosts[host])} {shlex.quote(script)}"
    return attempt(outside.NAME, f"{ASKPASS}; SSH_ASKPASS=/root/askpass SSH_ASKPASS_REQUIRE=force {login}")


def members(account):
    return on("ctl1", f"sacctmgr -nP show association account={account} format=user").split()


def state(job, field="State"):
    return on("ctl1", f"squeue --noheader --states=all --jobs={job} --Format={field}:200")


@contextmanager
def submitted(user, options="", script="sleep 1200"):
    job = as_user(user, f"sbatch --parsable --output=/dev/null {options} --wrap {shlex.quote(script)}")
    try:
        yield job
    finally:
        attempt("ctl1", f"scancel {job}")
        wait_until(lambda: state(job) not in ("RUNNING", "COMPLETING"), f"job {job} to end")


@contextmanager
def running(user, options="", script="sleep 1200"):
    with submitted(user, f"--time=30 {options}", script) as job:
        wait_until(lambda: state(job) == "RUNNING", f"job {job} to start")
        yield job


@contextmanager
def ailing(host, harm, cure):
    on(host, harm)
    try:
        yield
    finally:
        on(host, cure)


def stopped(host, units):
    return ailing(host, f"systemctl stop {units}", f"systemctl start {units}")
