"""What the lab's sink has received."""

import email
import email.policy
import json

from motley.lab.outside import INBOX
from motley.waiting import wait_until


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
