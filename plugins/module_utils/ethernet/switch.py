"""Changes a host's network so that it changes back, unless someone logs in afterwards and confirms."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

from ..host import attempt, execute
from ..records import replace_file
from ..state.selinux import relabel
from ..state.state_file import HOME

FOLDER = HOME / "ethernet-change"
UNIT = "motley-ethernet-change"
BOOT_UNIT = Path("/etc/systemd/system/motley-ethernet-undo.service")
# Of `confirmed` and `undone`, only one is made: whoever makes the folder `decided` has the say.
SWITCH = """\
sleep 2
{forward}
touch switched
for second in $(seq {seconds}); do test -d decided && exit; sleep 1; done
mkdir decided || exit
sh restore-files
{backward}
touch undone
"""
# A host that is rebooted in the meantime starts with its old files.
AT_BOOT = f"""\
[Unit]
Description=Undo a change of the network that nobody confirmed
DefaultDependencies=no
After=local-fs.target
Before=network-pre.target systemd-networkd.service NetworkManager.service networking.service
ConditionPathExists=!{FOLDER}/confirmed

[Service]
Type=oneshot
WorkingDirectory={FOLDER}
ExecStart=/bin/sh -c 'mkdir -p decided; sh restore-files; touch undone; systemctl daemon-reload'

[Install]
WantedBy=sysinit.target
"""


def begin(
    old: set[str], new: dict[str, str], mode: int, forward: list[str], backward: list[str], seconds: int
) -> None:
    """`old` and `new` are the files. In `forward`, the line `install` stands for exchanging them."""
    clear()
    FOLDER.mkdir(mode=0o700, parents=True)
    install, restore = [shlex.join(["rm", "-f", *sorted(old)])], [shlex.join(["rm", "-f", *new])]
    for number, path in enumerate(sorted(old)):
        shutil.copy2(path, FOLDER / f"old-{number}")
        restore.append(
            shlex.join(
                ["install", "-D", "-m", f"{Path(path).stat().st_mode & 0o777:o}", f"old-{number}", path]
            )
        )
    for number, (path, text) in enumerate(new.items()):
        (FOLDER / f"new-{number}").write_text(text)
        install.append(shlex.join(["install", "-D", "-m", f"{mode:o}", f"new-{number}", path]))
    steps = "\n".join(line for each in forward for line in (install if each == "install" else [each]))
    (FOLDER / "restore-files").write_text("\n".join([*restore, ""]))
    (FOLDER / "switch").write_text(
        SWITCH.format(forward=steps, backward="\n".join(backward), seconds=seconds)
    )
    replace_file(BOOT_UNIT, AT_BOOT.encode(), lambda draft: draft.chmod(0o644))
    relabel([str(BOOT_UNIT)])
    execute("systemctl", "enable", BOOT_UNIT.name)
    execute("sync")
    # KillMode: a DHCP client that the undoing starts must live on.
    options = (f"--unit={UNIT}", "--collect", "--property=KillMode=process", f"--working-directory={FOLDER}")
    execute("systemd-run", *options, "sh", "switch")


def state() -> str:
    """none, switching, switched, confirmed or undone."""
    marks = (name for name in ("confirmed", "undone") if (FOLDER / name).exists())
    if found := next(marks, ""):
        return found
    if attempt("systemctl", "is-active", "--quiet", UNIT).returncode:
        return "undone" if FOLDER.exists() else "none"
    return "switched" if (FOLDER / "switched").exists() and not (FOLDER / "decided").exists() else "switching"


def confirm() -> str:
    """Returns the state afterwards."""
    if state() == "switched" and not attempt("mkdir", str(FOLDER / "decided")).returncode:
        (FOLDER / "confirmed").touch()
    return state()


def clear() -> None:
    attempt("systemctl", "stop", UNIT)
    if BOOT_UNIT.exists():
        attempt("systemctl", "disable", BOOT_UNIT.name)
        BOOT_UNIT.unlink()
    shutil.rmtree(FOLDER, ignore_errors=True)
