"""Signing in through PAM: the form's password, and then whatever else PAM asks."""

from __future__ import annotations

import pwd
import re
import secrets
import threading
from dataclasses import dataclass, field
from typing import Any

from motley_portal.errors import Forbidden, SignedOut, TooManyTries
from motley_portal.gate import accounts
from motley_portal.gate.conversation import Conversation, Prompt
from motley_portal.gate.sessions import Sessions
from motley_portal.gate.tries import Tries
from motley_portal.settings import settings

# Each is a process.
MOST_WAITING = 100
# As "Password:", "LDAP Password:" and "Password for alice@REALM:". Any other prompt is shown to the user.
PASSWORD_PROMPT = re.compile(
    r"((ldap|unix|kerberos|\S+'s) )?password( for \S+)?:?|first factor:", re.IGNORECASE
)


@dataclass
class Attempt:
    account: pwd.struct_passwd | None
    counted: tuple[str, str]
    password: str = field(repr=False)
    conversation: Conversation
    shown: list[Prompt] = field(default_factory=list)

    def answer(self, text: str) -> None:
        """PAM converses with every name, or its prompts and delays would tell which ones may sign in.

        But it never gets the true answers of one that may not, or they would tell that root's were right.
        """
        self.conversation.answer(text if self.account and "\0" not in text else secrets.token_hex(16))


class Passwords:
    def __init__(self, sessions: Sessions, tries: Tries) -> None:
        self._sessions, self._tries, self._lock = sessions, tries, threading.Lock()
        self._waiting: dict[str, Attempt] = {}

    def begin(self, name: str, password: str, address: str) -> dict[str, Any]:
        if not settings().sign_in["passwords"]:
            raise Forbidden("This portal takes no passwords.")
        account = accounts.person(name)
        # A directory may know one person by several spellings.
        self._tries.count(*(counted := (account.pw_name if account else name.lower(), address)))
        conversation = Conversation(name.replace("\0", "?"), address)
        return self._go_on(Attempt(account if password else None, counted, password, conversation))

    def answer(self, attempt: str, answer: str, address: str) -> dict[str, Any]:
        with self._lock:
            found = self._waiting.pop(attempt, None)
        if not found or found.conversation.is_over:
            raise SignedOut("That sign-in is over, or took too long. Start again.")
        # A module that asks again has been given a wrong code.
        if found.shown[-1] in found.shown[:-1]:
            try:
                self._tries.count(*found.counted)
            except TooManyTries:
                found.conversation.end()
                raise
        found.answer(answer)
        return self._go_on(found)

    def _go_on(self, attempt: Attempt) -> dict[str, Any]:
        conversation = attempt.conversation
        while prompt := conversation.next_prompt():
            if not (prompt.is_secret and PASSWORD_PROMPT.fullmatch(prompt.text)):
                attempt.shown.append(prompt)
                said = {"prompt": prompt._asdict(), "messages": conversation.take_messages()}
                return said | {"attempt": self._put_aside(attempt)}
            attempt.answer(attempt.password)
        if not (attempt.account and conversation.is_accepted):
            typed = "name, password and code" if attempt.shown else "name and password"
            refusal = f"That {typed} do not match an account that may sign in."
            raise SignedOut("\n".join([refusal, *conversation.take_messages()]))
        self._tries.forgive(*attempt.counted)
        token = self._sessions.open(attempt.account)
        return {"token": token, "name": attempt.account.pw_name, "messages": conversation.take_messages()}

    def _put_aside(self, attempt: Attempt) -> str:
        """Returns a secret that is good for one answer."""
        with self._lock:
            self._waiting = {
                key: each for key, each in self._waiting.items() if not each.conversation.is_over
            }
            if len(self._waiting) >= MOST_WAITING:
                self._waiting.pop(next(iter(self._waiting))).conversation.end()
            key = secrets.token_urlsafe(32)
            self._waiting[key] = attempt
        return key
