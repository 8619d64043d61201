#!/usr/bin/python
from __future__ import annotations

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..module_utils.host import Run, execute
from ..module_utils.module import argument_spec, serve
from ..module_utils.provisioning.installing import ARMED, progress, unknown_machines

DOCUMENTATION = """
module: install_watch
short_description: Reports the progress of installs, and the unknown machines that tried to boot
description: Runs on the provisioner, and changes nothing.
options:
  knock: {description: Addresses to try for SSH., type: list, elements: str, default: []}
  ports: {description: Where SSH may listen., type: list, elements: int, default: [22]}
  since: {description: Report unknown machines since this C(now) of an earlier call., type: float}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

CONNECT_SECONDS = 5


def is_listening(address: str, port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(CONNECT_SECONDS)
        return probe.connect_ex((address, port)) == 0


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    now, log = time.time(), ""
    if since := params.get("since"):
        log = execute("journalctl", "--unit=motley-dhcp", "--output=cat", f"--since=@{since:.3f}")
    tried = [(address, port) for address in params.get("knock", ()) for port in params["ports"]]
    with ThreadPoolExecutor(256) as pool:
        listening = list(pool.map(lambda place: is_listening(*place), tried))
    return {
        "now": now,
        "machines": {folder.name: progress(folder) for folder in ARMED.glob("*")},
        "answering": sorted({address for (address, _), has in zip(tried, listening) if has}),
        "strangers": list(unknown_machines(log).items()),
    }


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
