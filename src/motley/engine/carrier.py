"""Stands in for ssh where only Ansible's connection and become plugins can reach a host.

It runs the shell command in its argument as root, and passes on its input, output and exit status.
As for one of Ansible's modules, they go through a private folder on the host.
"""

import io
import json
import os
import secrets
import shlex
import shutil
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import IO, Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader, get_shell_plugin, init_plugin_loader

from motley.transport.connection import BEGIN, SETTINGS_VARIABLE, UNREACHABLE

# Ansible holds pipelined input in memory, so more than this goes by file.
MOST_PIPELINED_BYTES = 2**26
# A terminal, which some methods need, would mangle the output and mix it with the errors.
PRELUDE = f'PATH=$PATH:/usr/sbin; d=${{0%/*}}; echo {BEGIN}; exec 2>&1 >"$d/out"\n'
FROM_FILE = 'exec <"$d/in"; rm "$d/in"\n'


def connect(settings: dict[str, Any]) -> Any:
    init_plugin_loader()
    context = PlayContext()
    context.remote_addr = settings["address"]
    connection = connection_loader.get(settings["plugin"], context)
    connection.set_options(direct=settings["options"])
    if settings["method"]:
        connection.set_become_plugin(become_loader.get(settings["method"]))
        connection.become.set_options(direct=settings["become"])
    return connection


def execute(connection: Any, command: str, data: bytes = b"", as_root: bool = False) -> tuple[int, bytes]:
    """The exit status, and what the command wrote as errors."""
    if becomes := as_root and bool(connection.become):
        command = connection.become.build_become_command(command, get_shell_plugin("sh", "/bin/sh"))
    rc, printed, errors = connection.exec_command(f"/bin/sh -c {shlex.quote(command)}", data or None, becomes)
    _, has_begun, own = printed.replace(b"\r\n", b"\n").partition(f"{BEGIN}\n".encode())
    if rc and not has_begun:
        raise AnsibleError((errors + printed).decode(errors="replace").strip() or f"exit status {rc}")
    return rc, own


def carry(connection: Any, script: str, stdin: IO[bytes], local: Path) -> tuple[int, bytes]:
    """Leaves the output in `local`."""
    folder, data = f"/var/tmp/motley-{secrets.token_hex(8)}", stdin.read(MOST_PIPELINED_BYTES)
    is_by_file = len(data) == MOST_PIPELINED_BYTES or bool(data and not connection.is_pipelining_enabled())
    script = PRELUDE + (FROM_FILE if is_by_file else "" if data else "exec </dev/null\n") + script
    execute(connection, f"mkdir -m 700 {folder} && cd {folder} && printf %s {shlex.quote(script)} >run 3>out")
    try:
        if is_by_file:
            with local.open("wb") as file:
                file.write(data)
                shutil.copyfileobj(stdin, file)
            connection.put_file(str(local), f"{folder}/in")
            local.unlink()
        ended = execute(connection, f"/bin/sh {folder}/run", b"" if is_by_file else data, as_root=True)
        connection.fetch_file(f"{folder}/out", str(local))
        return ended
    finally:
        with suppress(AnsibleError):
            execute(connection, f"rm -rf {folder}")


def main(script: str) -> int:
    # Out of the environment, which ssh and a local command would inherit.
    settings = json.loads(os.environ.pop(SETTINGS_VARIABLE))
    # Not /tmp, which may be in memory.
    with tempfile.TemporaryDirectory(prefix="motley-", dir="/var/tmp") as scratch:
        local = Path(scratch, "data")
        try:
            # Ansible's warnings are no part of the command's output.
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                rc, errors = carry(connect(settings), script, sys.stdin.buffer, local)
        except AnsibleError as error:
            print(error, file=sys.stderr)
            return UNREACHABLE if isinstance(error, AnsibleConnectionFailure) else 1
        with local.open("rb") as output:
            shutil.copyfileobj(output, sys.stdout.buffer)
    sys.stderr.buffer.write(errors)
    return rc


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
