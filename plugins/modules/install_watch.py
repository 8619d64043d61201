#!/usr/bin/python
from __future__ import annotations

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..module_utils.host import Run, execute
from ..module_utils.module import serve
from ..module_utils.provisioning.installing import ARMED, progress, strangers

DOCUMENTATION = """
module: install_watch
short_description: On the provisioner, tells how far installs are, and who else tried to boot
description: It changes nothing.
options:
  knock: {description: Addresses to try for SSH., type: list, elements: str, default: []}
  ports: {description: Where SSH may listen., type: list, elements: int, default: [22]}
  since: {description: The C(now) of an earlier call; with it unknown machines are told., type: float}
"""

EXAMPLES = """
- name: The armed machines are known
  motley.hpc.install_watch:
"""

ARGUMENTS = {
    "knock": {"type": "list", "elements": "str", "default": []},
    "ports": {"type": "list", "elements": "int", "default": [22]},
    "since": {"type": "float"},
}

KNOCK_SECONDS = 5


def answers(address: str, port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(KNOCK_SECONDS)
        return probe.connect_ex((address, port)) == 0


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    now, log = time.time(), ""
    if since := params.get("since"):
        log = execute("journalctl", "--unit=motley-dhcp", "--output=cat", f"--since=@{since:.3f}")
    tried = [(address, port) for address in params.get("knock", ()) for port in params["ports"]]
    with ThreadPoolExecutor(256) as pool:
        answered = list(pool.map(lambda place: answers(*place), tried))
    return {
        "now": now,
        "machines": {folder.name: progress(folder) for folder in ARMED.glob("*")},
        "answering": sorted({address for (address, _), has in zip(tried, answered) if has}),
        "strangers": list(strangers(log).items()),
    }


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
