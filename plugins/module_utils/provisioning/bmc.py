"""The errors that Redfish and IPMI share, and retrying after the temporary ones."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from ..host import HostError

RESPONSE_SECONDS = 30
RETRY_SECONDS = 1.0
BAD_LOGIN = "the BMC refuses the user or the password"
T = TypeVar("T")


class Busy(HostError):
    """The BMC refuses for now, as during POST."""


class Unreachable(HostError):
    """No response came, so the request may or may not have been carried out."""


def retry(call: Callable[[], T], seconds: float, *temporary: type[HostError]) -> T:
    """The time counts from the first failure, as a call may itself wait long for its turn."""
    deadline = None
    while True:
        try:
            return call()
        except temporary:
            deadline = deadline or time.monotonic() + seconds
            if time.monotonic() >= deadline:
                raise
        time.sleep(RETRY_SECONDS)
