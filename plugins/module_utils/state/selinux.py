"""What a role needs of SELinux. On a host without it, all of this does nothing."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..host import Run, execute
from .state_file import HOME, StateFile

KERNEL = Path("/sys/fs/selinux")
SETTINGS = Path("/etc/selinux/config")
STORE = Path("/var/lib/selinux")
# The text of each module as it was loaded: the store keeps only a compressed form.
LOADED = HOME / "selinux"


def is_enabled() -> bool:
    """With no other security module, a kernel starts SELinux, and has no classes until a policy is loaded.

    A container may see the policy of its machine, and has no settings.
    """
    return SETTINGS.exists() and any(KERNEL.glob("class/*"))


def _is_off(name: str) -> bool:
    """False for a boolean that the policy lacks, as it then does not confine that program."""
    file = KERNEL / "booleans" / name
    return file.exists() and file.read_text().startswith("0")


def relabel(paths: list[str], *options: str) -> None:
    """A file that was written beside its place has the label of its folder."""
    if paths and is_enabled():
        execute("restorecon", "-i", *options, "--", *paths)


def ensure_selinux(run: Run, state_file: StateFile, role: str, wanted: dict[str, Any]) -> None:
    if not is_enabled():
        return
    off = [name for name in wanted["booleans"] if _is_off(name)]
    if off and run.change(f"turn on SELinux's {', '.join(off)}"):
        state_file.booleans.update(off)
        state_file.save()
        execute("setsebool", "-P", *(f"{name}=on" for name in off))
    _ensure_module(run, f"motley_{role}", "".join(f"{rule}\n" for rule in wanted["rules"]))


def release_booleans(run: Run, state_file: StateFile) -> None:
    names = sorted(state_file.booleans - state_file.claimed("booleans")) if is_enabled() else []
    if names and run.change(f"turn off SELinux's {', '.join(names)}"):
        execute("setsebool", "-P", *(f"{name}=off" for name in names))
    state_file.booleans.difference_update(names)


def _ensure_module(run: Run, name: str, text: str) -> None:
    file, is_loaded = LOADED / f"{name}.cil", any(STORE.glob(f"*/active/modules/*/{name}"))
    if not text:
        if is_loaded and run.change(f"remove the SELinux module {name}"):
            execute("semodule", "--remove", name)
        return
    is_current = is_loaded and file.exists() and file.read_text() == text
    if not is_current and run.change(f"load the SELinux module {name}"):
        (draft := LOADED / "new" / file.name).parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text)
        execute("semodule", "--install", str(draft))
        draft.replace(file)
