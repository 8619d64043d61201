"""What the lab's sink has received."""

import email
import email.policy
import json
import shlex

from motley.lab.outside import INBOX
from motley.waiting import wait_until

PASSWORD = """a 'b' "c" $d"""
START_STRICT_RELAY = f"""
set -e
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=relay -addext subjectAltName=DNS:smtp.example.org \\
  -keyout /root/relay.pem -out /root/relay.crt
cat /root/relay.crt >>/root/relay.pem
systemd-run --expand-environment=no python3 /srv/shared/standin/strict_relay.py /srv/shared/inbox \\
  /root/relay.pem {shlex.quote(PASSWORD)}
timeout 60 bash -c 'until true </dev/tcp/127.0.0.1/587; do sleep 0.1; done'
"""
TRUST_STRICT_RELAY = "cp /root/relay.crt /usr/local/share/ca-certificates/ && update-ca-certificates"


class Inbox:
    """It sees only what arrives after it is made."""

    def __init__(self, folder=INBOX):
        self._folder, self._old = folder, {*folder.glob("*")}

    def _read(self, pattern):
        return [file.read_bytes() for file in sorted({*self._folder.glob(pattern)} - self._old)]

    def mails(self, subject=""):
        found = (email.message_from_bytes(each, policy=email.policy.default) for each in self._read("*.eml"))
        return [each for each in found if subject in each["Subject"]]

    def hooks(self, name):
        return [
            each for each in map(json.loads, self._read("*.json")) if each["groupLabels"]["alertname"] == name
        ]

    def wait_for(self, subject, seconds=60):
        wait_until(lambda: self.mails(subject), f"a mail about {subject}", seconds)
        return self.mails(subject)[0]


def text_of(mail):
    return mail.get_body(("plain",)).get_content().replace("\r\n", "\n")
