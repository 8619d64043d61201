"""Which kernel Enterprise Linux and openEuler boot."""

from __future__ import annotations

from ..host import HostError, Run, attempt, execute


def boots(release: str) -> bool:
    return attempt("grubby", "--default-kernel").stdout.strip().endswith(f"/vmlinuz-{release}")


def ensure_boots(run: Run, release: str) -> None:
    if not boots(release) and run.change(f"have GRUB boot Linux {release}"):
        execute("grubby", f"--set-default=/boot/vmlinuz-{release}")
        if not boots(release):
            raise HostError(
                f"GRUB will not boot Linux {release}; see that /etc/default/grub has GRUB_DEFAULT=saved"
            )


def release_choice(run: Run) -> None:
    """Nothing to do: once the role has restored the host's settings, the next new kernel takes over."""
