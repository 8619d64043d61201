"""A connection plugin without SSH, for tests: `podman exec` in a container of the lab."""

import shlex
import subprocess
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: lab_exec
short_description: Enters a container of the lab
description: Runs commands with podman exec.
options:
  container:
    description: Its name.
    required: true
    vars: [{name: ansible_lab_container}]
"""


class Connection(ConnectionBase):
    transport = "lab_exec"

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        words = ["podman", "exec", "--interactive", self.get_option("container"), "sh", "-c", cmd]
        done = subprocess.run(words, input=in_data or b"", capture_output=True)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        self.exec_command(f"cat >{shlex.quote(out_path)}", Path(in_path).read_bytes())

    def fetch_file(self, in_path, out_path):
        Path(out_path).write_bytes(self.exec_command(f"cat {shlex.quote(in_path)}")[1])

    def close(self):
        """Nothing was opened."""
