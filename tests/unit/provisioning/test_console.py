"""`console`, with the real ipmitool and OpenIPMI's simulator. A socket on loopback is the serial port."""

import json
import os
import pty
import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from guests import PASSWORD, simulator
from motley.engine.secrets import SecretStore
from motley.waiting import wait_until
from sites import load, tiny_with

pytestmark = pytest.mark.skipif(
    not (shutil.which("ipmitool") and shutil.which("ipmi_sim")), reason="needs ipmitool and openipmi"
)


def await_text(descriptor, text):
    seen = bytearray()

    def has_come():
        seen.extend(os.read(descriptor, 4096) if select.select([descriptor], [], [], 0)[0] else b"")
        return text in seen

    wait_until(has_come, f"{text} on the line")


def test_console_carries_both_ways_and_keeps_the_password_off_command_lines(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as trial:
        trial.bind(("127.0.0.1", 0))
        port = trial.getsockname()[1]
    bmc = {"protocol": "ipmi", "address": "127.0.0.1", "port": port, "cipher": 3, "user": "admin"}
    site = load(
        tmp_path / "site", tiny_with(json.dumps({"example": False, "overrides": {"node1": {"bmc": bmc}}}))
    )
    SecretStore.of(site).write("bmc_password", PASSWORD.encode())
    screen, terminal = pty.openpty()
    words = [Path(sys.executable).with_name("motley"), "console", "--site", site.folder, "--host", "node1"]
    with socket.create_server(("127.0.0.1", 0)) as serial:
        serial.settimeout(60)
        sol = f'sol "tcp:127.0.0.1:{serial.getsockname()[1]}" 115200\n'
        with simulator(tmp_path, port, more=sol):
            console = subprocess.Popen(words, stdin=terminal, stdout=terminal, stderr=terminal)
            try:
                await_text(screen, b"SOL Session operational")
                with serial.accept()[0] as machine:
                    machine.sendall(b"node1 login: ")
                    await_text(screen, b"node1 login: ")
                    os.write(screen, b"root\r")
                    await_text(machine.fileno(), b"root")
                    assert PASSWORD not in subprocess.getoutput("ps -ewwo args")
                    os.write(screen, b"&.")
                    assert console.wait(60) == 0
            finally:
                console.kill()
                console.wait()
