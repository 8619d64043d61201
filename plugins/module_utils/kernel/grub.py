"""Which kernel GRUB boots."""

from __future__ import annotations

import re
from pathlib import Path

from ..host import HostError, Run, execute

MENU = Path("/boot/grub/grub.cfg")
SAVED = MENU.with_name("grubenv")


def entry_of(menu: str, release: str) -> str:
    """The kernel's menu entry, by its ids, which are not translated. Empty if the menu has none."""
    if not (found := re.search(rf"'(gnulinux-{re.escape(release)}-advanced-([^']*))'", menu)):
        return ""
    submenu = f"gnulinux-advanced-{found[2]}"
    return f"{submenu}>{found[1]}" if f"'{submenu}'" in menu else found[1]


def _menu() -> str:
    if not MENU.exists():
        raise HostError(f"it has no {MENU}, and a kernel can be pinned only with GRUB")
    return MENU.read_text(errors="replace")


def _saved_entry() -> str:
    found = re.search(r"(?m)^saved_entry=(.*)", SAVED.read_text(errors="replace") if SAVED.exists() else "")
    return found[1] if found else ""


def _follows_saved_entry() -> bool:
    return 'set default="${saved_entry}"' in _menu()


def boots(release: str) -> bool:
    return _follows_saved_entry() and entry_of(_menu(), release) == _saved_entry() != ""


def ensure_boots(run: Run, release: str) -> None:
    if boots(release) or not run.change(f"have GRUB boot Linux {release}"):
        return
    if not _follows_saved_entry() or not entry_of(_menu(), release):
        execute("update-grub")
    if entry := entry_of(_menu(), release):
        execute("grub-set-default", entry)
    if not boots(release):
        raise HostError(
            f"GRUB will not boot Linux {release}; see that {MENU} lists it, with GRUB_DEFAULT=saved"
        )


def release_choice(run: Run) -> None:
    if _saved_entry() and run.change("let GRUB choose the kernel"):
        execute("grub-editenv", str(SAVED), "unset", "saved_entry")
