"""Who is signed in, and how often a password may be tried."""

from __future__ import annotations

import pwd
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path

from motley_portal.errors import SignedOut, TooManyTries
from motley_portal.settings import settings

SESSION_SECONDS = 12 * 3600
TRY_SECONDS = 15 * 60
# A stranger elsewhere needs many more tries to lock a user out than the user has.
MOST_FOR_BOTH, MOST_FOR_ADDRESS, MOST_FOR_NAME = 5, 30, 100
PAM_SERVICE = "motley-portal"
# The role `users` keeps a file here for each uid that it has locked out.
LOCKED_OUT = Path("/etc/motley/locked-out")


def pam_accepts(name: str, password: str) -> bool:
    import pam

    return bool(pam.pam().authenticate(name, password, service=PAM_SERVICE, resetcreds=False))


def person(name: str) -> pwd.struct_passwd | None:
    try:
        account = pwd.getpwnam(name)
    except (KeyError, ValueError):
        return None
    is_person = account.pw_uid >= max(1, settings().least_uid)
    return account if is_person and not (LOCKED_OUT / str(account.pw_uid)).exists() else None


class Sessions:
    def __init__(
        self, accepts: Callable[[str, str], bool] = pam_accepts, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._accepts, self._now, self._lock = accepts, now, threading.Lock()
        self._open: dict[str, tuple[str, int, float]] = {}
        self._tries: deque[tuple[float, str, str]] = deque()

    def sign_in(self, name: str, password: str, address: str) -> str:
        account = person(name)
        # A directory may know one person by several spellings.
        self._count_try(counted := account.pw_name if account else name.lower(), address)
        # Every name goes to PAM, so that its delay does not reveal which names exist.
        is_right = "\0" not in name + password and self._accepts(name, password)
        if not (account and password and is_right):
            raise SignedOut("That name and password do not match an account that may sign in.")
        token, now = secrets.token_urlsafe(32), self._now()
        with self._lock:
            self._tries = deque(each for each in self._tries if each[1:] != (counted, address))
            self._open = {key: each for key, each in self._open.items() if each[2] > now}
            self._open[token] = (account.pw_name, account.pw_uid, now + SESSION_SECONDS)
        return token

    def sign_out(self, token: str) -> None:
        with self._lock:
            self._open.pop(token, None)

    def holder(self, token: str) -> pwd.struct_passwd:
        name, uid, end = self._open.get(token, ("", 0, 0))
        if end <= self._now() or not (account := person(name)) or account.pw_uid != uid:
            self.sign_out(token)
            raise SignedOut("Sign in again.")
        return account

    def _count_try(self, name: str, address: str) -> None:
        """Called before the password is checked, so that parallel tries count too."""
        with self._lock:
            while self._tries and self._tries[0][0] < self._now() - TRY_SECONDS:
                self._tries.popleft()
            alike = Counter((each[1] == name, each[2] == address) for each in self._tries)
            both = alike[True, True]
            if (
                both >= MOST_FOR_BOTH
                or both + alike[False, True] >= MOST_FOR_ADDRESS
                or both + alike[True, False] >= MOST_FOR_NAME
            ):
                raise TooManyTries(f"Too many wrong tries. Wait {TRY_SECONDS // 60} minutes.")
            self._tries.append((self._now(), name, address))
