"""A real SMTP server receives. The lab's tests add Slurm's own mail."""

import pytest

from inbox import PASSWORD, START_STRICT_RELAY, TRUST_STRICT_RELAY, Inbox, text_of
from motley.waiting import wait_until

SEND = "echo %s | runuser -u slurm -- /usr/local/sbin/motley-mail -s %s %s"


@pytest.fixture
def inbox(playbook_dir):
    return Inbox(playbook_dir / "inbox")


def test_name_without_a_domain_gets_the_sites(host, inbox):
    host.check_output(SEND, "Grüße", "Größe", "alice,bob@other.example")
    mail = inbox.wait_for("Größe")
    assert (mail["To"], text_of(mail)) == ("alice@example.org, bob@other.example", "Grüße\n")


def test_subject_stays_text(host, inbox):
    host.check_output(SEND, "hello", "two\nBcc: bob@other.example", "alice")
    mail = inbox.wait_for("two")
    assert (mail["Subject"], mail["Bcc"]) == ("two Bcc: bob@other.example", None)


def test_mail_waits_while_the_relay_is_down(host, inbox):
    host.check_output("systemctl stop sink")
    host.check_output(SEND, "hello", "patient", "alice")
    wait_until(lambda: host.run("systemctl is-failed motley-mail").succeeded, "the first try")
    host.check_output("systemctl start sink")
    wait_until(lambda: host.run("systemctl start motley-mail").succeeded, "another try")
    assert len(inbox.mails("patient")) == 1


def test_user_can_neither_read_nor_add_to_the_queue(alice):
    assert "Permission denied" in alice("ls /var/spool/motley-mail/new").stderr


@pytest.mark.long
def test_password_goes_only_to_a_relay_with_a_valid_certificate(host, inbox, rerun):
    rerun(mail_port=587, mail_uses_tls=True, mail_user="hpc", mail_password=PASSWORD)
    host.check_output(START_STRICT_RELAY)
    host.check_output(SEND, "hello", "sealed", "alice")
    wait_until(lambda: "verify failed" in host.check_output("journalctl -u motley-mail"), "the refusal")
    assert inbox.mails("sealed") == []
    host.check_output(f"{TRUST_STRICT_RELAY}; systemctl start motley-mail")
    assert inbox.wait_for("sealed")["To"] == "alice@example.org"
