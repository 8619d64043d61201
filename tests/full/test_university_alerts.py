"""Real faults, through the real Prometheus and Alertmanager, to a real SMTP server."""

from contextlib import ExitStack, contextmanager

import pytest

from in_lab import on, restore, run
from inbox import Inbox, text_of
from motley.lab.places import container
from motley.waiting import wait_until
from university import ailing, command, stopped

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("university")]
SECONDS = 600


@contextmanager
def frozen(host):
    assert run("podman", "pause", container(host)).returncode == 0
    try:
        yield
    finally:
        run("podman", "unpause", container(host))


def subjects(inbox):
    return sorted(each["Subject"].removeprefix("[uni] ") for each in inbox.mails("[uni]"))


def test_faults_that_come_together_are_each_told_once_and_once_when_they_end():
    inbox = Inbox()
    with ExitStack() as faults:
        for host in ("cas001", "cas002", "rtr2"):
            faults.enter_context(frozen(host))
        faults.enter_context(stopped("ctl2", "slurmctld"))
        faults.enter_context(stopped("db1", "slurmdbd"))
        command("drain", "--hosts", "gen41", "--reason", "a loud fan")
        faults.callback(command, "resume", "--hosts", "gen41")
        named = [
            "A controller is down: ctl2",
            "Accounting is down",
            "An LNet router is lost: rtr2",
            "Drained: gen41",
        ]
        wait_until(lambda: len(subjects(inbox)) >= 5, "five messages", SECONDS)
        assert subjects(inbox) == sorted([*named, "Down (2 now, 0 ended)"])
        assert "gen41 takes no new jobs (a loud fan)" in text_of(inbox.mails("Drained")[0])
    ends = Inbox()
    wait_until(lambda: len(subjects(ends)) >= 5, "five more", SECONDS)
    assert subjects(ends) == sorted(f"Ended: {each}" for each in [*named, "Down (0 now, 2 ended)"])


def certificate(days):
    files = "-keyout /etc/own.key -out /etc/own.crt"
    return f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=web1 -days {days} {files}"


def test_faults_that_grow_slowly_are_told_too(draft):
    on("web1", f"{certificate(90)}; mount --mkdir -t tmpfs -o size=1G none /small")
    draft.data.setdefault("portal", {}).update(certificate="/etc/own.crt", key="/etc/own.key")
    draft.data["groups"]["web"]["health"] = {"disks": ["/", "/small"]}
    named = [
        "A backup is late: db1",
        "A certificate expires: web1",
        "A disk is filling: web1",
        "A mount is lost: login2",
    ]
    with ExitStack() as site:
        site.callback(on, "web1", "umount /small")
        site.callback(restore, "web1")
        draft.apply("web1")
        command("backup")
        inbox = Inbox()
        with (
            ailing("db1", "touch -d '2 days ago' /backup/uni-db1-*", "systemctl start motley-backup"),
            ailing("web1", certificate(10), certificate(90)),
            ailing("web1", "fallocate -l 950M /small/file", "rm /small/file"),
            ailing("login2", "systemctl stop scratch.mount", "systemctl start scratch.mount"),
        ):
            wait_until(lambda: len(subjects(inbox)) >= 4, "four messages", SECONDS)
            assert subjects(inbox) == named
            ends = Inbox()
        wait_until(lambda: len(subjects(ends)) >= 4, "four more", SECONDS)
        assert subjects(ends) == [f"Ended: {each}" for each in named]


def test_death_of_the_host_that_alerts_is_told_by_another():
    inbox = Inbox()
    with frozen("db1"):
        inbox.wait_for("[uni] The host that sends alerts is down: db1", SECONDS)
    inbox.wait_for("Ended: The host that sends alerts is down: db1", SECONDS)


@pytest.mark.last
def test_gpus_xid_is_told_and_a_jobs_own_mistake_is_not():
    inbox = Inbox()
    for xid in (13, 79):
        on("hgx1", f"logger --tag kernel 'NVRM: Xid (PCI:0000:3b:00): {xid}, pid=1, name=a, a fault'")
    text = text_of(inbox.wait_for("A GPU has reported an error: hgx1", SECONDS))
    assert ("Xid 79" in text, "Xid 13" in text) == (True, False)
