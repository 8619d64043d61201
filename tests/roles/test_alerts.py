"""The real Prometheus and Alertmanager, with promtool as the judge of the rules."""

import pytest
import yaml

from alert_cases import CASES, WATCHER_CASES, as_promtool_test
from inbox import PASSWORD, START_STRICT_RELAY, TRUST_STRICT_RELAY, Inbox
from motley.paths import ROLES
from motley.waiting import wait_until

RULES = ROLES / "alerts/files"


@pytest.mark.parametrize(("file", "cases"), [("rules.yml", CASES), ("watcher.yml", WATCHER_CASES)])
def test_each_fault_starts_and_ends_its_alert_once(host, playbook_dir, file, cases):
    (playbook_dir / file).write_bytes((RULES / file).read_bytes())
    (playbook_dir / "cases.yml").write_text(yaml.safe_dump(as_promtool_test(file, cases)))
    result = host.run("cd /srv/shared && promtool test rules cases.yml")
    assert result.succeeded, result.stdout + result.stderr
    groups = yaml.safe_load((RULES / file).read_bytes())["groups"]
    tested = {
        name.partition(" ")[0] for _, moments in cases.values() for each in moments.values() for name in each
    }
    assert tested == {rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule}


def test_user_can_neither_read_nor_silence_alerts(host, alice):
    query = "amtool --alertmanager.url=http://127.0.0.1:9093 silence query"
    assert (host.run(query).succeeded, alice(query).succeeded) == (True, False)
    assert alice("promtool query instant http://127.0.0.1:9090 up").failed


@pytest.mark.long
def test_hundred_nodes_that_fail_together_make_one_message(rerun, playbook_dir):
    inbox, names = Inbox(playbook_dir / "inbox"), [f"node{number}" for number in range(100)]
    labels = ({"job": "motley", "cluster": "many", "host": name} for name in names)
    # Nothing listens there.
    rerun(alerts_targets=[{"targets": [f"127.0.1.{n}:9100"], "labels": e} for n, e in enumerate(labels, 1)])

    def messages():
        return [each for each in inbox.hooks("NodeDown") if each["groupLabels"]["cluster"] == "many"]

    wait_until(messages, "the first message", 300)
    assert sorted(each["labels"]["host"] for each in messages()[0]["alerts"]) == sorted(names)
    rerun(alerts_targets=[])
    wait_until(lambda: messages()[-1]["status"] == "resolved", "the last message", 600)
    assert [(each["status"], len(each["alerts"])) for each in messages()] == [
        ("firing", 100),
        ("resolved", 100),
    ]


@pytest.mark.long
def test_mail_goes_through_a_relay_that_wants_tls_and_a_login(host, rerun, playbook_dir):
    inbox = Inbox(playbook_dir / "inbox")
    host.check_output(f"{START_STRICT_RELAY}{TRUST_STRICT_RELAY}")
    relay = {
        "host": "smtp.example.org",
        "port": 587,
        "sender": "a@example.org",
        "uses_tls": True,
        "user": "hpc",
    }
    rerun(
        alerts_mail_to=["b@example.org"],
        alerts_relay=relay,
        alerts_relay_password=PASSWORD,
        alerts_gather_seconds=1,
    )
    host.check_output("amtool --alertmanager.url=http://127.0.0.1:9093 alert add Sealed cluster=example")
    assert inbox.wait_for("[example] Sealed")["To"] == "b@example.org"
