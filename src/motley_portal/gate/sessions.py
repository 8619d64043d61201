"""Who is signed in. Sessions are stored by the digest of their token, so the file opens none of them."""

from __future__ import annotations

import hashlib
import json
import logging
import pwd
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from motley_portal.errors import SignedOut
from motley_portal.gate import accounts
from motley_portal.stored import write_private

SESSION_SECONDS = 12 * 3600
# Each sign-in rewrites the file, so a user's script must not be able to fill it.
MOST_FOR_USER = 200
WATCH_SECONDS = 0.5
log = logging.getLogger("gate")


class Session(NamedTuple):
    name: str
    uid: int
    end: float
    # PAM may accept such an account, as with Kerberos. Then the lock does not end the session either.
    was_locked: bool


class Sessions:
    def __init__(self, file: Path, now: Callable[[], float] = time.time) -> None:
        self._file, self._now, self._lock = file, now, threading.Lock()
        self._open: dict[str, Session] = {}
        try:
            self._open = {key: Session(**each) for key, each in json.loads(file.read_bytes()).items()}
        except FileNotFoundError:
            pass
        except (ValueError, TypeError, AttributeError):
            log.warning("%s is damaged, so everyone must sign in again", file)

    def open(self, account: pwd.struct_passwd) -> str:
        token, now = secrets.token_urlsafe(32), self._now()
        session = Session(account.pw_name, account.pw_uid, now + SESSION_SECONDS, accounts.is_locked(account))
        with self._lock:
            live = {key: each for key, each in self._open.items() if each.end > now}
            live[_digest(token)] = session
            for key in [key for key, each in live.items() if each.uid == session.uid][:-MOST_FOR_USER]:
                del live[key]
            self._keep(live)
        return token

    def sign_out(self, token: str) -> None:
        self._end([_digest(token)])

    def holder(self, token: str) -> pwd.struct_passwd:
        session = self._open.get(_digest(token))
        if session and (account := self._account(session)):
            return account
        if session and self._is_over(session):
            self.sign_out(token)
        raise SignedOut("Sign in again.")

    def sweep(self) -> None:
        """Or a session that is not used while its account is locked would come back with the account."""
        self._end([key for key, each in self._open.items() if self._is_over(each)])

    def watch_accounts(self) -> None:
        seen = None
        while True:
            if seen != (seen := accounts.version()):
                self.sweep()
            time.sleep(WATCH_SECONDS)

    def _account(self, session: Session) -> pwd.struct_passwd | None:
        account = accounts.person(session.name) if session.end > self._now() else None
        if not account or account.pw_uid != session.uid:
            return None
        return account if session.was_locked or not accounts.is_locked(account) else None

    def _is_over(self, session: Session) -> bool:
        """A name that is not found may only mean that the directory is down."""
        return session.end <= self._now() or (accounts.exists(session.name) and not self._account(session))

    def _end(self, keys: Iterable[str]) -> None:
        with self._lock:
            if ended := self._open.keys() & keys:
                self._keep({key: each for key, each in self._open.items() if key not in ended})

    def _keep(self, sessions: dict[str, Session]) -> None:
        """Replaces the mapping whole, so that readers need no lock."""
        self._open = sessions
        try:
            stored = {key: each._asdict() for key, each in sessions.items()}
            write_private(self._file, json.dumps(stored).encode())
        except OSError as error:
            log.warning("sessions will not outlive a restart: %s", error)
            # The old file would bring back those that have ended.
            with suppress(OSError):
                self._file.unlink()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
