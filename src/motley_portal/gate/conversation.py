"""One conversation with PAM. It has a process of its own, which can be ended whatever a module is doing."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

from motley_portal.gate import pam_client

SERVICE = "motley-portal"
PROGRAM = (sys.executable, "-I", "-S", pam_client.__file__)
# nginx.conf.j2 waits a little longer.
MOST_SECONDS = 180
# The gate's answer must fit one packet.
MOST_PROMPTS, MOST_MESSAGES, LONGEST_TEXT = 10, 8, 500


class Prompt(NamedTuple):
    text: str
    is_secret: bool


class Conversation:
    def __init__(self, name: str, address: str, authenticates: bool = True) -> None:
        self._process = subprocess.Popen(PROGRAM, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._timer = threading.Timer(MOST_SECONDS, self.end)
        self._timer.daemon = True
        self._timer.start()
        self._prompts = 0
        self._messages: list[str] = []
        self._send([SERVICE, name, address, authenticates])

    def next_prompt(self) -> Prompt | None:
        """None once PAM has decided, or was stopped."""
        assert self._process.stdout
        for line in self._process.stdout:
            # It was stopped in mid-line.
            if not line.endswith(b"\n"):
                break
            style, text = json.loads(line)
            text = text[:LONGEST_TEXT].strip()
            if style not in (pam_client.PROMPT_ECHO_OFF, pam_client.PROMPT_ECHO_ON):
                self._messages += [text] if text and len(self._messages) < MOST_MESSAGES else []
            elif self._prompts < MOST_PROMPTS:
                self._prompts += 1
                return Prompt(text, style == pam_client.PROMPT_ECHO_OFF)
            else:
                self.end()
                break
        self._process.wait()
        self._timer.cancel()
        return None

    def answer(self, text: str) -> None:
        self._send(text)

    def take_messages(self) -> list[str]:
        messages, self._messages = self._messages, []
        return messages

    @property
    def is_over(self) -> bool:
        return self._process.poll() is not None

    @property
    def is_accepted(self) -> bool:
        return self._process.poll() == 0

    def end(self) -> None:
        self._timer.cancel()
        self._process.kill()
        self._process.wait()

    def _send(self, value: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(value).encode() + b"\n")


def check_account(name: str, address: str) -> tuple[bool, list[str]]:
    """PAM's account check alone, and what it said. A prompt counts as a refusal."""
    conversation = Conversation(name, address, authenticates=False)
    conversation.next_prompt()
    conversation.end()
    return conversation.is_accepted, conversation.take_messages()
