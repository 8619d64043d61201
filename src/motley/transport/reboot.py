"""Reboots a host, and waits until it has started."""

from contextlib import suppress

from motley.transport.connection import Connection, RemoteError
from motley.waiting import is_met_within

MARK = "/run/motley-rebooting"
REBOOT = f"touch {MARK}; systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms reboot"
HAS_STARTED = "systemctl is-system-running --wait | grep -qx 'running\\|degraded'"
BOOT_SECONDS = 1800
POLL_SECONDS = 3


def reboot(host: Connection) -> None:
    def has_booted() -> bool:
        with suppress(RemoteError):
            host.unshared.run("sh", "-c", f"test ! -e {MARK} && {HAS_STARTED}")
            return True
        return False

    host.unshared.run("sh", "-c", REBOOT)
    if not is_met_within(has_booted, BOOT_SECONDS, POLL_SECONDS):
        raise RemoteError(f"{host.name} has not come back from its reboot in {BOOT_SECONDS // 60} minutes")
