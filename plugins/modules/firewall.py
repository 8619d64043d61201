#!/usr/bin/python
from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.host import Run, attempt, execute
from ..module_utils.module import serve
from ..module_utils.systems import uses_rpm

DOCUMENTATION = """
module: firewall
short_description: Holds the kernel's rules to those that motley-firewall loaded
description: Tables other than Motley's are left alone.
options:
  enabled: {description: False takes them away., type: bool, required: true}
"""

EXAMPLES = """
- name: The kernel has the rules as they were loaded
  motley.hpc.firewall:
    enabled: true
"""

ARGUMENTS = {"enabled": {"type": "bool", "required": True}}

UNIT = "motley-firewall.service"
TABLE = ("table", "inet", "motley")
LOADED = Path("/run/motley-firewall.loaded")


def ensure(run: Run, params: dict[str, Any]) -> None:
    if uses_rpm() and not params["enabled"]:
        is_loaded = not attempt("firewall-cmd", "--info-policy=motley").returncode
        if is_loaded and run.change("take the firewall's rules away"):
            execute("firewall-cmd", "--reload")
    if not LOADED.exists():
        return
    if params["enabled"]:
        is_changed = attempt("nft", "list", *TABLE).stdout != LOADED.read_text()
        if is_changed and run.change("put the firewall's rules back"):
            execute("systemctl", "reload-or-restart", UNIT)
    elif run.change("take the firewall's rules away"):
        # Its unit file is gone by now, and with it the way to stop.
        execute("nft", "--file=-", feed=f"add {' '.join(TABLE)}; delete {' '.join(TABLE)}\n")
        attempt("systemctl", "stop", UNIT)
        Path("/etc/systemd/system/multi-user.target.wants", UNIT).unlink(missing_ok=True)
        LOADED.unlink(missing_ok=True)


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
