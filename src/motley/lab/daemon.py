"""A program that listens on this machine for as long as the lab is up."""

import os
import signal
import socket
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from motley.model.errors import Failure
from motley.waiting import wait_until


@dataclass(frozen=True)
class Daemon:
    name: str
    # One of its arguments must name this, which identifies its process later.
    home: Path

    def start(self, words: Sequence[str | Path], address: IPv4Address, port: int) -> None:
        with (self.home / "output").open("w") as output:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        (self.home / "pid").write_text(str(process.pid))
        wait_until(
            lambda: process.poll() is not None or is_listening(address, port), f"{self.name} to listen"
        )
        if process.returncode is not None:
            raise Failure(f"{self.name} did not start:\n{(self.home / 'output').read_text()}")

    def stop(self) -> None:
        if process_id := self.process_id():
            # Its children are in its process group.
            os.killpg(process_id, signal.SIGTERM)
            wait_until(lambda: not self.process_id(), f"{self.name} to end")

    def process_id(self) -> int | None:
        """None if the id now belongs to another process."""
        try:
            process_id = int((self.home / "pid").read_text())
            arguments = Path(f"/proc/{process_id}/cmdline").read_bytes()
        except (OSError, ValueError):
            return None
        return process_id if bytes(self.home) in arguments else None


def is_listening(address: IPv4Address, port: int) -> bool:
    with socket.socket() as probe:
        # Binding first fails unless the address is this machine's own, so the probe cannot leave it.
        probe.bind((str(address), 0))
        probe.settimeout(2)
        return probe.connect_ex((str(address), port)) == 0
