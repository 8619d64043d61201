"""Reboots hosts, and waits until they have started."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from motley.model.errors import Failure
from motley.transport.remote import AT_ONCE, Login, RemoteError, ask
from motley.waiting import is_met_within

MARK = "/run/motley-rebooting"
REBOOT = f"touch {MARK}; systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms reboot"
HAS_STARTED = "systemctl is-system-running --wait | grep -qx 'running\\|degraded'"
HAS_BOOTED = f"test ! -e {MARK} && {HAS_STARTED}"
BOOT_SECONDS = 1800
POLL_SECONDS = 3


def reboot(logins: Mapping[str, Login]) -> None:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(_reboot, logins, logins.values()))


def _reboot(name: str, login: Login) -> None:
    def has_booted() -> bool:
        with suppress(RemoteError):
            ask(login, "sh", "-c", HAS_BOOTED)
            return True
        return False

    ask(login, "sh", "-c", REBOOT)
    if not is_met_within(has_booted, BOOT_SECONDS, POLL_SECONDS):
        raise Failure(f"{name} has not come back from its reboot in {BOOT_SECONDS // 60} minutes")
